"""The source images as outputs refer to them."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from algorithms.geometry import Slice, Vector
from dicom_io.scan import Source

#: A landmark is a level, so a slice that misses the level is this much worse than one beside the centre.
LEVEL_WEIGHT = 10.0
PREFERENCE_MM = 10.0  # the body's centre is known no better than this


def nearest_slice(slices: Sequence[Slice], point_mm: Vector, preferred: Collection[int] = ()) -> int:
    """The index of the slice that shows a point's level best. One of `preferred` wins a near tie."""
    offsets = np.subtract(point_mm, [image.origin_mm for image in slices])
    axes = np.array([(image.down, image.across) for image in slices])
    sizes = (np.array([image.pixels.shape for image in slices]) - 1) * [image.spacing_mm for image in slices]
    within = np.einsum("sk,sak->sa", offsets, axes).clip(0, sizes)
    misses_mm = np.linalg.norm(
        (offsets - np.einsum("sa,sak->sk", within, axes)) * (1, 1, LEVEL_WEIGHT), axis=1
    )
    misses_mm[list(preferred)] -= PREFERENCE_MM
    return int(misses_mm.argmin())


def is_valid_uid(uid: str | None) -> bool:
    """Whether a UID follows PS3.5 9.1, under one of the roots that ISO/IEC 8824 has."""
    return uid is not None and len(uid) <= 64 and bool(re.fullmatch(r"[12](\.(0|[1-9][0-9]*))+", uid))


def can_refer_to(source: Source) -> bool:
    """Whether a source's UIDs are valid. A strict archive refuses an output that names an invalid one."""
    return all(map(is_valid_uid, (source.series_instance_uid, source.sop_class_uid, source.sop_instance_uid)))
