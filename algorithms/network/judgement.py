"""When to believe the network: whether a person shows, where the head is, and where the back.

In the header's coordinates a rightly entered patient has the head towards +z and the back towards +y.
Anything else raises an alarm, and needs much more evidence. The thresholds come from held-out people.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from algorithms.geometry import Floats, Mask, Vector
from algorithms.network.evidence import BACKS, Evidence
from algorithms.network.fit import Fit, Rows
from algorithms.network.standard_body import DEPTHS_MM

SURE_LOGIT = 7.0  # no single view is believed beyond this
FULL_VIEW_ROWS = 8.0  # a view with fewer visible rows counts for less
#: What is needed of many views, and how much more of a lone one, which has only itself to agree with.
MIN_PERSON, LONE_VIEW_PERSON = 1.2, 2.3  # mean logit
MIN_AGREEMENT, LONE_VIEW_AGREEMENT = 0.48, 0.32
#: Axial slices of a neck and of a knee look alike, so alone they must agree almost wholly.
TRUNK_AREA_MM2, SMALL_AXIAL_AGREEMENT = 30_000.0, 0.93
VOUCHED_PERSON, VOUCHED_AGREEMENT = -2.0, 0.4
#: A vote counts for nothing at the first agreement, and in full from the second.
DOUBTFUL_AGREEMENT, FULL_AGREEMENT = 0.45, 0.85
CONFIRM_ENTRY, CONTRADICT_ENTRY = 6.0, 11.0
CONFIRM_POSTURE, CONTRADICT_POSTURE = 3.5, 7.0
TELLING_LOGIT = 1.5  # a view that favours neither answer by this much does not thin out the others
ALARM_DISSENT = 0.1  # the largest share of the views' votes that may speak against an alarm
MAX_DISSENT = 0.25
#: Depths between which the body cannot roll on its own: from the shoulders to the hips.
TRUNK_MM = (DEPTHS_MM["lung_apex"], DEPTHS_MM["hip"] + 40)
MIN_TRUNK_VIEWS = 0.8
#: In a single plane, an abdomen upside down can pass for an upright one, with diaphragm and pelvis swapped.
ABDOMEN_MM, ONE_PLANE_ABDOMEN_RATIO = (DEPTHS_MM["lung_base"] - 20, DEPTHS_MM["hip"] - 40), 3.5


@dataclass(frozen=True)
class Vote:
    """How strongly the views favour one answer over another."""

    strength: float  #: their mean logit, raised by the root of their number
    dissent: float  #: the share of their logits that favours the other

    @classmethod
    def of(cls, logits: Floats, weights: Floats) -> "Vote":
        votes = np.clip(logits, -SURE_LOGIT, SURE_LOGIT) * weights
        dissent = -votes[votes < 0].sum() / (np.abs(votes).sum() + 1e-9)
        telling = float(weights @ np.minimum(1, np.abs(logits) / TELLING_LOGIT))
        return cls(float(votes.sum() / np.sqrt(max(telling, 1.0))), float(dissent))

    def carries(self, agreed: float, needed: float, max_dissent: float) -> bool:
        credit = float(np.interp(agreed, (DOUBTFUL_AGREEMENT, FULL_AGREEMENT), (0, 1)))
        return self.strength * credit > needed and self.dissent < max_dissent


def view_weights(evidence: Sequence[Evidence]) -> Floats:
    """From 0 to 1, by how much each view shows."""
    return np.array([min(1, e.visible.sum() / (1 if e.axial else FULL_VIEW_ROWS)) for e in evidence])


def person_logit(evidence: Sequence[Evidence]) -> float:
    weights = view_weights(evidence) * np.sqrt([e.area_mm2 for e in evidence])
    logits = np.clip([e.person for e in evidence], -SURE_LOGIT, SURE_LOGIT)
    return float(weights @ logits / (weights.sum() + 10))


def shows_person(evidence: Sequence[Evidence], vouched: bool) -> bool:
    needed = MIN_PERSON + LONE_VIEW_PERSON * _loneliness(evidence)
    return person_logit(evidence) > (VOUCHED_PERSON if vouched else needed)


def is_placed(evidence: Sequence[Evidence], rows: Rows, fit: Fit, vouched: bool) -> bool:
    """Whether the views agree on the part of the body."""
    needed = MIN_AGREEMENT + LONE_VIEW_AGREEMENT * _loneliness(evidence)
    if all(view.axial and view.area_mm2 < TRUNK_AREA_MM2 for view in evidence):
        needed = SMALL_AXIAL_AGREEMENT
    return agreement(rows, fit) > (VOUCHED_AGREEMENT if vouched else needed)


def _loneliness(evidence: Sequence[Evidence]) -> float:
    """1 for a single view. Neighbouring slices err alike, so it falls only with the root of their number."""
    return float(max(1.0, float(view_weights(evidence).sum())) ** -0.5)


def agreement(rows: Rows, fit: Fit) -> float:
    """The share of the network's belief that lies along the fit. It drops on unfamiliar images.

    A row that could lie anywhere contradicts nothing, so the surer rows count for more.
    """
    return float(np.average(fit.agreement(rows), weights=rows.weight * rows.sureness**3))


def entry_vote(evidence: Sequence[Evidence], fit: Fit, other: Fit) -> Vote:
    """For the fit's direction, from how upright each view looks and from the order of the depths."""
    weights = view_weights(evidence) * [not e.axial for e in evidence]
    looks = Vote.of(np.array([e.upright.mean() for e in evidence]) * fit.headward, weights)
    margin = fit.score - other.score
    return Vote(looks.strength + margin, looks.dissent)


