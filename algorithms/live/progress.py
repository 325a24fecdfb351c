"""What a pre-scan has shown so far."""

from dataclasses import dataclass
from typing import Any

from algorithms.positions import Entry
from algorithms.result import Position, RegionName, Verdict


@dataclass(frozen=True)
class Level:
    """The body at one level of a pre-scan."""

    travel_mm: float  #: from the first slice
    x_mm: tuple[float, float] | None  #: from where to where tissue shows, lower x first; None for air
    region: RegionName | None  #: None where it is not known, or not yet


@dataclass(frozen=True)
class LiveProgress:
    """Whatever is unsure is left out. The result of the whole scan has the last word."""

    position: Position
    neck_ahead: bool = False  #: the patient enters feet first: from the chest until the neck has passed
    slice_count: int = 0
    travelled_mm: float = 0.0
    levels: tuple[Level, ...] = ()  #: about one for each centimetre, in the order of arrival

    @property
    def entry(self) -> Entry | None:
        """Whether the patient enters head first or feet first, once that is sure."""
        return self.position.entry

    @property
    def verdict(self) -> Verdict:
        """What the slices so far say of the declared position."""
        return self.position.verdict

    @property
    def region(self) -> RegionName | None:
        """The latest part of the body that is known to have arrived."""
        return next((level.region for level in reversed(self.levels) if level.region), None)

    def to_json(self) -> dict[str, Any]:
        """Plain values, for a page or a database. Lengths are whole millimetres."""
        return {
            "declared": self.position.declared,
            "entry": self.entry,
            "posture": self.position.posture,
            "verdict": self.verdict.value,
            "neck_ahead": self.neck_ahead,
            "region": self.region,
            "slice_count": self.slice_count,
            "travelled_mm": round(self.travelled_mm),
            "levels": [
                {
                    "travel_mm": round(level.travel_mm),
                    "x_mm": level.x_mm and [round(x) for x in level.x_mm],
                    "region": level.region,
                }
                for level in self.levels
            ],
        }
