"""What speaks for each answer, as a few numbers that the calibration weighs.

Each question has signs of its own, so that a view which shows the back's side counts even where its level
in the body is unclear. The signs of a direction change sign with it: they favour no answer by themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
KNOWN_PERSON_LOGIT = 6.0  # ordinary scans of a person reach this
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
    part: Floats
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
    along = _direction(persons, by_size * lengthwise, np.empty(0))[1:]
    person = np.append(_presence(persons, by_size, familiar), along)
    planes = {"axial" if view.axial else np.abs(view.across).argmax() for view in evidence}
    # In one plane a cut-off knee or a fruit can pass for an arm.
    arm = _presence([view.arm for view in evidence], by_size, 1 - familiar) * (len(planes) > 1)

    # How far the images are like those that the network knows: by their depths, and as a person.
    trust = np.array([familiar, familiar * np.tanh(max(person[1], 0) / KNOWN_PERSON_LOGIT)])
    weights *= [expit(view.person.mean()) for view in evidence]
    looks = _direction([view.upright for view in evidence], weights * lengthwise, trust)
    # The order of the depths is new evidence only across views, or where a view's mirror images agree on it.
    order = 4 * np.arcsinh((fits[1].score - fits[-1].score) / 4)
    support = np.tanh([weights.sum() / 4, max(0.0, np.sign(order) * looks[1]) / 2])
    entry = np.append(looks, order * np.append(trust, trust[1] * support))

    on_trunk = weights * np.minimum(1, 2 * np.array([_trunk_share(view) for view in evidence]))
    shows_trunk = bool(on_trunk.sum() >= MIN_TRUNK_VIEWS * min(1, weights.sum()))
    posture = np.zeros((len(BACKS), len(BACKS), len(looks)))
    for one, other in zip(*np.triu_indices(len(BACKS), 1), strict=True):
        logits = [view.back[:, one] - view.back[:, other] for view in evidence]
        posture[one, other] = _direction(logits, on_trunk if shows_trunk else weights, trust)
        posture[other, one] = -posture[one, other]
    if len(planes) == 1 and "axial" not in planes:
        posture[np.add.outer(range(4), range(4)) % 2 == 1] *= ONE_PLANE_QUARTER_TURN
    coverage = _coverage(len(planes), max(view.field_mm for view in evidence))
    part = _part(rows, best, familiar, float(weights.sum()))
    return Signs(person, arm, part, entry, posture, shows_trunk, coverage, rows, fits)


def _coverage(planes: int, field_mm: float) -> Coverage:
    if field_mm > FINE_FIELD_MM:
        return Coverage.WIDE if planes > 1 else Coverage.ONE_PLANE
    return Coverage.CLOSE_UP if planes > 1 else Coverage.ONE_PLANE_CLOSE_UP


def _direction(logits: Sequence[Floats], weights: Floats, trust: Floats) -> Floats:
    """From each view's logits, one for each mirror image: their mean, and sums that grow with the views."""
    mean = np.clip([values.mean() for values in logits], -SURE_LOGIT, SURE_LOGIT)
    steady = np.sign(mean) * np.maximum(np.abs(mean) - 1.5 * np.array([v.std() for v in logits]), 0)
    telling = max(1.0, float(weights @ np.minimum(1, np.abs(mean) / TELLING_LOGIT)))
    unanimity = abs(weights @ mean) / (weights @ np.abs(mean) + 1e-9)
    means = np.array([weights @ mean, weights @ steady]) / telling
    # Neighbouring slices err alike, so their number counts only with its logarithm.
    return np.append(means, means[1] * np.append(np.log(telling) * unanimity**2, trust))


def _presence(logits: Sequence[Floats], weights: Floats, familiar: float) -> Floats:
    mean, steady, *_ = _direction(logits, weights / max(weights.sum(), 1), np.empty(0))
    return np.array([mean, steady, np.log1p(weights.sum()) * np.tanh(mean / 3), 4 * familiar, 1])


def _part(rows: Rows, fit: Fit, familiar: float, views: float) -> Floats:
    """How much belief lies along the fit, and how far it outweighs that in any other part of the body."""
    beliefs = [
        np.average(
            replace(fit, depth_mm=fit.depth_mm + shift).agreement(rows, NEARBY_MM), weights=rows.weight
        )
        for shift in (0, *_ELSEWHERE_MM)
    ]
    odds = logit(np.clip([beliefs[0], familiar], 0.002, 0.998))
    lead = np.log((beliefs[0] + 0.002) / (max(beliefs[1:]) + 0.002))
    return np.array([*odds, lead, np.log(max(views, 1)) * lead, 1])


def _agreement(rows: Rows, fit: Fit) -> float:
    """The share of the network's belief that lies along the fit. It drops on unfamiliar images.

    A row that could lie anywhere contradicts nothing, so the surer rows count for more.
    """
    return float(np.average(fit.agreement(rows), weights=rows.weight * rows.sureness**3))


def _shown_share(view: Evidence) -> float:
    return float(min(1, view.visible.sum() * (1 if view.axial else view.row_mm / FULL_VIEW_MM)))


def _trunk_share(view: Evidence) -> float:
    within = view.depth[:, (TRUNK_MM[0] < BINS_MM) & (TRUNK_MM[1] > BINS_MM)].sum(1)
    return float(np.average(within, weights=view.visible + 1e-9))
