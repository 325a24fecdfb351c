"""A heap of files sorted into scans, what must be refused, and what merely lies beside the scans."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pydicom.uid import MediaStorageDirectoryStorage

from dicom_io.reading.files import Found
from dicom_io.reading.grouping import group_scans
from dicom_io.reading.limits import NotDicomError, UnreadableError
from dicom_io.reading.loading import naming
from dicom_io.reading.objects import DicomObject, read_object


@dataclass(frozen=True)
class Sorting:
    #: Each is for `load_scan`, which refuses those that hold no MR image, or a damaged one.
    groups: list[list[DicomObject]]
    unreadable: list[str]  #: for each file that tells nothing of its scan, a message that names it
    skipped: Counter[str]  #: how many files, by cause


def sort_files(files: Iterable[Found]) -> Sorting:
    objects, unreadable, skipped = [], [], Counter[str]()
    for file in files:
        try:
            with naming(file.path):
                objects.append(read_object(file.path))
        except UnreadableError as error:
            if isinstance(error, NotDicomError) and not file.expected:
                skipped[str(error.__cause__)] += 1
            else:
                unreadable.append(str(error))
    groups = [[objects[index] for index in scan] for scan in group_scans([each.header for each in objects])]
    images = [each.header for each in objects if each.header.kind == "mr_image"]
    studies = {header.study_instance_uid for header in images}
    series = {(header.study_instance_uid, header.series_instance_uid) for header in images}
    strangers = defaultdict(list)
    for each in objects:
        header = each.header
        key = header.study_instance_uid, header.series_instance_uid
        if header.kind == "mr_image" or header.sop_class_uid == MediaStorageDirectoryStorage:
            continue
        if (
            key in series
            or (header.kind == "other" and header.study_instance_uid in studies)
            or (header.kind == "own_output" and images)
        ):
            skipped[header.problem or ""] += 1
        else:
            strangers[key].append(each)
    return Sorting([*groups, *strangers.values()], unreadable, skipped)
