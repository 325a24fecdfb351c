"""What a result says, in the words that every output shares."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from algorithms.result import Result

Headline: TypeAlias = Literal["POSITION MATCHES", "CHECK POSITION", "POSITION NOT CHECKED"]


@dataclass(frozen=True)
class Verdict:
    headline: Headline
    finding: str  #: one sentence: what the images show, against what was typed
    swapped: str = ""  #: on a mismatch, what is wrong in the source images
    action: str = ""  #: what the technologist should do


def verdict_of(result: Result) -> Verdict:
    mismatch = result.position.mismatch
    if mismatch is None:
        return Verdict("POSITION NOT CHECKED", result.position.reason or result.reason or "")
    return Verdict("CHECK POSITION" if mismatch else "POSITION MATCHES", "")
