"""A real node with its page, whose answers depend on the typed position alone, so that tests know them."""

from contextlib import contextmanager

from algorithms.result import Anatomy, Landmark, Position, Region, Result
from dicom_io.simulated import save_datasets
from plugin import pipeline
from plugin.config import Completion, Config, Listen, Web
from plugin.node.analyser import Analyser
from plugin.node.node import Node
from tests.dicom_io.reading.images import classic
from tests.integration.tools import run, wait_until

NO_BODY = "The images show no body."


def lies_head_first_supine(slices, declared, *_):
    if declared.position == "HFP":
        return Result("undetermined", NO_BODY, Position("HFP"))
    anatomy = Anatomy(1, (0, 1, 0), (Landmark("neck", (3, 12, -41.2), 13.4),), (Region("neck", (-60, -11)),))
    return Result("located", None, Position(declared.position, "head_first", "supine"), anatomy)


class KnownAnswers(Analyser):
    def __init__(self, settings):
        super().__init__(settings)
        pipeline.analyse = lies_head_first_supine  # in the worker's process only


@contextmanager
def site(folder, destinations=(), **web):
    config = Config(
        data_dir=folder / "data",
        listen=Listen(port=0),
        destinations=destinations,
        completion=Completion(quiet_s=0.3),
        web=Web(port=0, **web),
    )
    with Node(config, analyser=KnownAnswers) as node:
        yield node


def send(node, accession, planes=("axial", "coronal", "sagittal"), **attributes):
    """Send one scan, and return its record."""
    images = classic(planes, AccessionNumber=accession, **attributes)
    paths = save_datasets(images, node.config.data_dir.parent / images[0].StudyInstanceUID)
    run("storescu", "-aet", "CALLER", "-aec", "SCOUTMARK", "127.0.0.1", node.port, *paths)

    def finished():
        scans = node.records.scans(accession_number=accession)
        scans += node.records.scans(accession_number=accession, state="skipped")
        return next(
            (scan for scan in scans if scan.image_count == len(images) or scan.state == "refused"), None
        )

    return wait_until(finished, f"scan {accession}", 60)
