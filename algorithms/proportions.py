"""Where landmarks and regions lie in the standard body. Depth is mm below the top of its head."""

from bisect import bisect
from itertools import pairwise

from algorithms.result import LANDMARKS, REGIONS, RegionName

LENGTH_MM = 1760.0
LANDMARK_DEPTHS_MM = dict(zip(LANDMARKS, (0, 210, 285, 490, 840, 1280, 1675, LENGTH_MM), strict=True))
_BORDERS_MM = (0, 180, 285, 490, 690, 920, 1280, 1675, LENGTH_MM)
REGION_DEPTHS_MM = dict(zip(REGIONS, pairwise(_BORDERS_MM), strict=True))


def region_at(depth_mm: float) -> RegionName:
    """The region at a depth; beyond the body, the nearest one."""
    return REGIONS[bisect(_BORDERS_MM[1:-1], depth_mm)]
