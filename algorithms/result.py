"""What goes into an analysis besides the pixels, and what comes out. Every output renders one `Result`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, TypeAlias, get_args

from algorithms.body.result import Body
from algorithms.geometry import Vector
from algorithms.positions import POSITIONS, Entry, Posture, entry_of, posture_of

LandmarkName: TypeAlias = Literal[
    "head_top", "neck", "lung_apex", "lung_base", "hip", "knee", "ankle", "foot_end"
]
RegionName: TypeAlias = Literal[
    "head", "neck", "chest", "abdomen", "pelvis", "thigh", "lower_leg", "foot", "arm"
]
Status: TypeAlias = Literal["located", "undetermined", "refused"]

#: Both from head to toe. An arm may lie any way, so it has no place in this order.
LANDMARKS: tuple[LandmarkName, ...] = get_args(LandmarkName)
REGIONS: tuple[RegionName, ...] = get_args(RegionName)[:-1]


class Verdict(StrEnum):
    """What the images say of a declared value."""

    CONFIRMED = "confirmed"
    CONTRADICTED = "contradicted"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Declared:
    """What was typed at the console. Any of it may be wrong."""

    position: str | None = None
    age_years: float | None = None
    weight_kg: float | None = None
    height_m: float | None = None
    body_part: str | None = None  #: the term, as it is shown
    quadruped: bool = False  #: Anatomical Orientation Type names an animal's axes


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
    #: Axes towards which the back surely does not lie. One plane can show these without `backward`.
    not_backward: tuple[Vector, ...] = ()


@dataclass(frozen=True)
class Position:
    declared: str | None = None
    entry: Entry | None = None
    posture: Posture | None = None
    reason: str | None = None  #: why `entry` or `posture` is missing
    #: Positions that the images rule out. They can rule out the declared one and still show neither half.
    ruled_out: frozenset[str] = frozenset()

    @property
    def possible(self) -> tuple[str, ...]:
        """The positions in which the patient may lie."""
        return tuple(
            actual
            for actual in POSITIONS
            if actual not in self.ruled_out
            and self.entry in (None, entry_of(actual))
            and self.posture in (None, posture_of(actual))
        )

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
        """True when the declared position is not among those possible, False when both halves confirm it."""
        if self.declared in POSITIONS and self.declared not in self.possible:
            return True
        return False if self.entry_matches and self.posture_matches else None

    @property
    def verdict(self) -> Verdict:
        return {True: Verdict.CONTRADICTED, False: Verdict.CONFIRMED, None: Verdict.UNCHECKED}[self.mismatch]


@dataclass(frozen=True)
class Check:
    verdict: Verdict = Verdict.UNCHECKED
    reason: str | None = None  #: a sentence with the figures, ready to show; always given on a contradiction


@dataclass(frozen=True)
class Checks:
    """What the images say of the declared values other than the position."""

    body_part: Check = Check()
    weight: Check = Check()
    size: Check = Check()


@dataclass(frozen=True)
class Result:
    status: Status
    reason: str | None = None  #: given unless `status` is "located"
    position: Position = Position()
    anatomy: Anatomy = Anatomy()
    body: Body | None = None  #: only for a gapless stack
    no_body_reason: str | None = None  #: why `body` is missing from a located scan
    checks: Checks = Checks()

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """The verdict on each declared value, by its name in the JSON."""
        others = {name: check.verdict for name, check in vars(self.checks).items()}
        return {"position": self.position.verdict, **others}

    @property
    def verdict(self) -> Verdict:
        """Contradicted if any declared value is; otherwise the position's verdict."""
        contradicted = Verdict.CONTRADICTED in self.verdicts.values()
        return Verdict.CONTRADICTED if contradicted else self.position.verdict
