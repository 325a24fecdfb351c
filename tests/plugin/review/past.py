"""Past studies of simulated patients in a real Orthanc, and the two ways to count them."""

import json
import subprocess
from contextlib import contextmanager
from datetime import date, timedelta
from functools import cache
from io import BytesIO

from algorithms.simulation.patient import simulated_scan
from dicom_io.simulated import mr_datasets
from plugin.node.analyse.worker import load_analyser
from tests.integration.harness import Site, images, same_visit, scoutmark_command
from tests.integration.peers import Orthanc
from tests.integration.tools import free_port

FIRST_DAY = date(2024, 1, 20)
PERIOD = "--from", "2024-01-01", "--to", "2024-12-31"


@cache
def _slices(kind, actual):
    return simulated_scan(kind, actual=actual, declared="HFS").slices


def past_study(number):
    """Six kinds of study in turn, each with diagnostic series. Their images are named for what they are."""
    kind, day = number % 6, f"{FIRST_DAY + timedelta(number // 3):%Y%m%d}"
    common = {
        "StationName": f"MR{1 + number // 2 % 3}",
        "BodyPartExamined": ("CHEST", "TSPINE", "")[number // 6 % 3],
        "AccessionNumber": f"A{number:04}",
        "StudyDate": day,
        "SeriesDate": day,
        "StudyTime": f"{8 + number % 10:02}0000",
        "SeriesTime": f"{8 + number % 10:02}0000",
    }
    study = images(12, pixel_mm=0.5, SeriesDescription="t2_tse_tra", SeriesNumber=4, **common)
    common |= same_visit(study)
    study += images(
        12, pixel_mm=0.5, SeriesDescription="Series 5", SeriesNumber=5, SliceThickness=3, **common
    )
    for image in study:
        image.SliceThickness, image.ImageComments = 3, "diagnostic"
    right, wrong = ("three_plane", "HFS"), ("three_plane", "FFS")
    scouts = [[right], [wrong], [("test_object", "HFS")], [], [wrong, right], [right]][kind]
    for position, scout in enumerate(scouts, 1):
        name = {"SeriesDescription": "" if kind == 5 else "localizer", "SeriesNumber": position}
        later = {"SeriesTime": f"{8 + number % 10:02}{10 * position}00"}
        study += mr_datasets(_slices(*scout), **common | name | later)
    return study


def file_of(dataset):
    dataset.save_as(stream := BytesIO(), enforce_file_format=True)
    return stream.getvalue()


@contextmanager
def archive_of(studies, folder, **settings):
    """An Orthanc that holds the studies and knows the review. `ways` has the options for each protocol."""
    move_port = free_port()
    known = {"node": ["SCOUTMARK", "127.0.0.1", free_port()], "review": ["REVIEW", "127.0.0.1", move_port]}
    with Orthanc(folder, DicomModalities=known, SyncStorageArea=False, **settings) as orthanc:
        for study in studies:
            orthanc.upload(map(file_of, study))
        dimse = "--pacs", f"ORTHANC@127.0.0.1:{orthanc.port}"
        orthanc.ways = {
            "C-GET": dimse,
            "C-MOVE": (*dimse, "--move-to", f"REVIEW@127.0.0.1:{move_port}"),
            "DICOMweb": ("--pacs", f"{orthanc.url}/dicom-web"),
        }
        yield orthanc


def content_of(orthanc):
    """Differs if anything was stored, changed or deleted."""
    changes = orthanc.get("/changes?limit=1000000").json()["Changes"]
    return orthanc.get("/statistics").json(), [c for c in changes if "Stable" not in c["ChangeType"]]


def scoutmark(*arguments, cwd):
    return subprocess.run(scoutmark_command(*arguments), capture_output=True, text=True, cwd=cwd)


def report_of(studies, folder):
    """Send the studies to a node, and return what `scoutmark report --json` then prints."""
    folder.mkdir()
    (folder / "node.toml").write_text('data_dir = "data"')
    with Site(folder, load_analyser) as site:
        for study in studies:
            site.send(study)
            site.settle(60)
    done = scoutmark("report", "--config", "node.toml", "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def counts_of(trial_json):
    """What `review` and `report` must agree on: the table, and each alarm but for its number and time."""
    trial = json.loads(trial_json)
    alarms = [
        [each[key] for key in ("accession", "scanner", "body_part", "alarm")] for each in trial["alarms"]
    ]
    return trial["rows"], trial["total"], sorted(alarms)
