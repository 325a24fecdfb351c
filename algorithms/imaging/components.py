"""Connected parts of a mask, and their areas, centres and second moments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from algorithms.geometry import Floats, Mask

_CROSS = ndimage.generate_binary_structure(2, 1)
_WITHIN_LEVELS = np.pad(_CROSS[None], ((1, 1), (0, 0), (0, 0)))


def label_in_plane(mask: Mask) -> tuple[NDArray[np.int32], int]:
    """The connected parts of each level of `[z, y, x]`, numbered through all levels, and their count."""
    labels, count = ndimage.label(mask, _WITHIN_LEVELS)
    return labels, count


@dataclass(frozen=True, eq=False)
class Moments:
    """One row for each part. A part without area has zeros."""

    area_mm2: Floats
    centre_mm: Floats  #: x and y
    covariance_mm2: Floats  #: xx, yy and xy, about the part's own centre

    @property
    def polar_mm4(self) -> Floats:
        """The polar second moment of area about each part's own centre."""
        return np.asarray(self.area_mm2 * np.maximum(self.covariance_mm2[:, :2].sum(1), 0))


def part_moments(
    part: NDArray[np.integer], count: int, area_mm2: Floats, x_mm: Floats, y_mm: Floats
) -> Moments:
    """The moments of parts 0 to `count - 1`, from the part, the filled area and the place of each pixel.

    >>> moments = part_moments(np.array([0, 0]), 1, np.ones(2), np.array([1.0, 5.0]), np.zeros(2))
    >>> moments.centre_mm.tolist(), moments.polar_mm4.tolist()
    ([[3.0, 0.0]], [8.0])
    """
    terms = (1, x_mm, y_mm, x_mm * x_mm, y_mm * y_mm, x_mm * y_mm)
    sums = np.array([np.bincount(part, area_mm2 * term, count) for term in terms], float)
    x, y, xx, yy, xy = sums[1:] / np.where(sums[0] > 0, sums[0], 1)
    return Moments(sums[0], np.column_stack([x, y]), np.column_stack([xx - x * x, yy - y * y, xy - x * y]))


def principal_axes(covariance_mm2: Floats) -> tuple[Floats, Floats, Floats]:
    """Length and width in mm of the ellipses with these covariances, and their long axes as angles from x."""
    xx, yy, xy = covariance_mm2.T
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    length, width = 4 * np.sqrt(np.maximum([mean + spread, mean - spread], 1.0))
    return length, width, np.arctan2(2 * xy, xx - yy) / 2
