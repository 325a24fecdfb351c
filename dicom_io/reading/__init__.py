"""DICOM files to scans, in two steps: headers to `Facts`, which group the images; then one group's pixels."""

from dicom_io.reading.facts import Facts
from dicom_io.reading.grouping import context_key, group_scans
from dicom_io.reading.limits import UnreadableError
from dicom_io.reading.loading import load_scan
from dicom_io.reading.localizers import LocalizerRule, localizer_sign
from dicom_io.reading.objects import MR_IMAGE_CLASSES, DicomObject, read_object
from dicom_io.reading.pixels import CODECS

__all__ = [
    "CODECS",
    "MR_IMAGE_CLASSES",
    "DicomObject",
    "Facts",
    "LocalizerRule",
    "UnreadableError",
    "context_key",
    "group_scans",
    "load_scan",
    "localizer_sign",
    "read_object",
]
