"""What goes into an analysis besides the pixels, and what comes out. Every output renders one `Result`."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from algorithms.body.result import Body
from algorithms.geometry import Vector
from algorithms.positions import POSITIONS, Entry, Posture, entry_of, posture_of

LandmarkName: TypeAlias = Literal[
    "head_top", "neck", "lung_apex", "lung_base", "hip", "knee", "ankle", "foot_end"
]
RegionName: TypeAlias = Literal["head", "neck", "chest", "abdomen", "pelvis", "thigh", "lower_leg", "foot"]
Status: TypeAlias = Literal["located", "undetermined", "refused"]

#: Both from head to toe.
LANDMARKS: tuple[LandmarkName, ...] = get_args(LandmarkName)
REGIONS: tuple[RegionName, ...] = get_args(RegionName)


@dataclass(frozen=True)
class Declared:
    """What was typed at the console. Any of it may be wrong."""

    position: str | None = None
    age_years: float | None = None
    weight_kg: float | None = None
    height_m: float | None = None


@dataclass(frozen=True)
class Landmark:
    name: LandmarkName
    point_mm: Vector  #: the body's centre at this level
    uncertainty_mm: float  #: half the width of a 95 % interval along z


@dataclass(frozen=True)
class Region:
    name: RegionName
    z_mm: tuple[float, float]  #: lower z first; only the part in view


@dataclass(frozen=True)
class Anatomy:
    """What the pixels show, in the header's coordinates. It needs no declared position."""

    headward: int | None = None  #: +1 where the head lies towards +z, -1 where towards -z
    backward: Vector | None = None  #: the axis (+x, -x, +y or -y) towards which the back lies
    landmarks: tuple[Landmark, ...] = ()  #: from head to toe
    regions: tuple[Region, ...] = ()  #: from head to toe


@dataclass(frozen=True)
class Position:
    declared: str | None = None
    entry: Entry | None = None
    posture: Posture | None = None
    reason: str | None = None  #: why `entry` or `posture` is missing

    @property
    def entry_matches(self) -> bool | None:
        if self.entry is None or self.declared not in POSITIONS:
            return None
        return self.entry == entry_of(self.declared)

    @property
    def posture_matches(self) -> bool | None:
        if self.posture is None or self.declared not in POSITIONS:
            return None
        return self.posture == posture_of(self.declared)

    @property
    def mismatch(self) -> bool | None:
        """True when either half contradicts the declared position, False when both confirm it."""
        halves = (self.entry_matches, self.posture_matches)
        if False in halves:
            return True
        return None if None in halves else False


@dataclass(frozen=True)
class Result:
    status: Status
    reason: str | None = None  #: given unless `status` is "located"
    position: Position = Position()
    anatomy: Anatomy = Anatomy()
    body: Body | None = None  #: only for a gapless stack
