"""The eight patient positions, and the turn that a wrong entry leaves in a header.

The scanner derives patient coordinates from the position typed at the console. After a wrong entry the
header is consistent, and the body lies turned inside it.
"""

from typing import Literal, TypeAlias

import numpy as np

from algorithms.geometry import Floats, Vector

Entry: TypeAlias = Literal["head_first", "feet_first"]
Posture: TypeAlias = Literal["supine", "prone", "left_decubitus", "right_decubitus"]

ENTRIES: dict[str, Entry] = {"HF": "head_first", "FF": "feet_first"}
POSTURES: dict[str, Posture] = {"S": "supine", "P": "prone", "DL": "left_decubitus", "DR": "right_decubitus"}

#: Where the back points, in the coordinates of a head-first supine patient.
_BACKS: dict[str, Vector] = {
    "HFS": (0, 1, 0),
    "HFP": (0, -1, 0),
    "HFDR": (1, 0, 0),
    "HFDL": (-1, 0, 0),
    "FFS": (0, 1, 0),
    "FFP": (0, -1, 0),
    "FFDR": (-1, 0, 0),
    "FFDL": (1, 0, 0),
}
POSITIONS = tuple(_BACKS)


def entry_of(position: str) -> Entry:
    return ENTRIES[position[:2]]


def posture_of(position: str) -> Posture:
    return POSTURES[position[2:]]


def body_axes(headward: int, backward: Vector) -> Floats:
    """The rotation whose columns are the body's left, back and head."""
    head = (0.0, 0.0, float(headward))
    return np.column_stack([np.cross(backward, head), backward, head])


def turn(declared: str, actual: str) -> Floats:
    """The body's left, back and head as columns, in a header that declares `declared`."""
    typed, real = (body_axes(1 if p.startswith("HF") else -1, _BACKS[p]) for p in (declared, actual))
    return typed.T @ real


def detected_position(declared: str, headward: int, backward: Vector) -> str:
    """The position in which head and back point as seen, in a header that declares `declared`."""
    seen = body_axes(headward, backward)
    return max(POSITIONS, key=lambda actual: float((turn(declared, actual) * seen).sum()))
