"""What a result says, in the words that every output shares. All of it is ASCII."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from algorithms.body.result import Body, Estimate
from algorithms.positions import POSITIONS, Entry, Posture, entry_of, posture_of, turn
from algorithms.result import Landmark, LandmarkName, Position, RegionName, Result

Headline: TypeAlias = Literal["POSITION MATCHES", "CHECK POSITION", "POSITION NOT CHECKED"]

ADVISORY = "Advisory, not for diagnosis"
LANDMARK_WORDS: dict[LandmarkName, str] = {
    "head_top": "Top of head",
    "neck": "Neck",
    "lung_apex": "Lung apex",
    "lung_base": "Lung base",
    "hip": "Hip",
    "knee": "Knee",
    "ankle": "Ankle",
    "foot_end": "End of feet",
}
POSITION_WORDS: dict[Entry | Posture, str] = {
    "head_first": "head first",
    "feet_first": "feet first",
    "supine": "supine",
    "prone": "prone",
    "left_decubitus": "on the left side",
    "right_decubitus": "on the right side",
}
#: For each patient axis: its two sides, the letter at its positive end, and the body's sides (+, -).
_AXES = (
    ("left and right", "L", ("left", "right")),
    ("front and back", "P", ("back", "front")),
    ("head and feet", "H", ("head", "feet")),
)


@dataclass(frozen=True)
class Verdict:
    headline: Headline
    finding: str  #: what the images show, against what was typed
    swapped: str = ""  #: on a mismatch, what is wrong in the source images
    action: str = ""  #: what the technologist should do
    reason: str = ""  #: why a half of the position, or all of it, is not known


def verdict_of(result: Result) -> Verdict:
    position = result.position
    reason = printable(result.reason or position.reason or "")
    seen = _listed(position.entry, position.posture)
    if position.mismatch:
        possible = _possible(position)
        named, change = (
            (f" ({possible[0]})", f"enter {possible[0]}") if len(possible) == 1 else ("", "correct it")
        )
        finding = f"The images show the patient {seen}{named}, but {position.declared} was typed."
        action = (
            f"Look at the patient before you plan on these images. If the typed position is wrong, {change} "
            "at the console and repeat the localizer."
        )
        return Verdict("CHECK POSITION", finding, _swapped(position), action, reason)
    if position.mismatch is False:
        return Verdict(
            "POSITION MATCHES", f"The images show the patient {seen}, as typed ({position.declared})."
        )
    if position.entry_matches or position.posture_matches:
        other = "supine, prone or side" if position.entry_matches else "head or feet first"
        finding = f"{seen.capitalize()} is confirmed; {other} is not."
    elif result.status != "located":
        finding = "The images do not show how the patient lies."
    elif position.declared in POSITIONS:
        finding = "Neither half of the typed position could be confirmed."
    else:
        finding = "There is no typed position to compare with."
    return Verdict("POSITION NOT CHECKED", finding, "", "Check the position yourself, as usual.", reason)


def _listed(*halves: Entry | Posture | None) -> str:
    return ", ".join(POSITION_WORDS[half] for half in halves if half)


def typed_words(declared: str | None) -> str:
    if declared not in POSITIONS:
        return "none of the eight known positions" if declared else "nothing"
    return f"{_listed(entry_of(declared), posture_of(declared))} ({declared})"


def _possible(position: Position) -> list[str]:
    """The positions that agree with the halves that were seen."""
    return [
        actual
        for actual in POSITIONS
        if position.entry in (None, entry_of(actual)) and position.posture in (None, posture_of(actual))
    ]


def _swapped(position: Position) -> str:
    """Only what holds in every possible position."""
    assert position.declared is not None
    turns = [np.rint(turn(position.declared, actual)) for actual in _possible(position)]
    certain = [axis for axis in range(3) if all((other[axis] == turns[0][axis]).all() for other in turns)]
    swaps, sides = [], []
    for axis in certain:
        pair, letter, _ = _AXES[axis]
        shown = int(np.abs(turns[0][axis]).argmax())
        negative = bool(turns[0][axis, shown] < 0)
        if shown != axis:
            sides.append(f"the side marked {letter} is the patient's {_AXES[shown][2][negative]}")
        elif negative:
            swaps.append(pair)
    clauses = [f"{pair} are swapped" for pair in swaps] + sides
    sentence = f"In the source images {', and '.join(clauses)}."
    if len(certain) < 3:
        sentence += " At least one more direction is wrong; the images do not show which."
    return sentence


def region_words(name: RegionName) -> str:
    return name.replace("_", " ").capitalize()


def level_words(landmark: Landmark) -> str:
    return f"z = {round(landmark.point_mm[2])} +/- {math.ceil(landmark.uncertainty_mm)} mm"


def in_view_words(result: Result) -> str:
    regions = ", ".join(region_words(region.name).lower() for region in result.anatomy.regions)
    return f"In view: {regions}." if regions else ""


def body_words(body: Body) -> list[tuple[str, str]]:
    """The main figures as names and values. A part is never called the whole."""
    figures = [
        ("Imaged volume", f"{body.imaged_volume_l:.1f} L"),
        ("Imaged mass", f"{body.imaged_mass_kg:.1f} kg"),
    ]
    if body.lung_volume_l:
        figures.append(("Imaged lung", f"{body.lung_volume_l:.1f} L"))
    if body.neck_circumference_mm:
        figures.append(("Neck circumference", f"{body.neck_circumference_mm:.0f} mm"))
    if body.height_m:
        figures.append(("Height", _interval(body.height_m, 2, "m")))
    if body.mass_kg:
        figures.append(("Whole-body mass", _interval(body.mass_kg, 0, "kg")))
    return figures


def contradictions(body: Body | None) -> list[str]:
    """A sentence for a typed weight or size that the images contradict."""
    checks = (body.weight_check, body.size_check) if body else ()
    return [check.reason for check in checks if check.verdict == "contradicted" and check.reason]


def _interval(estimate: Estimate, decimals: int, unit: str) -> str:
    value, low, high = (f"{number:.{decimals}f}" for number in (estimate.value, estimate.low, estimate.high))
    return f"{value} {unit} ({low} to {high})"


def printable(text: str) -> str:
    """A reason may quote a header. The bundled font, and a report in any character set, have ASCII."""
    return "".join(letter if " " <= letter <= "~" else "?" for letter in " ".join(text.split()))
