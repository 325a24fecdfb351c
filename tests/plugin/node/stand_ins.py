"""An analyser for tests of the queues: quick, and as troublesome as a series' description asks."""

import errno
import os
import signal
import time

import pydicom
from pydicom import uid

from plugin.node.job import Answer, NoResult


def quick_analyser(settings):
    return _analyse


def broken_analyser(settings):
    raise ValueError("no such model")


def _analyse(job):
    source = pydicom.dcmread(job.files[0])
    data_dir, wish = job.folder.parent.parent, source.SeriesDescription.split()[-1]
    (data_dir / "worker-pid").write_text(str(os.getpid()))
    with (data_dir / "jobs").open("a") as jobs:
        jobs.write(f"{job.image_count}\n")
    if not (data_dir / "mended").exists():
        if wish == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if wish == "hang":
            time.sleep(300)
        if wish == "full":
            return NoResult("postponed", os.strerror(errno.ENOSPC))
    digest = source.AccessionNumber
    if digest == job.known_digest:
        return NoResult("unchanged")
    job.folder.mkdir()
    written = {}
    for name, sop_class, modality in (
        ("summary.dcm", uid.SecondaryCaptureImageStorage, "OT"),
        ("report.dcm", uid.Comprehensive3DSRStorage, "SR"),
        ("simple.dcm", uid.ComprehensiveSRStorage, "SR"),
    ):
        written[name] = dataset = source.group_dataset(0x0010)
        dataset.StudyInstanceUID, dataset.SeriesInstanceUID = source.StudyInstanceUID, uid.generate_uid()
        dataset.SOPClassUID, dataset.SOPInstanceUID, dataset.Modality = (
            sop_class,
            uid.generate_uid(),
            modality,
        )
        dataset.SeriesDescription, dataset.InstanceNumber = wish, job.image_count
        dataset.file_meta = pydicom.dataset.FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        dataset.save_as(job.folder / name, enforce_file_format=True)
    report = str(written["report.dcm"].SeriesInstanceUID), str(written["report.dcm"].SOPInstanceUID)
    objects = ("summary.dcm", None), ("report.dcm", "simple.dcm")
    return Answer(
        "located", None, digest, "POSITION MATCHES", "HFS", "head_first", "supine", report, objects, ()
    )
