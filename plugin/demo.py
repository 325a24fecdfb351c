"""`scoutmark demo`: a scanner, a real node and a PACS on loopback, with simulated patients."""

import shutil
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydicom import Dataset
from pydicom.uid import (
    Comprehensive3DSRStorage,
    ExplicitVRLittleEndian,
    MRImageStorage,
    SecondaryCaptureImageStorage,
)
from pynetdicom import AE, evt

from algorithms.simulation.patient import Kind, simulated_scan
from dicom_io.simulated import mr_datasets, save_datasets
from plugin.config import Config, Destination, Listen, Web
from plugin.node.deliver.cstore import StoreSender
from plugin.node.deliver.replies import Unavailable
from plugin.node.node import Node
from plugin.node.records import ScanRecord

LOOPBACK = "127.0.0.1"
DEADLINE_S = 180.0  # a busy laptop needs a few seconds
SUCCESS = 0x0000


class DemoError(Exception):
    """The round trip did not close."""


@dataclass(frozen=True)
class Case:
    folder: str
    story: str
    kind: Kind
    actual: str
    declared: str
    description: str
    scanner: str


WRONG_ENTRY = Case(
    "wrong-entry",
    "a patient who lies feet first, typed as head first",
    "prescan",
    "FFS",
    "HFS",
    "Pre-scan",
    "MR1",
)
MORE_CASES = (
    Case("test-object", "a test object", "test_object", "HFS", "HFS", "QA localizer", "MR1"),
    Case("three-plane", "a three-plane localizer", "three_plane", "HFS", "HFS", "3-Plane Loc", "MR2"),
    Case("right-entry", "a patient who lies as typed", "prescan", "HFS", "HFS", "Pre-scan", "MR2"),
)


def run_demo(out: Path, *, web: bool) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # unwinds, so that the node's folder is removed
    cases = (*MORE_CASES, WRONG_ENTRY) if web else (WRONG_ENTRY,)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="node-", dir=out) as data_dir, _pacs() as (pacs_port, received):
        config = Config(
            data_dir=Path(data_dir),
            listen=Listen(port=0),
            destinations=(Destination(name="PACS", ae_title="PACS", host=LOOPBACK, port=pacs_port),),
            web=Web(port=0) if web else None,
        )
        with Node(config) as node:
            _say(
                f"A node listens on {LOOPBACK}:{node.port}, and a stand-in for the PACS on port {pacs_port}."
            )
            for number, case in enumerate(cases, 1):
                _round_trip(case, number, node, received, out.absolute() / case.folder)
            if node.web:
                _say(f"\nOpen {node.web.url} and press Ctrl+C here when you are done.")
                with suppress(KeyboardInterrupt):
                    while True:
                        time.sleep(3600)


def _round_trip(case: Case, number: int, node: Node, received: list[Dataset], folder: Path) -> None:
    _say(f"\nSimulating {case.story}.")
    accession_number = f"DEMO{number:04}"
    images = mr_datasets(
        simulated_scan(case.kind, actual=case.actual, declared=case.declared, seed=number).slices,
        case.declared,
        AccessionNumber=accession_number,
        SeriesDescription=case.description,
        StationName=case.scanner,
    )
    _say(f"Sending {len(images)} MR images by C-STORE.")
    received.clear()
    _send(_replace(images, folder / "sent"), case.scanner, node)
    scan = _await_delivery(node, accession_number, len(images))
    assert scan.folder is not None
    _say(f"The PACS received {len(received)} objects: a report and pictures. They say: {scan.verdict}")
    _replace(received, folder / "received")
    shutil.copyfile(scan.folder / "result.json", folder / "result.json")
    _say(f"Picture: {shutil.copyfile(scan.folder / 'summary.png', folder / 'summary.png')}")


def _replace(datasets: Sequence[Dataset], folder: Path) -> list[Path]:
    for earlier in folder.glob("[0-9][0-9][0-9][0-9].dcm"):
        earlier.unlink()
    return save_datasets(datasets, folder)


def _send(paths: Sequence[Path], calling_title: str, node: Node) -> None:
    peer = Destination(name="node", ae_title=node.config.listen.ae_title, host=LOOPBACK, port=node.port)
    try:
        with StoreSender(peer, calling_title, "demo", [MRImageStorage]).connect() as connection:
            fault = next(filter(None, (connection.store(path.read_bytes()).cause for path in paths)), None)
    except Unavailable as error:
        fault = str(error)
    if fault:
        raise DemoError(" ".join([f"The node did not take the images: {fault}.", *node.problems()]))


def _await_delivery(node: Node, accession_number: str, image_count: int) -> ScanRecord:
    deadline = time.monotonic() + DEADLINE_S
    while time.monotonic() < deadline:
        for scan in node.records.scans(accession_number=accession_number):
            if scan.delivery == "delivered" and scan.image_count == image_count:
                return scan
            if scan.state in ("refused", "failed"):
                raise DemoError(f"The node gave no result: {scan.reason}")
        time.sleep(0.1)
    raise DemoError(" ".join([f"No result came within {DEADLINE_S:.0f} s.", *node.problems()]))


@contextmanager
def _pacs() -> Iterator[tuple[int, list[Dataset]]]:
    """A receiver: its port, and the list to which it adds what arrives."""
    received: list[Dataset] = []

    def store(event: evt.Event) -> int:
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        received.append(dataset)
        return SUCCESS

    pacs = AE("PACS")
    for sop_class in (Comprehensive3DSRStorage, SecondaryCaptureImageStorage):
        pacs.add_supported_context(sop_class, ExplicitVRLittleEndian)
    server = pacs.start_server((LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    assert server is not None
    try:
        yield server.server_address[1], received
    finally:
        pacs.shutdown()


def _say(text: str) -> None:
    print(text, flush=True)
