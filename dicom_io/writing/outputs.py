"""Every output of one result, written into a folder."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydicom.uid import generate_uid

from algorithms.result import Result
from dicom_io.scan import Scan
from dicom_io.writing.body_files import write_body_files
from dicom_io.writing.capture import capture
from dicom_io.writing.edition import Edition
from dicom_io.writing.encoding import Attributes, write_dicom
from dicom_io.writing.identity import Revision
from dicom_io.writing.json_result import result_json
from dicom_io.writing.pictures.body import draw_curves, draw_sar
from dicom_io.writing.pictures.canvas import Drawing
from dicom_io.writing.pictures.landmarks import draw_landmarks
from dicom_io.writing.pictures.orientation import Orientation
from dicom_io.writing.pictures.summary import draw_summary, draw_thumbnail
from dicom_io.writing.pictures.views import View, summary_views
from dicom_io.writing.png import write_png
from dicom_io.writing.report import report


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
    options, edition = options or Options(), Edition(scan, result, model_fingerprint, revision or Revision())
    folder.mkdir(parents=True, exist_ok=True)
    json_path, thumbnail = folder / "result.json", folder / "thumbnail.png"
    json_path.write_text(json.dumps(result_json(scan, result)) + "\n")

    uids = generate_uid(None), generate_uid(None)
    report_3d = _write(folder / "report.dcm", report(edition, *uids))
    simple_report = None
    if options.simple_report:
        simple_report = _write(folder / "report-simple.dcm", report(edition, *uids, simple=True))

    orientation = Orientation.of(result.anatomy)
    views = summary_views(scan.slices, result.anatomy, orientation)
    write_png(thumbnail, draw_thumbnail(edition, views))
    series_uid, captures, pictures = generate_uid(None), [], []
    for number, drawing in enumerate(_drawings(edition, views, orientation), 1):
        pictures.append(Picture(folder / f"{drawing.name}.png", drawing.title))
        write_png(pictures[-1].path, drawing.image)
        if drawing.name != "sar" or options.sar_capture:
            captures.append(
                _write(folder / f"{drawing.name}.dcm", capture(edition, drawing, series_uid, number))
            )

    body_files = write_body_files(result.body, folder) if result.body and options.body_files else ()
    return Outputs(
        json_path, report_3d, simple_report, tuple(captures), tuple(pictures), thumbnail, body_files
    )


def _drawings(edition: Edition, views: list[View], orientation: Orientation) -> Iterator[Drawing]:
    yield draw_summary(edition, views, orientation)
    yield from draw_landmarks(edition, views[0], orientation)
    if body := edition.result.body:
        yield draw_curves(edition, body)
        if body.sar.positions:
            yield draw_sar(edition, body)


def _write(path: Path, attributes: Attributes) -> DicomFile:
    write_dicom(path, attributes)
    return DicomFile(
        path, *(attributes[key] for key in ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID"))
    )
