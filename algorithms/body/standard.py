"""The standard body: what a scanner can assume of a patient from the typed weight and size alone.

It is a stack of ellipses, with free forearms and legs as discs. Depth is mm below the top of its head. Its
proportions are a rounded average man's, and docs/sar-model.md states them.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from algorithms.body.sections import LUNG_KG_PER_L, TISSUE_KG_PER_L
from algorithms.geometry import Floats
from algorithms.proportions import LANDMARK_DEPTHS_MM, LENGTH_MM, REGION_DEPTHS_MM
from algorithms.result import REGIONS, Anatomy

#: Sizes at some depths, which change linearly in between. Beyond its table a part is absent.
TRUNK_WIDTH_MM = {
    0: 40, 30: 125, 90: 165, 210: 125, 240: 180, 290: 430, 480: 500, 481: 320, 690: 305, 1030: 360,
}  # fmt: skip
TRUNK_THICKNESS_MM = {
    0: 50, 30: 155, 90: 210, 210: 160, 290: 170, 380: 210, 480: 210, 481: 250, 840: 235, 1030: 170,
}  # fmt: skip
ARM_DIAMETER_MM = {330: 100, 600: 85, 800: 58, 870: 68, 980: 40}
ARMPIT_MM = 480  # above it, the arms lie against the chest and are part of its ellipse
LEG_DIAMETER_MM = {1030: 170, 1280: 117, 1390: 118, 1630: 68, 1760: 125}
LUNG_AREA_CM2 = {285: 0, 400: 210, 450: 190, 500: 0}

#: The usual size in m at each weight in kg, rounded from growth charts.
USUAL_SIZE_M = {1: 0.36, 3.5: 0.5, 10: 0.76, 14: 0.96, 21: 1.16, 32: 1.38, 50: 1.61, 73: 1.76}
LEAST_RULER_MM = 150.0  # levels that lie closer in the standard body say little of a patient's length
LENGTH_RATIOS = (0.25, 1.25)  # a patient's length over the standard body's, from a newborn on


def size_at(table: dict[int, int], depth_mm: ArrayLike) -> Floats:
    """The value of one of the tables at any depth."""
    return np.asarray(np.interp(np.asarray(depth_mm), list(table), list(table.values()), left=0, right=0))


def _sums() -> tuple[Floats, Floats, Floats]:
    """For each whole mm of depth: the mass above it, that of the arms alone, and the integral of J."""
    middles = np.arange(LENGTH_MM) + 0.5
    width, thickness, arm, leg, lung_cm2 = (
        size_at(table, middles)
        for table in (TRUNK_WIDTH_MM, TRUNK_THICKNESS_MM, ARM_DIAMETER_MM, LEG_DIAMETER_MM, LUNG_AREA_CM2)
    )
    trunk_mm2, arms_mm2, legs_mm2 = np.pi / 4 * np.array([width * thickness, 2 * arm**2, 2 * leg**2])
    free_mm2 = arms_mm2 * (middles > ARMPIT_MM)
    lighter = 100 * lung_cm2 * (TISSUE_KG_PER_L - LUNG_KG_PER_L)
    mass_kg = ((trunk_mm2 + free_mm2 + legs_mm2) * TISSUE_KG_PER_L - lighter) / 1e6
    moment_mm4 = trunk_mm2 * (width**2 + thickness**2) / 16 + (free_mm2 * arm**2 + legs_mm2 * leg**2) / 8
    sums = np.cumsum([mass_kg, arms_mm2 * TISSUE_KG_PER_L / 1e6, moment_mm4], axis=1)
    mass, arms, moment = np.pad(sums, ((0, 0), (1, 0)))
    return mass, arms, moment


_MASS_ABOVE_KG, _ARMS_ABOVE_KG, _MOMENT_ABOVE_MM5 = _sums()
MASS_KG = float(_MASS_ABOVE_KG[-1])


def _between(above: Floats, start_mm: ArrayLike, end_mm: ArrayLike) -> Floats:
    start, end = (np.interp(np.asarray(depth), np.arange(len(above)), above) for depth in (start_mm, end_mm))
    return np.asarray(np.abs(end - start))


def mass_share(start_mm: ArrayLike, end_mm: ArrayLike) -> Floats:
    """The share of the standard body's mass that lies between two depths."""
    return _between(_MASS_ABOVE_KG, start_mm, end_mm) / MASS_KG


def arms_share(start_mm: ArrayLike, end_mm: ArrayLike) -> Floats:
    """The share of the standard body's mass that its arms have between two depths."""
    return _between(_ARMS_ABOVE_KG, start_mm, end_mm) / MASS_KG


def usual_size_m(weight_kg: float) -> float:
    return float(np.interp(weight_kg, list(USUAL_SIZE_M), list(USUAL_SIZE_M.values())))


@dataclass(frozen=True)
class StandardBody:
    """The standard body stretched to a size, with all its cross-sections scaled alike to give a weight."""

    weight_kg: float
    size_m: float

    @property
    def length_ratio(self) -> float:
        return 1000 * self.size_m / LENGTH_MM

    @property
    def area_ratio(self) -> float:
        return self.weight_kg / MASS_KG / self.length_ratio

    def moment_in_coil_mm5(self, depth_mm: float, coil_length_mm: float) -> float:
        """The integral of J along a coil whose middle is at this depth of the unstretched body."""
        reach_mm = coil_length_mm / 2 / self.length_ratio
        unscaled = _between(_MOMENT_ABOVE_MM5, depth_mm - reach_mm, depth_mm + reach_mm)
        return float(unscaled) * self.length_ratio * self.area_ratio**2


@dataclass(frozen=True, eq=False)
class Alignment:
    """Which depth of the standard body belongs to each z of a patient."""

    z_mm: Floats  #: ascending: the levels at which the anatomy gives the depth
    depths_mm: Floats
    depth_per_z: float  #: beyond those levels

    def depth_mm(self, z_mm: ArrayLike) -> Floats:
        z = np.asarray(z_mm, float)
        beyond = z - np.clip(z, self.z_mm[0], self.z_mm[-1])
        return np.asarray(np.interp(z, self.z_mm, self.depths_mm) + self.depth_per_z * beyond)


def align(anatomy: Anatomy) -> Alignment | None:
    """By the landmarks and the borders between regions. None without any, or without the head's direction."""
    if anatomy.headward is None:
        return None
    spans = {region.name: region.z_mm for region in anatomy.regions}
    levels = {
        REGION_DEPTHS_MM[lower][0]: spans[lower][anatomy.headward > 0]
        for upper, lower in pairwise(REGIONS)
        if upper in spans and lower in spans
    }
    levels |= {LANDMARK_DEPTHS_MM[landmark.name]: landmark.point_mm[2] for landmark in anatomy.landmarks}
    if not levels:
        return None
    z_mm, depths_mm = np.array(sorted((z, depth) for depth, z in levels.items())).T
    ruler_mm = np.ptp(depths_mm)
    length_ratio = np.clip(np.ptp(z_mm) / ruler_mm, *LENGTH_RATIOS) if ruler_mm >= LEAST_RULER_MM else 1.0
    return Alignment(z_mm, depths_mm, -anatomy.headward / float(length_ratio))
