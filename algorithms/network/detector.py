"""From slices to what the network alone can say of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from algorithms.geometry import Slice, Vector
from algorithms.network import judgement
from algorithms.network.channels import CELL_PIXELS, PIXEL_MM
from algorithms.network.evidence import Evidence, gather_evidence
from algorithms.network.fit import Fit, Rows, fit_depths
from algorithms.network.levels import estimate_landmarks
from algorithms.network.runtime import Network
from algorithms.network.views import choose_views
from algorithms.result import Landmark
from algorithms.stack import Stack

VISIBLE = 0.5
BRIDGED_MM = 70.0  # a gap between rows that show the body, over which it is still taken as in view

NO_PERSON = "The images show no head, trunk or leg of a person: perhaps a test object, an arm or only noise."
NO_FIT = "The images do not agree on which part of the body they show."


@dataclass(frozen=True)
class Placing:
    """The body's place if its head lies towards `fit.headward`."""

    fit: Fit
    landmarks: tuple[Landmark, ...]  #: in view or not


@dataclass(frozen=True)
class Detection:
    #: One where the head's direction is sure; else one for each direction; none with a `reason`.
    placings: tuple[Placing, ...] = ()
    backward: Vector | None = None
    seen_z_mm: tuple[tuple[float, float], ...] = ()  #: the stretches over which a body shows, rising
    reason: str | None = None


def detect(
    slices: Sequence[Slice], stack: Stack | None, network: Network, vouched: bool = False
) -> Detection:
    """`vouched`: the other detector has found a person, so less is needed to believe in one."""
    return weigh(gather_evidence(choose_views(slices, stack), network), vouched)


def weigh(evidence: Sequence[Evidence], vouched: bool) -> Detection:
    if not evidence or not judgement.shows_person(evidence, vouched):
        return Detection(reason=NO_PERSON)
    rows = Rows.of(evidence)
    up, down = fit_depths(rows, 1), fit_depths(rows, -1)
    best, other = (up, down) if judgement.entry_vote(evidence, up, down).strength >= 0 else (down, up)
    seen = _seen(evidence)
    if not seen or not judgement.is_placed(evidence, rows, best, vouched):
        return Detection(reason=NO_FIT)
    fits = [best] if judgement.judge_headward(evidence, rows, best, other) else [best, other]
    placings = tuple(Placing(fit, tuple(estimate_landmarks(evidence, rows, fit))) for fit in fits)
    return Detection(placings, judgement.judge_backward(evidence, rows, best), seen)


def _seen(evidence: Sequence[Evidence]) -> tuple[tuple[float, float], ...]:
    z = np.sort(np.concatenate([e.z_mm[e.visible > VISIBLE] for e in evidence]))
    half = CELL_PIXELS * PIXEL_MM / 2
    runs = np.split(z, np.flatnonzero(np.diff(z) > BRIDGED_MM) + 1)
    return tuple((float(run[0] - half), float(run[-1] + half)) for run in runs if len(run))
