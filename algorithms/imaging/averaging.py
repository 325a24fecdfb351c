"""Box averages, which make pixels coarser without losing signal or shifting it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algorithms.geometry import Floats, Slice, vector


def box_average(values: NDArray[Any], widths: Sequence[int]) -> Floats:
    """Means over boxes of whole pixels that lie side by side, as float32.

    `widths` are those of a box along the last axes. Pixels left over at the end of an axis are dropped.

    >>> box_average(np.array([[0, 2, 4, 6, 9], [2, 4, 6, 8, 9]]), (2, 2)).tolist()
    [[2.0, 6.0]]
    """
    return _window_means(values, widths, strides=widths)


def moving_average(values: NDArray[Any], widths: Sequence[int]) -> Floats:
    """Means over a box at every place where it fits wholly, as float32. `widths` are along the last axes.

    >>> moving_average(np.array([0, 2, 4, 8]), (2,)).tolist()
    [1.0, 3.0, 6.0]
    """
    return _window_means(values, widths, strides=[1] * len(widths))


def _window_means(values: NDArray[Any], widths: Sequence[int], strides: Sequence[int]) -> Floats:
    # Sums of shifted views are several times faster than a mean over short axes, or than ndimage's filter.
    for axis, width, stride in zip(range(-len(widths), 0), widths, strides, strict=True):
        along = np.moveaxis(values, axis, 0)
        places = max(len(along) - width + 1, 0)
        sums = along[:places:stride].astype(np.float32)
        for shift in range(1, width):
            sums += along[shift : shift + places : stride]
        values = np.moveaxis(sums, 0, axis)
    values /= np.float32(np.prod(widths))
    return values


def average_between(values: Floats, edges: Floats, axis: int) -> Floats:
    """Means between neighbouring `edges` along one axis, for boxes that need not hold whole pixels.

    Edges count in pixels from the outer border of the first pixel. Beyond the array the values are 0.

    >>> average_between(np.array([3.0, 6.0, 9.0]), np.array([0, 1.5, 3]), 0).round(3).tolist()
    [4.0, 8.0]
    """
    covered = np.clip(edges[:, None] - np.arange(values.shape[axis]), 0, 1)
    shares = np.diff(covered, axis=0) / np.diff(edges)[:, None]
    means = np.tensordot(shares.astype(np.float32), values, (1, axis))
    return np.ascontiguousarray(np.moveaxis(means, 0, axis))


def coarsened(image: Slice, pixel_mm: float) -> Slice:
    """The slice with as many whole pixels merged as fit into `pixel_mm`, each at its true place.

    >>> fine = Slice(np.ones((8, 8), "f4"), (0, 0, 0), (1, 0, 0), (0, 1, 0), (1.0, 2.0))
    >>> coarse = coarsened(fine, 4.0)
    >>> coarse.pixels.shape, coarse.spacing_mm, coarse.origin_mm
    ((2, 4), (4.0, 4.0), (1.0, 1.5, 0.0))
    """
    down, across = np.clip(pixel_mm // np.array(image.spacing_mm), 1, image.pixels.shape).astype(int).tolist()
    return replace(
        image,
        pixels=box_average(image.pixels, (down, across)),
        origin_mm=vector(image.to_patient((down - 1) / 2, (across - 1) / 2)),
        spacing_mm=(image.spacing_mm[0] * down, image.spacing_mm[1] * across),
    )
