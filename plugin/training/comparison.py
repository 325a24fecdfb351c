"""Whether an adapted network is better than the one it started from."""

from collections import Counter
from collections.abc import Sequence

from algorithms.network.calibration import Calibration
from algorithms.network.detector import Detection, weigh
from algorithms.network.evidence import BACKS
from plugin.training.calibrate import Seen, doubt, is_person

ENTRY, POSTURE = "Head or feet first confirmed", "Posture confirmed"
ENTRY_CAUGHT, POSTURE_CAUGHT = "A wrong entry would be caught", "A wrong posture would be caught"
PART, LANDMARKS = "Simulated scans whose part is named", "Their landmarks found within 25 mm"
WRONG = "Wrong answers"
_ON_SITE = (ENTRY, POSTURE, ENTRY_CAUGHT, POSTURE_CAUGHT)
_FOUND_MM = 25.0
_KEPT_SHARE = 0.95  # of the simulated answers: any change of weights moves a few across a threshold


def count_answers(site: Sequence[Seen], simulated: Sequence[Seen], calibration: Calibration) -> Counter[str]:
    counts = Counter[str]()
    for one in (one for one in site if is_person(one, calibration)):
        counts[WRONG] += doubt(one, calibration) > 1
        own = calibration.for_scan(one.signs.coverage)
        counts[ENTRY_CAUGHT] += bool(own.entry.vote(one.signs.entry) > own.entry.to_alarm)
        back = own.back(one.signs.shows_trunk)
        counts[POSTURE_CAUGHT] += bool(back.vote(one.signs.posture)[0, 2] > back.to_alarm)
        if isinstance(found := weigh(one.evidence, calibration, vouched=False), Detection):
            counts[ENTRY] += found.headward == 1
            counts[POSTURE] += found.not_backward == BACKS[1:]
    for one in simulated:
        if isinstance(found := weigh(one.evidence, calibration, vouched=False), Detection) and found.placings:
            levels = one.trial.exact_levels_mm
            counts[PART] += 1
            counts[LANDMARKS] += sum(
                abs(mark.point_mm[2] - levels.get(mark.name, 1e9)) < _FOUND_MM
                for mark in found.placings[0].landmarks
            )
    return counts


def comparison_lines(before: Counter[str], after: Counter[str]) -> list[str]:
    rows = [(name, before[name], after[name]) for name in (*_ON_SITE, WRONG, PART, LANDMARKS)]
    return [f"  {name:38}{old:>7}{new:>7}" for name, old, new in [("", "Before", "After"), *rows]]


def what_is_worse(before: Counter[str], after: Counter[str]) -> str | None:
    if after[WRONG] > before[WRONG]:
        return "gives more wrong answers"
    if any(after[name] < _KEPT_SHARE * before[name] for name in (PART, LANDMARKS)):
        return "has forgotten body parts or landmarks"
    fewer = sum(after[name] - before[name] for name in _ON_SITE) < 0
    return "answers less often" if fewer and after[WRONG] == before[WRONG] else None
