"""From slices to a result: the one function that `locate` and the node both call."""

from collections.abc import Sequence

import numpy as np

from algorithms.anatomy import Models, find_anatomy
from algorithms.body.model import measure_body
from algorithms.geometry import Slice
from algorithms.position_check import check_position
from algorithms.result import Declared, Position, Result
from algorithms.stack import build_stack

MAX_EXTENT_MM = 3000.0  # no table travels further


def analyse(
    slices: Sequence[Slice], declared: Declared, models: Models, coil_length_mm: float = 600.0
) -> Result:
    corners = np.concatenate([image.corners_mm for image in slices])
    if np.ptp(corners, axis=0).max() > MAX_EXTENT_MM:
        reason = f"The images spread over more than {MAX_EXTENT_MM / 1000:.0f} m: their geometry is wrong."
        return _undetermined(reason, declared)
    stack = build_stack(slices)
    anatomy = find_anatomy(slices, stack, declared, models)
    if isinstance(anatomy, str):
        return _undetermined(anatomy, declared)
    body = measure_body(stack, anatomy, declared, coil_length_mm) if stack else None
    return Result("located", None, check_position(anatomy, declared), anatomy, body)


def _undetermined(reason: str, declared: Declared) -> Result:
    return Result("undetermined", reason, Position(declared.position, reason=reason))
