"""What speaks for each answer, as a few numbers that the calibration weighs.

Each question has signs of its own, so that a view which shows the back's side counts even where its level
in the body is unclear. The signs of a direction change sign with it: they favour no answer by themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from algorithms.geometry import Floats
from algorithms.network.calibration import Coverage
from algorithms.network.channels import FINE_FIELD_MM
from algorithms.network.evidence import BACKS, Evidence
from algorithms.network.fit import Fit, Rows, fit_depths
from algorithms.network.standard_body import BINS_MM, DEPTHS_MM

SURE_LOGIT = 12.0  # no single view is believed beyond this
FULL_VIEW_MM = 100.0  # a view that shows less of the body's length counts for less
TELLING_LOGIT = 1.5  # a view that favours neither answer by this much does not thin out the others
NEARBY_MM = 170.0  # about a region's length: a row that errs by less still names a part in view, or the next
_ELSEWHERE_MM = [side * NEARBY_MM * steps for side in (-1, 1) for steps in range(2, 10)]
#: Depths between which the body cannot roll on its own: from the shoulders to the hips.
TRUNK_MM = (DEPTHS_MM["lung_apex"] - 25, DEPTHS_MM["hip"] + 60)
MIN_TRUNK_VIEWS = 0.75
#: In one plane along the body, a quarter turn rests only on telling a coronal view from a sagittal one.
ONE_PLANE_QUARTER_TURN = 0.6


@dataclass(frozen=True, eq=False)
class Signs:
    """The signs of each question in `calibration.QUESTIONS`, and the fits that they rest on."""

    person: Floats
    arm: Floats
    part: Floats  #: also for the level
    entry: Floats  #: for the head lying towards +z
    posture: Floats  #: (4, 4, signs): for the back lying towards one of BACKS rather than another
    shows_trunk: bool  #: `posture` comes from the trunk, and not from a head or leg that may have rolled
    coverage: Coverage
    rows: Rows
    fits: dict[int, Fit]  #: by the direction of the head along z


def read_signs(evidence: Sequence[Evidence]) -> Signs:
    rows = Rows.of(evidence)
    fits = {headward: fit_depths(rows, headward) for headward in (1, -1)}
    best = max(fits.values(), key=lambda fit: fit.score)
    weights = np.array([view.share * _shown_share(view) for view in evidence])
    familiar = _agreement(rows, best)

    by_size = weights * np.sqrt([view.area_mm2 for view in evidence])
    by_size *= weights.sum() / (by_size.sum() + 10)  # a few mm2 of body say nothing
    lengthwise, persons = np.array([not view.axial for view in evidence]), [view.person for view in evidence]
    # Across the body, feet and the crown look like things. Along it they do not.
    as_person, along = _presence(persons, by_size, familiar), _pooled(persons, by_size * lengthwise)
    person = np.append(as_person, [along.steady, along.repeated])
    planes = {"axial" if view.axial else np.abs(view.across).argmax() for view in evidence}
    # In one plane a cut-off knee or a fruit can pass for an arm.
    arm = _presence([view.arm for view in evidence], by_size, 1 - familiar) * (len(planes) > 1)

    # An unfamiliar close-up can look surely turned over. So each sign of a direction needs several views,
    # or else images like those that the network knows: by their depths, and as a person.
    known = float(np.tanh(max(as_person[1], 0) / SURE_LOGIT))
    trust = familiar * known
    weights *= [expit(view.person.mean()) for view in evidence]
    looks = _pooled([view.upright for view in evidence], weights * lengthwise)
    # The order of the depths is new evidence only across views, or where a view's mirror images agree on it.
    order = 4 * np.arcsinh((fits[1].score - fits[-1].score) / 4)
    support = np.tanh([weights.sum() / 4, max(0.0, np.sign(order) * looks.steady) / 2])
    entry = np.array([looks.repeated, trust * looks.steady, *trust * order * support])

    on_trunk = weights * np.minimum(1, 2 * np.array([_trunk_share(view, best) for view in evidence]))
    shows_trunk = bool(on_trunk.sum() >= MIN_TRUNK_VIEWS * min(1, weights.sum()))
    posture = np.zeros((len(BACKS), len(BACKS), 3))
    for one, other in zip(*np.triu_indices(len(BACKS), 1), strict=True):
        logits = [view.back[:, one] - view.back[:, other] for view in evidence]
        back = _pooled(logits, on_trunk if shows_trunk else weights)
        posture[one, other] = back.repeated, familiar * back.steady, trust * back.steady
        posture[other, one] = -posture[one, other]
    if len(planes) == 1 and "axial" not in planes:
        posture[np.add.outer(range(4), range(4)) % 2 == 1] *= ONE_PLANE_QUARTER_TURN
    coverage = _coverage(len(planes), max(view.field_mm for view in evidence))
    part = np.append(known * _part(rows, best, float(weights.sum())), 1)
    return Signs(person, arm, part, entry, posture, shows_trunk, coverage, rows, fits)


def _coverage(planes: int, field_mm: float) -> Coverage:
    if field_mm > FINE_FIELD_MM:
        return Coverage.WIDE if planes > 1 else Coverage.ONE_PLANE
    return Coverage.CLOSE_UP if planes > 1 else Coverage.ONE_PLANE_CLOSE_UP


class _Pooled(NamedTuple):
    mean: float
    steady: float  #: the mean, less the scatter among each view's mirror images
    repeated: float  #: the same, growing with the number of views that agree; 0 for one view


def _pooled(logits: Sequence[Floats], weights: Floats) -> _Pooled:
    """From each view's logits, one for each mirror image."""
    mean = np.clip([values.mean() for values in logits], -SURE_LOGIT, SURE_LOGIT)
    steady = np.sign(mean) * np.maximum(np.abs(mean) - 1.5 * np.array([v.std() for v in logits]), 0)
    telling = max(1.0, float(weights @ np.minimum(1, np.abs(mean) / TELLING_LOGIT)))
    unanimity = abs(weights @ mean) / (weights @ np.abs(mean) + 1e-9)
    # Neighbouring slices err alike, so their number counts only with its logarithm.
    repeated = weights @ steady * np.log(telling) * unanimity**2
    return _Pooled(*np.array([weights @ mean, weights @ steady, repeated]) / telling)


