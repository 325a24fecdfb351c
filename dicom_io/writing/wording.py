"""What a result says, in the words that every output shares. All of it is ASCII."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from algorithms.positions import POSITIONS, Entry, Posture, entry_of, posture_of, turn
from algorithms.result import Body, Estimate, Landmark, LandmarkName, Position, RegionName, Result, Verdict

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
#: The checks by their names in the JSON, in the headline's order.
CHECK_WORDS = {"position": "position", "body_part": "body part", "weight": "weight", "size": "size"}
_ACTIONS = {
    "body_part": "Check that this is the right patient and the right protocol.",
    "weight": "Check the weight at the console: the scanner's SAR supervision relies on it.",
    "size": "Check the patient's height at the console.",
}


@dataclass(frozen=True)
class Statement:
    """A result in sentences. Those that do not apply are empty."""

    headline: str
    finding: str  #: what the images show against what was typed, for the first check in the headline
    swapped: str = ""  #: what a wrong position has done to the source images
    action: str = ""  #: what the technologist should do
    reason: str = ""  #: why a half of the position, or all of it, is not known
    also: tuple[str, ...] = ()  #: the findings of further contradicted checks, and then of the position

    @property
    def sentences(self) -> tuple[str, ...]:
        """All but the headline, in the order for reading."""
        return tuple(filter(None, (self.finding, self.swapped, *self.also, self.reason, self.action)))


def headline_of(verdicts: Mapping[str, Verdict]) -> str:
    """The headline for `Result.verdicts`. It starts with CHECK exactly when something is contradicted."""
    names = [words for name, words in CHECK_WORDS.items() if verdicts.get(name) == Verdict.CONTRADICTED]
    if names:
        return f"check {' and '.join(filter(None, (', '.join(names[:-1]), names[-1])))}".upper()
    return "POSITION MATCHES" if verdicts.get("position") == Verdict.CONFIRMED else "POSITION NOT CHECKED"


def statement_of(result: Result) -> Statement:
    """What a result says of all the typed values."""
    position, others = _position_statement(result), contradicted_checks(result)
    findings, actions = list(others.values()), [_ACTIONS[name] for name in others]
    findings.insert(0 if result.position.mismatch else len(findings), position.finding)
    actions.insert(0 if result.position.mismatch else len(actions), position.action)
    headline, action = headline_of(result.verdicts), " ".join(actions).strip()
    return replace(position, headline=headline, finding=findings[0], also=tuple(findings[1:]), action=action)


def contradicted_checks(result: Result) -> dict[str, str]:
    """A sentence for each contradicted check other than the position, by the check's name."""
    checks = vars(result.checks).items()
    return {name: printable(each.reason) for name, each in checks if each.verdict == Verdict.CONTRADICTED}


def _position_statement(result: Result) -> Statement:
    """What a result says of the typed position alone."""
    position = result.position
    headline = headline_of({"position": position.verdict})
    reason = printable(result.reason or position.reason or "")
    seen = _listed(position.entry, position.posture)
    if position.mismatch:
        finding = f"The images rule out the typed position: {typed_words(position.declared)}."
        named, change = "", "correct it"
        if len(position.possible) == 1:
            named, change = f" ({position.possible[0]})", f"enter {position.possible[0]}"
        if False in (position.entry_matches, position.posture_matches):
            finding = f"The images show the patient {seen}{named}, but {position.declared} was typed."
        action = (
            f"Look at the patient before you plan on these images. If the typed position is wrong, {change} "
            "at the console and repeat the localizer."
        )
        return Statement(headline, finding, _swapped(position), action, reason)
    if position.mismatch is False:
        return Statement(headline, f"The images show the patient {seen}, as typed ({position.declared}).")
    if position.entry_matches or position.posture_matches:
        other = "supine, prone or side" if position.entry_matches else "head or feet first"
        finding = f"{seen.capitalize()} is confirmed; {other} is not."
    elif position.declared and position.declared not in POSITIONS:
        finding = f"The typed position {printable(position.declared)} cannot be checked."
    elif result.status != "located":
        finding = "The images do not show how the patient lies."
    elif position.declared:
        finding = "Neither half of the typed position could be confirmed."
    else:
        finding = "There is no typed position to compare with."
    return Statement(headline, finding, "", "Check the position yourself, as usual.", reason)


def _listed(*halves: Entry | Posture | None) -> str:
    return ", ".join(POSITION_WORDS[half] for half in halves if half)


def typed_words(declared: str | None) -> str:
    if declared not in POSITIONS:
        return "none of the eight known positions" if declared else "nothing"
    return f"{_listed(entry_of(declared), posture_of(declared))} ({declared})"


def _swapped(position: Position) -> str:
    """What is wrong in the source images, whichever of the possible positions is the true one."""
    assert position.declared is not None
    turns = [np.rint(turn(position.declared, actual)) for actual in position.possible]
    certain = [axis for axis in range(3) if len({tuple(each[axis]) for each in turns}) == 1]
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
    if not clauses:
        return "At least two directions are wrong in the source images; the images do not show which."
    sentence = f"In the source images {', and '.join(clauses)}."
    if len(clauses) == 1:  # a turn changes at least two directions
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
    """The main figures that are known, as names and values. A part is never called the whole."""
    figures = {
        "Imaged volume": f"{body.imaged_volume_l:.1f} L",
        "Imaged mass": body.imaged_mass_kg and f"{body.imaged_mass_kg:.1f} kg",
        "Imaged lung": body.lung_volume_l and f"{body.lung_volume_l:.1f} L",
        "Neck circumference": body.neck_circumference_mm and f"{body.neck_circumference_mm:.0f} mm",
        "Height": body.height_m and _interval(body.height_m, 2, "m"),
        "Whole-body mass": body.mass_kg and _interval(body.mass_kg, 0, "kg"),
    }
    return [(name, str(words)) for name, words in figures.items() if words]


def _interval(estimate: Estimate, decimals: int, unit: str) -> str:
    value, low, high = (f"{number:.{decimals}f}" for number in (estimate.value, estimate.low, estimate.high))
    return f"{value} {unit} ({low} to {high})"


def printable(text: str) -> str:
    """Text as one line of ASCII, which the bundled font and every character set have."""
    return "".join(letter if " " <= letter <= "~" else "?" for letter in " ".join(text.split()))
