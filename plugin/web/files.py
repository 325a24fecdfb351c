"""A result's files: their addresses, and what each is called on the page."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote, urlencode

from plugin.node.store.records import ScanRecord

#: In the order in which they are offered. The pictures' DICOM files go after the reports.
_REPORTS = {
    "report.dcm": "Structured Report (DICOM)",
    "report-simple.dcm": "Structured Report without 3D points (DICOM)",
}
_DATA = {
    "result.json": "Every figure of the result (JSON)",
    "sar.csv": "SAR table (CSV)",
    "body-surface.stl": "Mesh of the body (STL)",
    "lung-surface.stl": "Mesh of the lungs (STL)",
    "body-mask.nii.gz": "Mask of the body (NIfTI)",
    "lung-mask.nii.gz": "Mask of the lungs (NIfTI)",
}


def files_of(scan: ScanRecord) -> dict[str, Path]:
    """The files of its latest result. A request picks among these, so it can name no other path."""
    try:
        paths = list(scan.folder.iterdir()) if scan.folder else []
    except FileNotFoundError:  # they expired just now
        return {}
    return {path.name: path for path in paths if not path.name.startswith(".")}


def address(scan: ScanRecord, name: str) -> str:
    """The query changes with the result, so that an open page loads a revised picture."""
    result = urlencode({"result": scan.folder.name if scan.folder else ""})
    return f"/scans/{scan.id}/files/{quote(name)}?{result}"


def thumbnail_address(scan: ScanRecord) -> str | None:
    """None while it may show a verdict that no longer holds."""
    drawn = not (scan.analysing or scan.outdated) and "thumbnail.png" in files_of(scan)
    return address(scan, "thumbnail.png") if drawn else None


def download_titles(names: Iterable[str], pictures: Mapping[str, str]) -> dict[str, str]:
    """Say what each file is, by its name. `pictures` has the titles of the PNGs, which are shown instead."""
    captures = {name.replace(".png", ".dcm"): f"Picture: {title} (DICOM)" for name, title in pictures.items()}
    offered = {name for name in names if not name.endswith(".png")}
    known = {name: title for name, title in (_REPORTS | captures | _DATA).items() if name in offered}
    return known | {name: name for name in sorted(offered - known.keys())}
