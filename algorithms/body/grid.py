"""The grid on which the body is measured, and fast operations on all its axial levels at once."""

import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from algorithms.geometry import Floats, Mask, vector
from algorithms.stack import Stack

#: Finer voxels are merged. The skin then falls within one voxel or two, as partial volume assumes, and the
#: noise falls.
FINEST_VOXEL_MM = 4.0
IN_PLANE = (1, 2)
ALL_AXES = (0, 1, 2)

_Array = TypeVar("_Array", bound=NDArray[Any])
_CROSS = ndimage.generate_binary_structure(2, 1)
_WITHIN_LEVELS = np.stack([np.zeros_like(_CROSS), _CROSS, np.zeros_like(_CROSS)])


def working_grid(stack: Stack) -> Stack:
    """The stack with fine voxels merged, inside a frame of one voxel that was not imaged."""
    voxels, seen = stack.voxels, stack.imaged
    origin, spacing = np.array(stack.origin_mm), np.array(stack.spacing_mm)
    if spacing.min() < FINEST_VOXEL_MM:
        share = seen.astype(np.float32)
        for axis in ALL_AXES:
            count = voxels.shape[2 - axis]
            factor = min(math.ceil(FINEST_VOXEL_MM / spacing[axis]), count)
            # Whole voxels keep the skin sharp. Along z they are stretched, so that no slice is dropped.
            width = count / (count // factor) if axis == 2 else factor
            voxels, share = (_merge(values, 2 - axis, count // factor, width) for values in (voxels, share))
            origin[axis] += spacing[axis] * (width - 1) / 2
            spacing[axis] *= width
        seen = share > 0.5
        voxels = np.divide(voxels, share, out=np.zeros_like(voxels), where=seen)
    return replace(
        stack,
        voxels=np.pad(voxels.astype(np.float32, copy=False), 1),
        imaged=np.pad(seen, 1),
        origin_mm=vector(origin - spacing),
        spacing_mm=vector(spacing),
    )


def _merge(values: Floats, axis: int, count: int, width: float) -> Floats:
    """Means over `count` stretches of `width` voxels along an axis."""
    edges = width * np.arange(count + 1)
    shares = np.diff(np.clip(edges[:, None] - np.arange(values.shape[axis]), 0, 1), axis=0) / width
    merged = np.tensordot(shares.astype(np.float32), values, (1, axis))
    return np.ascontiguousarray(np.moveaxis(merged, 0, axis))


def grow(values: _Array, axes: tuple[int, ...] = IN_PLANE) -> _Array:
    """The largest of each voxel and its two neighbours along each of `axes`."""
    return _combine(np.maximum, values, axes)


def shrink(values: _Array, axes: tuple[int, ...] = IN_PLANE) -> _Array:
    """The smallest of each voxel and its two neighbours along each of `axes`."""
    return _combine(np.minimum, values, axes)


def neighbours(mask: Mask, axes: tuple[int, ...] = IN_PLANE) -> NDArray[np.uint8]:
    """How many of each voxel and its two neighbours along each of `axes` are set."""
    return _combine(np.add, mask.view(np.uint8), axes)


def _combine(operation: np.ufunc, values: _Array, axes: tuple[int, ...]) -> _Array:
    # Shifts of the flat array are many times faster than ndimage's filters. They join the end of a row to
    # the start of the next, which only the frame notices.
    source = values.ravel()
    result = source.copy()
    for axis in axes:
        step = math.prod(values.shape[axis + 1 :])
        operation(result[step:], source[:-step], out=result[step:])
        operation(result[:-step], source[step:], out=result[:-step])
    return result.reshape(values.shape)  # type: ignore[return-value]


def label_in_plane(mask: Mask) -> tuple[NDArray[np.int32], int]:
    """The connected parts of each level, numbered through the whole stack, and their count."""
    labels, count = ndimage.label(mask, _WITHIN_LEVELS)
    return labels, count
