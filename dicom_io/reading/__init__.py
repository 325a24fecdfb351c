"""DICOM files to scans, in two steps: headers, which group the images; then one group's pixels."""

from dicom_io.reading.codecs import CODECS
from dicom_io.reading.grouping import group_scans
from dicom_io.reading.header import ImageHeader
from dicom_io.reading.limits import UnreadableError
from dicom_io.reading.loading import load_scan, origin_of
from dicom_io.reading.objects import MR_IMAGE_CLASSES, DicomObject, read_object

__all__ = [
    "CODECS",
    "MR_IMAGE_CLASSES",
    "DicomObject",
    "ImageHeader",
    "UnreadableError",
    "group_scans",
    "load_scan",
    "origin_of",
    "read_object",
]
