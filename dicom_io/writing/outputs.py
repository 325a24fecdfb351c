"""Every output of one result, written into a folder."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydicom.uid import generate_uid

from algorithms.result import Result
from dicom_io.scan import Scan
from dicom_io.writing.body_files import write_body_files
from dicom_io.writing.capture import capture
from dicom_io.writing.context import OutputContext
from dicom_io.writing.encoding import Attributes, write_dicom
from dicom_io.writing.files import DicomFile, ObjectKind, Options, Outputs, Picture, is_chosen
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
    options, context = (
        options or Options(),
        OutputContext(scan, result, model_fingerprint, revision or Revision()),
    )
    folder.mkdir(parents=True, exist_ok=True)
    json_path, thumbnail = folder / "result.json", folder / "thumbnail.png"
    json_path.write_text(json.dumps(result_json(scan, result)) + "\n")

    uids = generate_uid(None), generate_uid(None)
    report_3d = _write(folder / "report.dcm", report(context, *uids), ObjectKind.REPORT)
    simple_report = None
    if options.simple_report:
        simple_report = _write(
            folder / "report-simple.dcm", report(context, *uids, simple=True), ObjectKind.REPORT
        )

    orientation = Orientation.of(result.anatomy)
    views = summary_views(scan.slices, result.anatomy, orientation)
    write_png(thumbnail, draw_thumbnail(context, views))
    series_uid, captures, pictures = generate_uid(None), [], []
    for number, drawing in enumerate(_drawings(context, views, orientation), 1):
        pictures.append(Picture(folder / f"{drawing.name}.png", drawing.title))
        write_png(pictures[-1].path, drawing.image)
        kind = (
            ObjectKind(drawing.name) if drawing.name in ("summary", "body", "sar") else ObjectKind.KEY_SLICES
        )
        if is_chosen(kind, options.objects) or options.sar_capture:
            captures.append(
                _write(folder / f"{drawing.name}.dcm", capture(context, drawing, series_uid, number), kind)
            )

    body_files = write_body_files(result.body, folder) if result.body and options.body_files else ()
    return Outputs(
        json_path, report_3d, simple_report, tuple(captures), tuple(pictures), thumbnail, body_files
    )


def _drawings(context: OutputContext, views: list[View], orientation: Orientation) -> Iterator[Drawing]:
    yield draw_summary(context, views, orientation)
    yield from draw_landmarks(context, views[0], orientation)
    if body := context.result.body:
        yield draw_curves(context, body)
        if body.sar.positions:
            yield draw_sar(context, body)


def _write(path: Path, attributes: Attributes, kind: ObjectKind) -> DicomFile:
    write_dicom(path, attributes)
    return DicomFile(
        path, kind, *(attributes[key] for key in ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID"))
    )
