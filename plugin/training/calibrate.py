"""Making the calibration: each sign's weight, the strongest wrong votes, and the landmarks' intervals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from algorithms.geometry import Floats
from algorithms.network.calibration import QUESTIONS, Calibration, Coverage, Question
from algorithms.network.detector import Detection, look, seen_stretches, weigh
from algorithms.network.evidence import Evidence
from algorithms.network.runtime import Network
from algorithms.network.signs import NEARBY_MM, Signs, read_signs
from algorithms.network.standard_body import DEPTHS_MM
from algorithms.regions import EDGES
from algorithms.stack import build_stack
from plugin.training.trials import Trial

COVERED_SHARE = 0.96  # of the landmarks' errors
MIN_LANDMARKS = 20  # fewer say nothing of such a share
#: The trials are cut squarely from their volumes. Rolled and shaded scans need this much at least.
LEAST_UNCERTAINTY_RATIO = 1.1
_PENALTY = 0.0003  # on the squared weights: few answers are wrong, and no sign is to be leant on alone
_BORDERS_MM = [DEPTHS_MM[name] - above for name, above in EDGES[1:-1]]  # between the regions
_WRONG_WEIGHT = 3.0  # a wrong answer is far worse than none


@dataclass(frozen=True, eq=False)
class Seen:
    """A trial without its pixels, and what the network made of it."""

    trial: Trial
    evidence: Sequence[Evidence]
    signs: Signs


def see(trials: Iterable[Trial], network: Network) -> Iterator[Seen]:
    for trial in trials:
        evidence = look(trial.slices, build_stack(trial.slices), network)
        if seen_stretches(evidence):
            yield Seen(replace(trial, slices=()), evidence, read_signs(evidence))


def calibrate(seen: Sequence[Seen], fine_pixels: bool = True) -> Calibration:
    fitted = [one for one in seen if not one.trial.threshold_only]
    questions = {name: Question(_logistic(name, fitted)) for name in QUESTIONS}
    judging = with_thresholds(Calibration(**questions, uncertainty_ratio=1.0, fine_pixels=fine_pixels), seen)
    return replace(judging, uncertainty_ratio=_uncertainty_ratio(judging, seen))


def with_thresholds(calibration: Calibration, seen: Sequence[Seen]) -> Calibration:
    """The calibration, made as much more careful as these trials show it must be."""
    for name in QUESTIONS:  # the first one decides which trials reach the others
        question: Question = getattr(calibration, name)
        asked = [one for one in seen if name in ("person", "arm") or is_person(one, calibration)]
        wrong = {coverage: question.for_scan(coverage).strongest_wrong for coverage in Coverage}
        for one in asked:
            wrong[one.signs.coverage] = max([wrong[one.signs.coverage], *wrong_votes(name, one, question)])
        if name == "part":  # too rarely wrong to be counted by the kind of scan
            wrong = dict.fromkeys(wrong, max(wrong.values()))
        question = Question(question.weights, wrong.pop(Coverage.WIDE), wrong)
        calibration = replace(calibration, **{name: question})  # type: ignore[arg-type]
    return calibration


def wrong_votes(name: str, seen: Seen, question: Question) -> list[float]:
    """The votes for each wrong answer to one question."""
    return [float(question.vote(signs)) for signs, right in _examples(name, seen) if not right]


def doubt(seen: Seen, calibration: Calibration) -> float:
    """The strongest vote for a wrong direction of head or back, as a share of what it takes to state one."""
    calibration = calibration.for_scan(seen.signs.coverage)
    questions = {name: getattr(calibration, name) for name in ("entry", "posture", "limb_posture")}
    return float(
        max(vote / q.to_state for name, q in questions.items() for vote in wrong_votes(name, seen, q))
    )


def is_person(seen: Seen, calibration: Calibration) -> bool:
    question = calibration.for_scan(seen.signs.coverage).person
    return bool(question.vote(seen.signs.person) > question.to_state)


def _examples(name: str, seen: Seen) -> list[tuple[Floats, bool]]:
    """Signs for an answer, each with whether that answer is right."""
    truth, signs = seen.trial.truth, seen.signs
    if name in ("person", "arm"):
        return [(signs.person, truth.is_person) if name == "person" else (signs.arm, truth.is_arm)]
    if not truth.is_person:
        return []
    if name == "entry":
        return [(-signs.entry, False)]
    if name in ("posture", "limb_posture"):
        others = (1, 2, 3) if signs.shows_trunk else (2,)  # a head or leg may truly have rolled
        asked = signs.shows_trunk == (name == "posture")
        return [(signs.posture[other, 0], False) for other in others if asked]
    if not truth.levels_mm:
        return []
    rows, fit = signs.rows, max(signs.fits.values(), key=lambda fit: fit.score)
    middle = np.array([np.average(rows.z_mm, weights=rows.weight)])
    depths_mm = np.append(fit.depth_at(middle), truth.depth_mm(middle))
    neighbours = np.ptp(np.searchsorted(_BORDERS_MM, depths_mm)) <= 1
    return [(signs.part, bool(np.ptp(depths_mm) < NEARBY_MM or (neighbours and name == "part")))]


def _logistic(name: str, seen: Sequence[Seen]) -> tuple[float, ...]:
    """Logistic regression in which no sign may count against what it stands for."""
    signs, right = (
        np.array(column) for column in zip(*(e for one in seen for e in _examples(name, one)), strict=True)
    )
    signed, cost = signs * np.where(right, 1, -1)[:, None], np.where(right, 1, _WRONG_WEIGHT)
    constant = np.atleast_1d(np.isin(signs, (0, 1)).all(0))  # it is 0 where the question cannot be answered

    def loss(weights: Floats) -> float:
        penalty = _PENALTY * (weights[~constant] ** 2).sum()
        return float(np.average(np.logaddexp(0, -signed @ weights), weights=cost) + penalty)

    bounds = [(None, None) if free else (0, None) for free in constant]
    return tuple(minimize(loss, np.full(len(constant), 0.1), bounds=bounds).x.round(3).tolist())


def _uncertainty_ratio(calibration: Calibration, seen: Sequence[Seen]) -> float:
    """Enough for real scans, and for rendered ones, each on their own. The given ratio must be 1."""
    needed: dict[bool, list[float]] = {True: [], False: []}
    for one in (one for one in seen if not one.trial.repeats):
        found = weigh(one.evidence, calibration, vouched=False)
        if not isinstance(found, Detection) or len(found.placings) != 1:
            continue
        levels, label_mm = one.trial.exact_levels_mm, one.trial.label_mm
        for landmark in found.placings[0].landmarks:
            z = landmark.point_mm[2]
            if landmark.name in levels and any(low < z < high for low, high in found.seen_z_mm):
                beyond_label = max((z - levels[landmark.name]) ** 2 - label_mm**2, 0) ** 0.5
                needed[label_mm > 0].append(beyond_label / landmark.uncertainty_mm)
    ratios = [
        float(np.quantile(values, COVERED_SHARE))
        for values in needed.values()
        if len(values) >= MIN_LANDMARKS
    ]
    return round(float(max([LEAST_UNCERTAINTY_RATIO, *ratios])), 2)
