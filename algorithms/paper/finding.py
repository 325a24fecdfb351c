"""Joining the criteria: each is tried with the head at either end, and they must all agree."""

from dataclasses import dataclass

import numpy as np

from algorithms.geometry import Floats, vector
from algorithms.paper import feet, head
from algorithms.paper.curves import BodyCurves, Depth
from algorithms.paper.eigenslices import CLASSES
from algorithms.paper.lungs import Lungs, find_lungs, lung_apex, lung_base
from algorithms.result import Landmark, LandmarkName

# Lengths are an adult's, and are scaled for children.
TOP_TO_APEX_MM = (190.0, 380.0)  # from the area's gradient at the head to that at the lungs
APEX_TO_FOOT_MM = (1_000.0, 1_900.0)
SPECIAL_SHARE = 0.15  # of the largest part: a second one beside the head is an arm, not an ear
SPECIAL_MM = 50.0
INSIDE_MM = 45.0  # from either end of the body, where its centre is well defined
TRUNK_SHARE = 0.45  # of the chest's area: a waist has more, a neck less
MIN_BASE_TO_THIGH_MM = 250.0


@dataclass(frozen=True)
class Finding:
    """In the header's coordinates. Whatever is unsure is left out."""

    headward: int | None = None  #: +1 where the head lies towards +z, -1 where towards -z
    landmarks: tuple[Landmark, ...] = ()  #: from head to toe
    evidence: tuple[str, ...] = ()  #: the criteria that each gave `headward` on their own
    conflict: bool = False  #: the criteria disagreed, so nothing is reported
    special_case: bool = False  #: unlike parts lie side by side above the neck, as with raised arms
    trunk_z_mm: tuple[float, float] | None = None  #: the part in view, lower z first; needs the lungs
    abdomen_and_hip_z_mm: tuple[float, float] | None = None  #: the trunk without the chest

    def landmark(self, name: LandmarkName) -> Landmark | None:
        return next((landmark for landmark in self.landmarks if landmark.name == name), None)


@dataclass(frozen=True, eq=False)
class _Supposition:
    """What the criteria find if the head lies at the start of these curves."""

    curves: BodyCurves
    lungs: Lungs | None
    levels: dict[LandmarkName, Depth]
    evidence: tuple[str, ...]


def decide(curves: BodyCurves, origin_mm: tuple[float, float]) -> Finding:
    """What the criteria find. The curves' depth is z, and `origin_mm` is x and y of their first pixel."""
    lungs = find_lungs(curves)
    suppositions = {-1: _suppose(curves, lungs), 1: _suppose(curves.reversed(), lungs and lungs.reversed())}
    supported = [headward for headward, supposed in suppositions.items() if supposed.evidence]
    if len(supported) != 1 or not _in_proportion(suppositions[supported[0]]):
        return Finding(conflict=bool(supported))
    headward = supported[0]
    supposed = suppositions[headward]

    def z_range(start_mm: float, end_mm: float) -> tuple[float, float] | None:
        low, high = sorted((-headward * start_mm, -headward * end_mm))
        return (low, high) if end_mm > start_mm else None

    landmarks = tuple(
        Landmark(
            name, vector([*_centre(supposed, name) + origin_mm, -headward * at.depth_mm]), at.uncertainty_mm
        )
        for name, at in supposed.levels.items()
    )
    trunk = _trunk(supposed)
    base = supposed.levels.get("lung_base")
    return Finding(
        headward,
        landmarks,
        supposed.evidence,
        special_case=_special_case(supposed),
        trunk_z_mm=z_range(*trunk) if trunk else None,
        abdomen_and_hip_z_mm=z_range(base.depth_mm, trunk[1]) if trunk and base else None,
    )


def _suppose(curves: BodyCurves, lungs: Lungs | None) -> _Supposition:
    apex, apex_shaped = lung_apex(curves, lungs) if lungs else (None, False)
    base, base_shaped = lung_base(curves, lungs) if lungs else (None, False)
    top, end = head.head_top(curves), feet.foot_end(curves)
    neck = head.neck(curves, top, apex)
    trusted = top is not None and head.is_trusted_head(curves, top)
    criteria = {
        "head trust": trusted,
        "three gradients": top and neck and apex,
        "neck above the lungs": neck and apex,
        "lung apex": apex_shaped,
        "lung base": base_shaped,
        "feet trust": end,
    }
    levels: dict[LandmarkName, Depth | None] = {
        "head_top": top if trusted or apex else None,
        "neck": neck if trusted or apex else None,
        "lung_apex": apex,
        "lung_base": base,
        "foot_end": end,
    }
    first, last = curves.depth_mm[[0, -1]]
    return _Supposition(
        curves,
        lungs,
        {name: level for name, level in levels.items() if level and first <= level.depth_mm <= last},
        tuple(name for name, met in criteria.items() if met),
    )


def _in_proportion(supposed: _Supposition) -> bool:
    """The landmarks lie in order, at a body's distances from each other."""
    depths = {name: level.depth_mm for name, level in supposed.levels.items()}
    scale = supposed.curves.scale
    spans: list[tuple[LandmarkName, LandmarkName, float, float]] = [
        ("head_top", "lung_apex", TOP_TO_APEX_MM[0] * scale.body, TOP_TO_APEX_MM[1] * scale.head),
        ("lung_apex", "foot_end", APEX_TO_FOOT_MM[0] * scale.body**2, APEX_TO_FOOT_MM[1]),
    ]
    return list(depths.values()) == sorted(depths.values()) and all(
        least < depths[lower] - depths[upper] < most
        for upper, lower, least, most in spans
        if upper in depths and lower in depths
    )


def _centre(supposed: _Supposition, name: LandmarkName) -> Floats:
    """x and y of the body at a landmark; just inside it at the ends, where the slice itself is empty."""
    curves, depth = supposed.curves, supposed.levels[name].depth_mm
    if name == "foot_end":
        return np.asarray(curves.sections.centre_mm[curves.index(depth - INSIDE_MM * curves.scale.body)])
    inside = INSIDE_MM * curves.scale.head if name == "head_top" else 0.0
    return np.asarray(curves.sections.main_centre_mm[curves.index(depth + inside)])


def _trunk(supposed: _Supposition) -> tuple[float, float] | None:
    """From the shoulders to the legs: the slices about the lungs that are large, and not two thighs."""
    curves, lungs = supposed.curves, supposed.lungs
    if lungs is None:
        return None
    thighs = curves.distances.argmin(1) == CLASSES.index("upper_leg")
    if base := supposed.levels.get("lung_base"):
        thighs &= curves.depth_mm > base.depth_mm + MIN_BASE_TO_THIGH_MM * curves.scale.body
    area = np.where(curves.sections.paired | thighs & bool(base), 0.0, curves.sections.main_mm2)
    least = TRUNK_SHARE * area[lungs.widest]
    start, end = (curves.falls_to(area, least, lungs.widest, towards) for towards in (-1, 1))
    first, last = curves.depth_mm[[0, -1]].tolist()
    return first if start is None else start, last if end is None else end


def _special_case(supposed: _Supposition) -> bool:
    curves, neck = supposed.curves, supposed.levels.get("neck")
    sections = curves.sections
    unlike = (sections.second_mm2 > SPECIAL_SHARE * sections.main_mm2) & ~sections.paired
    return bool(neck and unlike[curves.depth_mm < neck.depth_mm].sum() * curves.step_mm > SPECIAL_MM)
