"""The source images as outputs refer to them."""

from collections.abc import Iterable, Sequence

import numpy as np

from algorithms.geometry import Slice
from algorithms.result import Landmark
from dicom_io.scan import Source
from dicom_io.writing.encoding import Attributes
from dicom_io.writing.filing import is_valid_uid

#: A landmark is a level, so a slice that misses the level is this much worse than one beside the centre.
LEVEL_WEIGHT = 10.0


def source_indices(slices: Sequence[Slice], landmarks: Sequence[Landmark]) -> list[int]:
    """For each landmark, the slice that shows it best."""
    if not landmarks:
        return []
    origins = np.array([image.origin_mm for image in slices])
    axes = np.array([(image.down, image.across) for image in slices])
    sizes = (np.array([image.pixels.shape for image in slices]) - 1) * [image.spacing_mm for image in slices]
    offsets = np.array([landmark.point_mm for landmark in landmarks])[:, None] - origins
    within = np.einsum("lsk,sak->lsa", offsets, axes).clip(0, sizes)
    misses = offsets - np.einsum("lsa,sak->lsk", within, axes)
    return list(map(int, np.linalg.norm(misses * (1, 1, LEVEL_WEIGHT), axis=2).argmin(1)))


def can_refer_to(source: Source) -> bool:
    """An invalid UID would make the output invalid, and a strict archive would refuse it."""
    return all(map(is_valid_uid, (source.series_instance_uid, source.sop_class_uid, source.sop_instance_uid)))


def instance_reference(source: Source) -> Attributes:
    return {
        "ReferencedSOPClassUID": source.sop_class_uid,
        "ReferencedSOPInstanceUID": source.sop_instance_uid,
    }


def image_reference(source: Source) -> Attributes:
    frame = {} if source.frame_number is None else {"ReferencedFrameNumber": source.frame_number}
    return {**instance_reference(source), **frame}


def by_series(sources: Iterable[Source], instances_keyword: str) -> list[Attributes]:
    """The items of a Referenced Series Sequence, with each instance once."""
    series: dict[str, dict[str, Attributes]] = {}
    for source in filter(can_refer_to, sources):
        series.setdefault(source.series_instance_uid, {})[source.sop_instance_uid] = instance_reference(
            source
        )
    return [
        {"SeriesInstanceUID": uid, instances_keyword: list(items.values())} for uid, items in series.items()
    ]
