"""From votes to what may be said of the directions of head and back.

In the header's coordinates a rightly entered patient has the head towards +z and the back towards +y.
Ruling either out raises an alarm, and needs a much stronger vote than ruling out any other direction.
"""

import numpy as np

from algorithms.geometry import Vector
from algorithms.network.calibration import Question
from algorithms.network.evidence import BACKS
from algorithms.network.signs import Signs


def judge_headward(vote: float, entry: Question) -> int | None:
    """+1 or -1 where the head surely lies towards that end of z."""
    return 1 if vote > entry.to_state else -1 if -vote > entry.to_alarm else None


def judge_not_backward(signs: Signs, posture: Question) -> tuple[Vector, ...]:
    """Those of BACKS towards which the back surely does not lie: some other one has won against each."""
    beaten_by = posture.vote(signs.posture).max(0)
    out = beaten_by > [posture.to_alarm, *[posture.to_state] * 3]
    # A head or leg may have rolled by a quarter turn, so alone it speaks only when it faces up or down.
    level = out[1] and out[3] and out[0] != out[2]
    if out.all() or not (signs.shows_trunk or level):
        return ()
    return tuple(BACKS[index] for index in np.flatnonzero(out))
