"""From slices to what the network alone can say of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from algorithms.geometry import Slice, Vector
from algorithms.network.calibration import Calibration
from algorithms.network.evidence import Evidence, gather_evidence
from algorithms.network.fit import Fit
from algorithms.network.judgement import judge_headward, judge_not_backward
from algorithms.network.levels import estimate_landmarks
from algorithms.network.runtime import Network
from algorithms.network.signs import read_signs
from algorithms.network.views import choose_views
from algorithms.result import Landmark
from algorithms.stack import Stack

VISIBLE = 0.5
BRIDGED_MM = 70.0  # a gap between rows that show the body, over which it is still taken as in view


@dataclass(frozen=True)
class Placing:
    """The body's place if its head lies towards `fit.headward`."""

    fit: Fit
    landmarks: tuple[Landmark, ...]  #: in view or not; none where only the part is sure


@dataclass(frozen=True)
class Detection:
    """A head, trunk or leg. Its directions and its place along the body are each judged on their own."""

    leaning: int  #: the likelier direction of the head along z
    headward: int | None = None  #: the same, where it is sure
    not_backward: tuple[Vector, ...] = ()
    #: None where the part of the body is unsure; else the likelier first, and the other if it may hold.
    placings: tuple[Placing, ...] = ()
    seen_z_mm: tuple[tuple[float, float], ...] = ()  #: the stretches over which a body shows, rising


@dataclass(frozen=True)
class LoneArm:
    seen_z_mm: tuple[float, float]


def look(slices: Sequence[Slice], stack: Stack | None, network: Network) -> list[Evidence]:
    return gather_evidence(choose_views(slices, stack, network.calibration.fine_pixels), network)


def weigh(
    evidence: Sequence[Evidence], calibration: Calibration, vouched: bool
) -> Detection | LoneArm | None:
    """None where no part of a person surely shows.

    `vouched`: the other detector has found a person, so this one need only lean the same way.
    """
    seen = seen_stretches(evidence)
    if not seen:
        return None
    signs = read_signs(evidence)
    calibration = calibration.for_scan(signs.coverage)
    if calibration.person.vote(signs.person) <= (0 if vouched else calibration.person.to_state):
        is_arm = calibration.arm.vote(signs.arm) > calibration.arm.to_state
        return LoneArm((seen[0][0], seen[-1][1])) if is_arm else None
    vote = float(calibration.entry.vote(signs.entry))
    leaning = 1 if vote >= 0 else -1
    levelled = calibration.level.vote(signs.part) > (0 if vouched else calibration.level.to_state)
    placed = levelled or calibration.part.vote(signs.part) > calibration.part.to_state
    directions = [leaning] if abs(vote) > calibration.entry.to_state else [leaning, -leaning]
    widening = calibration.uncertainty_ratio
    placings = tuple(
        Placing(fit, tuple(estimate_landmarks(evidence, signs.rows, fit, widening)) if levelled else ())
        for fit in (signs.fits[headward] for headward in directions if placed)
    )
    headward = judge_headward(vote, calibration.entry)
    return Detection(
        leaning, headward, judge_not_backward(signs, calibration.back(signs.shows_trunk)), placings, seen
    )


def seen_stretches(evidence: Sequence[Evidence]) -> tuple[tuple[float, float], ...]:
    """The stretches of z over which something stands out from the noise, rising."""
    z = np.sort([z for view in evidence for z in view.z_mm[view.visible > VISIBLE]])
    half = max((view.row_mm for view in evidence), default=0.0) / 2
    runs = np.split(z, np.flatnonzero(np.diff(z) > BRIDGED_MM) + 1)
    return tuple((float(run[0] - half), float(run[-1] + half)) for run in runs if len(run))
