"""What the worker process does with one scan."""

import errno

from algorithms.anatomy import load_models
from dicom_io.reading import UnreadableError
from dicom_io.writing import Options, Predecessor, Revision, answer_digest, verdict_of
from plugin.config import Analysis
from plugin.node.folder import sync
from plugin.node.job import Answer, Job, NoResult, Outcome
from plugin.node.service import describe
from plugin.pipeline import analyse_files

#: Faults of the machine, for which no scan is to blame.
PASSING_ERRORS = (
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EIO,
    errno.EMFILE,
    errno.ENFILE,
    errno.EROFS,
    errno.EACCES,
)


class Analyser:
    """Made once in each worker process, which then keeps the models warm."""

    def __init__(self, settings: Analysis) -> None:
        self._settings = settings
        self._models = load_models(settings.models_dir)

    def __call__(self, job: Job) -> Outcome:
        try:
            return self.answer(job)
        except Exception as error:
            cause = error.__cause__ if isinstance(error, UnreadableError) else error
            while isinstance(cause, UnreadableError):
                cause = cause.__cause__
            if isinstance(cause, OSError) and cause.errno in PASSING_ERRORS:
                return NoResult("postponed", cause.strerror)
            if isinstance(error, UnreadableError):
                return NoResult("refused", str(error).replace(f"{job.files[0].parent.parent}/", ""))
            return NoResult("failed", f"The analysis failed: {describe(error)}.")

    def answer(self, job: Job) -> Outcome:
        analysis = analyse_files(job.files, self._models, self._settings.coil_length_mm)
        result = analysis.result
        digest = answer_digest(analysis.scan, result)
        if digest == job.known_digest:
            return NoResult("unchanged")
        predecessor = job.predecessor and Predecessor(*job.predecessor)
        outputs = analysis.write(
            job.folder,
            Options(simple_report=True, sar_capture=self._settings.send_sar_plot),
            Revision(job.revision, image_count=job.image_count, predecessor=predecessor),
        )
        for path in (*job.folder.rglob("*"), job.folder, job.folder.parent):
            sync(path)
        report, simple = outputs.report, outputs.simple_report
        summary, *others = ((capture.path.name, None) for capture in outputs.captures)
        return Answer(
            state=result.status,
            reason=result.reason,
            digest=digest,
            verdict=verdict_of(result).headline,
            declared_position=result.position.declared,
            entry=result.position.entry,
            posture=result.position.posture,
            report=(str(report.series_instance_uid), str(report.sop_instance_uid)),
            objects=(summary, (report.path.name, simple.path.name if simple else None), *others),
            pictures=tuple((picture.path.name, picture.title) for picture in outputs.pictures),
        )
