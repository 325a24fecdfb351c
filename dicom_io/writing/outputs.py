"""Every output of one result, written into a folder."""

import json
from dataclasses import dataclass
from pathlib import Path

from algorithms.result import Result
from dicom_io.scan import Scan
from dicom_io.writing.identity import Revision
from dicom_io.writing.json_result import result_json


@dataclass(frozen=True)
class Options:
    simple_report: bool = False  #: also write the Comprehensive SR, for peers that refuse the 3D one
    sar_capture: bool = False  #: write the SAR plot as a Secondary Capture too, not only as a PNG
    body_files: bool = False  #: write the body's surface (STL) and masks (NIfTI)


@dataclass(frozen=True)
class DicomFile:
    path: Path  #: explicit VR little endian
    sop_class_uid: str
    sop_instance_uid: str
    series_instance_uid: str


@dataclass(frozen=True)
class Picture:
    path: Path  #: a PNG
    title: str


@dataclass(frozen=True)
class Outputs:
    json: Path
    report: DicomFile  #: Comprehensive 3D SR
    simple_report: DicomFile | None  #: to be sent instead of `report`, never with it
    captures: tuple[DicomFile, ...]  #: the summary first
    pictures: tuple[Picture, ...]  #: the summary first
    thumbnail: Path
    body_files: tuple[Path, ...]


def write_outputs(
    scan: Scan,
    result: Result,
    folder: Path,
    *,
    model_fingerprint: str,
    revision: Revision | None = None,
    options: Options | None = None,
) -> Outputs:
    """Write into `folder`, which is made if need be. Each call gives new UIDs. Nothing is synced to disk."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "result.json").write_text(json.dumps(result_json(scan, result)))
    raise NotImplementedError("The reports and pictures follow.")