def _presence(logits: Sequence[Floats], weights: Floats, familiar: float) -> Floats:
    mean, steady, _ = _pooled(logits, weights / max(weights.sum(), 1))
    return np.array([mean, steady, np.log1p(weights.sum()) * np.tanh(mean / 3), 4 * familiar, 1])


def _part(rows: Rows, fit: Fit, views: float) -> Floats:
    """How much belief lies along the fit, and how far it outweighs that in any other part of the body."""
    middle = np.average(fit.depth_at(rows.z_mm), weights=rows.weight)
    # Past the head or the feet there is no other part: the end of the body would compete with itself.
    shifts = [shift for shift in _ELSEWHERE_MM if BINS_MM[0] <= middle + shift <= BINS_MM[-1]]
    beliefs = [
        np.average(
            replace(fit, depth_mm=fit.depth_mm + shift).agreement(rows, NEARBY_MM), weights=rows.weight
        )
        for shift in (0, *shifts)
    ]
    odds = logit(np.clip(beliefs[0], 0.002, 0.998))
    lead = np.log((beliefs[0] + 0.002) / (max(beliefs[1:]) + 0.002))
    return np.array([odds, lead, np.log(max(views, 1)) * lead])


def _agreement(rows: Rows, fit: Fit) -> float:
    """The share of the network's belief that lies along the fit. It drops on unfamiliar images.

    A row that could lie anywhere contradicts nothing, so the surer rows count for more.
    """
    return float(np.average(fit.agreement(rows), weights=rows.weight * rows.sureness**3))


def _shown_share(view: Evidence) -> float:
    return float(min(1, view.visible.sum() * (1 if view.axial else view.row_mm / FULL_VIEW_MM)))


def _trunk_share(view: Evidence, fit: Fit) -> float:
    """The view's belief in the trunk. It counts only in rows that all views together put near it."""
    within = view.depth[:, (TRUNK_MM[0] < BINS_MM) & (TRUNK_MM[1] > BINS_MM)].sum(1)
    fitted = fit.depth_at(view.z_mm)
    within = within * (np.abs(fitted - np.clip(fitted, *TRUNK_MM)) < NEARBY_MM)
    return float(np.average(within, weights=view.visible + 1e-9))
