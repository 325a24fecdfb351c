"""The small model that says how far the network is to be believed. It is stored with the weights.

For each question it weighs a few signs (`signs.py`) into one vote, a logit, and it knows the strongest vote
that was ever wrong on people whom the network has not seen. What a vote must reach follows from that.
A scan that shows little misleads far more than a wide one in several planes, so it is held to its own kind.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum

import numpy as np

from algorithms.geometry import Floats

LEAST_VOTE = 2.0  # however rarely votes were wrong: odds of 7 to 1
STATEMENT_RATIO = 1.2  # of the strongest wrong vote, to confirm what was declared or to name what is seen
ALARM_RATIO = 2.0  # of the same, to contradict it


class Coverage(StrEnum):
    """How much of the body a scan shows. A deep axial stack is read in several planes."""

    WIDE = "wide"  #: several planes, and more than the field of view for one joint
    CLOSE_UP = "close_up"  #: several planes of such a field
    ONE_PLANE = "one_plane"  #: and a wide field
    ONE_PLANE_CLOSE_UP = "one_plane_close_up"


@dataclass(frozen=True)
class Question:
    weights: tuple[float, ...]  #: one for each sign
    strongest_wrong: float = 0.0  #: on a wide scan; no other is trusted more
    strongest_wrong_on: Mapping[Coverage, float] = field(default_factory=dict)  #: the other kinds

    def for_scan(self, coverage: Coverage) -> "Question":
        return Question(self.weights, max(self.strongest_wrong, self.strongest_wrong_on.get(coverage, 0.0)))

    def vote(self, signs: Floats) -> Floats:
        """For each set of signs, which run along the last axis."""
        return np.asarray(signs @ np.array(self.weights))

    @property
    def to_state(self) -> float:
        return STATEMENT_RATIO * max(self.strongest_wrong, LEAST_VOTE)

    @property
    def to_alarm(self) -> float:
        return ALARM_RATIO * max(self.strongest_wrong, LEAST_VOTE)


@dataclass(frozen=True)
class Calibration:
    person: Question  #: a head, trunk or leg shows
    arm: Question  #: an arm shows alone
    part: Question  #: the fit names the part in view, or one next to it
    level: Question  #: the fit is also near enough to give landmarks
    entry: Question  #: the head lies towards +z
    posture: Question  #: the back lies one way rather than another, as the trunk shows
    limb_posture: Question  #: the same as a head or leg shows, which is less sure
    uncertainty_ratio: float  #: widens the landmarks' intervals until they hold 95 % of the errors
    fine_pixels: bool = True  #: the network has learnt to read small fields at finer pixels too

    def for_scan(self, coverage: Coverage) -> "Calibration":
        """With the thresholds for a scan of this coverage."""
        return replace(self, **{name: getattr(self, name).for_scan(coverage) for name in QUESTIONS})

    def back(self, shows_trunk: bool) -> Question:
        return self.posture if shows_trunk else self.limb_posture

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Calibration":
        """Raises ValueError, TypeError or KeyError on text that `to_json` did not write."""
        values = json.loads(text)
        for name in QUESTIONS:
            stored = values[name]
            others = {Coverage(kind): float(vote) for kind, vote in stored["strongest_wrong_on"].items()}
            values[name] = Question(tuple(stored["weights"]), float(stored["strongest_wrong"]), others)
        return cls(**values)


QUESTIONS = ("person", "arm", "part", "level", "entry", "posture", "limb_posture")
_UNASKED = Question(())
#: Stands in while new weights are being calibrated. It can judge nothing.
UNCALIBRATED = Calibration(_UNASKED, _UNASKED, _UNASKED, _UNASKED, _UNASKED, _UNASKED, _UNASKED, 1.0)
