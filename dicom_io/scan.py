"""One scan as read from DICOM: the slices, and where each came from."""

from dataclasses import dataclass

from pydicom import Dataset

from algorithms.geometry import Slice
from algorithms.result import Declared

#: The Manufacturer of every object that we write, by which it is known when it comes back.
PRODUCT = "Scoutmark"


@dataclass(frozen=True)
class Source:
    """The image, or the frame of one, that a slice was read from."""

    series_instance_uid: str
    sop_class_uid: str
    sop_instance_uid: str
    frame_number: int | None  #: from 1; None in a single-frame object


@dataclass(frozen=True, eq=False)
class Scan:
    """Images of one patient, study and frame of reference that were acquired together."""

    header: Dataset  #: of the first image, without pixel data, as it came: values may be invalid
    slices: tuple[Slice, ...]
    sources: tuple[Source, ...]  #: one for each slice
    declared: Declared
    study_instance_uid: str
    series_instance_uids: tuple[str, ...]
    frame_of_reference_uid: str | None