def judge_headward(evidence: Sequence[Evidence], rows: Rows, fit: Fit, other: Fit) -> bool:
    """Whether the head surely lies as in `fit`."""
    needed, dissent = (CONFIRM_ENTRY, MAX_DISSENT) if fit.headward > 0 else (CONTRADICT_ENTRY, ALARM_DISSENT)
    planes = {int(np.abs(view.across).argmax()) for view in evidence if not view.axial}
    if len(planes) < 2 and np.average(_between(ABDOMEN_MM, rows, fit), weights=rows.weight) > 0.5:
        needed *= ONE_PLANE_ABDOMEN_RATIO
    return entry_vote(evidence, fit, other).carries(agreement(rows, fit), needed, dissent)


def _between(depths_mm: tuple[float, float], rows: Rows, fit: Fit) -> Mask:
    depth = fit.depth_at(rows.z_mm)
    return (depth > depths_mm[0]) & (depth < depths_mm[1])


def back_votes(evidence: Sequence[Evidence], rows: Rows, fit: Fit) -> tuple[int, list[Vote], bool]:
    """The likeliest of BACKS, its vote over each other one, and whether the trunk gave them."""
    seen = np.bincount(rows.view, rows.weight)
    agreed = np.bincount(rows.view, rows.weight * fit.agreement(rows)) / seen
    trunk = np.bincount(rows.view, rows.weight * _between(TRUNK_MM, rows, fit)) / seen
    weights = view_weights(evidence) * agreed
    on_trunk = weights * np.minimum(1, 2 * trunk)
    from_trunk = bool(on_trunk.sum() >= MIN_TRUNK_VIEWS)
    weights = on_trunk if from_trunk else weights
    logs = np.log(np.array([e.back for e in evidence]) + np.exp(-SURE_LOGIT))
    best = int((weights @ logs).argmax())
    others = [index for index in range(len(BACKS)) if index != best]
    return best, [Vote.of(logs[:, best] - logs[:, index], weights) for index in others], from_trunk


def judge_backward(evidence: Sequence[Evidence], rows: Rows, fit: Fit) -> Vector | None:
    best, votes, from_trunk = back_votes(evidence, rows, fit)
    if best % 2 and not from_trunk:  # a head or limb alone may have rolled by a quarter turn
        return None
    needs = (CONFIRM_POSTURE, MAX_DISSENT) if best == 0 else (CONTRADICT_POSTURE, ALARM_DISSENT)
    agreed = agreement(rows, fit)
    return BACKS[best] if all(vote.carries(agreed, *needs) for vote in votes) else None
