"""`scoutmark locate`: results for files on disk."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from algorithms.anatomy import Models
from algorithms.body.result import ADVICE
from algorithms.result import Result
from dicom_io.reading import DicomObject, UnreadableError, context_key
from dicom_io.reading.files import find_files
from dicom_io.reading.sorting import Sorting, sort_files
from dicom_io.writing import Options, refusal_json, result_json, verdict_of
from dicom_io.writing.wording import ADVISORY, LANDMARK_WORDS, body_words, in_view_words
from plugin.pipeline import analyse_files

_STYLES = {"CHECK POSITION": "bold reverse red", "POSITION MATCHES": "bold green"}


@dataclass(frozen=True)
class Job:
    models: Models
    coil_length_mm: float
    out: Path | None


@dataclass(frozen=True)
class Outcome:
    """What is shown of one scan."""

    source: tuple[str, ...]  #: lines that tell the user which scan this is
    json: dict[str, Any]
    verdict: tuple[str, ...]  #: the headline, then sentences
    failed: bool
    notes: tuple[str, ...] = ()  #: lines that follow the landmarks


def locate(paths: Sequence[Path], job: Job, *, as_json: bool) -> int:
    """Print a result for each scan, and return the exit status."""
    messages = Console(stderr=True)
    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=messages,
        transient=True,
        redirect_stdout=False,
        disable=not messages.is_terminal,
    )
    failed = False
    with progress:
        sorting = sort_files(progress.track(find_files(paths), description="Reading headers"))
        progress.remove_task(progress.task_ids[0])
        for outcome in _outcomes(paths, sorting, job, progress):
            failed |= outcome.failed
            progress.stop()  # the bar and the results may share a terminal
            if as_json:
                print(json.dumps(outcome.json), flush=True)
            else:
                _show(outcome, Console())
            progress.start()
    if not as_json:
        print(f"{ADVISORY}.")
    for cause, files in sorting.skipped.items():
        messages.print(_text(f"Skipped {_files(files)}: {cause}."), soft_wrap=True)
    return int(failed)


def _outcomes(paths: Sequence[Path], sorting: Sorting, job: Job, progress: Progress) -> Iterator[Outcome]:
    if not sorting.groups and not sorting.unreadable:
        yield _refused(f"No DICOM image was found in {', '.join(map(str, paths))}.")
    yield from map(_refused, sorting.unreadable)
    if True:
        for group in progress.track(sorting.groups, description="Analysing scans"):
            yield _analyse(group, job, progress.console)


def _analyse(group: list[DicomObject], job: Job, messages: Console) -> Outcome:
    try:
        analysis = analyse_files(group, job.models, job.coil_length_mm)
    except UnreadableError as error:
        return _refused(str(error), group)
    except Exception as error:  # a fault of ours in one scan must not cost the user the others
        return _refused(f"{group[0].path}: the analysis of its scan failed ({error!r}).", group)
    notes, failed = _notes(analysis.result), False
    if job.out:
        try:
            outputs = analysis.write(_new_folder(job.out, group), Options(body_files=True))
            notes += (f"Written to {outputs.json.parent}",)
        except Exception as error:  # the result stands, whatever keeps it from the disk
            messages.print(_text(f"The results of {group[0].path} were not written: {error}"), soft_wrap=True)
            failed = True
    line = result_json(analysis.scan, analysis.result)
    return Outcome(_source(group), line, _verdict(analysis.result), failed, notes)


def _refused(reason: str, group: Sequence[DicomObject] = ()) -> Outcome:
    if not group:
        return Outcome((), refusal_json(reason), ("REFUSED", reason), failed=True)
    facts = group[0].facts
    line = refusal_json(
        reason,
        study_instance_uid=facts.study_instance_uid or None,
        series_instance_uids=sorted({each.facts.series_instance_uid for each in group} - {""}),
        frame_of_reference_uid=facts.frame_of_reference_uid or None,
    )
    return Outcome(_source(group), line, ("REFUSED", reason), failed=True)


def _new_folder(out: Path, group: Sequence[DicomObject]) -> Path:
    """Named without any text of the header. Earlier results are never overwritten."""
    first = min((each.facts for each in group), key=lambda f: (f.series_number or 0, f.series_instance_uid))
    digest = hashlib.sha256(repr((context_key(first), first.series_instance_uid)).encode()).hexdigest()
    name = f"series{first.series_number or 0}-{digest[:8]}"
    folders = (out / (name if run == 1 else f"{name}-{run}") for run in count(1))
    return next(folder for folder in folders if not folder.exists())


def _source(group: Sequence[DicomObject]) -> tuple[str, ...]:
    series = {each.facts.series_instance_uid: each.facts for each in group}.values()
    names = ", ".join(
        " ".join(f"series {f.series_number or ''} {f.series_description}".split()) for f in series
    )
    return str(group[0].path.parent), f"{_files(len(group))}: {names}"


def _files(number: int) -> str:
    return "1 file" if number == 1 else f"{number} files"


def _verdict(result: Result) -> tuple[str, ...]:
    verdict = verdict_of(result)
    return verdict.headline, *filter(None, (verdict.finding, verdict.swapped, verdict.reason, verdict.action))


def _show(outcome: Outcome, console: Console) -> None:
    """Lines are left to the terminal to wrap, so that a path can be copied."""
    headline, *sentences = outcome.verdict
    heading = _text(*outcome.source, headline)
    heading.stylize(_STYLES.get(headline, "bold"), -len(headline))
    console.print(heading, _text(*sentences), sep="\n", soft_wrap=True)
    line = outcome.json
    if line["landmarks"]:
        table = Table("Landmark", box=box.SIMPLE_HEAD)
        for title in ("x mm", "y mm", "z mm", "+/- z (95 %)"):
            table.add_column(title, justify="right")
        for name, landmark in line["landmarks"].items():
            figures = *map(round, landmark["point_mm"]), math.ceil(landmark["uncertainty_mm"])
            table.add_row(LANDMARK_WORDS[name], *map(str, figures))
        console.print(table)
    console.print(_text(*outcome.notes, ""), soft_wrap=True)


def _notes(result: Result) -> tuple[str, ...]:
    notes = [in_view_words(result)]
    if body := result.body:
        notes += [*(f"{name}: {value}" for name, value in body_words(body)), *body.cautions, ADVICE]
    return tuple(filter(None, notes))


def _text(*lines: str) -> Text:
    """Neither markup nor terminal escapes in a header or a file name take effect."""
    return Text("\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines))
