"""From slices to a result: the one function that `locate` and the node both call."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from algorithms.anatomy import Models, find_anatomy
from algorithms.body.model import measure_body
from algorithms.geometry import Slice
from algorithms.position_check import check_position
from algorithms.result import BodyOptions, Checks, Declared, Position, Result
from algorithms.stack import Stack, build_stack

MAX_EXTENT_MM = 3000.0  # no table travels further
DEFAULT_OPTIONS = BodyOptions()


def analyse(
    slices: Sequence[Slice],
    declared: Declared,
    models: Models,
    options: BodyOptions | float = DEFAULT_OPTIONS,
) -> Result:
    """The whole result of one scan: `check_declared`, and then `add_body_model`."""
    options = options if isinstance(options, BodyOptions) else BodyOptions(options)
    return add_body_model(check_declared(slices, declared, models), slices, declared, options)


def check_declared(slices: Sequence[Slice], declared: Declared, models: Models) -> Result:
    """The anatomy, and each declared value against it. This is the part that an alert waits for."""
    corners = np.concatenate([image.corners_mm for image in slices])
    if np.ptp(corners, axis=0).max() > MAX_EXTENT_MM:
        reason = f"The images spread over more than {MAX_EXTENT_MM / 1000:.0f} m: their geometry is wrong."
        return _undetermined(reason, declared, None)
    stack = build_stack(slices)
    anatomy = find_anatomy(slices, stack, declared, models)
    if isinstance(anatomy, str):
        return _undetermined(anatomy, declared, stack)
    return Result("located", None, check_position(anatomy, declared), anatomy, stack=stack)


def add_body_model(
    result: Result, slices: Sequence[Slice], declared: Declared, options: BodyOptions = DEFAULT_OPTIONS
) -> Result:
    """The result of `check_declared` with its body model, or the reason why it has none.

    The model can confirm or contradict the weight and the size. It withdraws no contradiction.
    """
    if result.status != "located":
        return result
    body = result.stack and measure_body(result.stack, result.anatomy, declared, options.coil_length_mm)
    if body is None:
        return replace(result, no_body_reason="The scan is no gapless stack that shows the body's outline.")
    return replace(result, body=body, checks=Checks(weight=body.weight_check, size=body.size_check))


def _undetermined(reason: str, declared: Declared, stack: Stack | None) -> Result:
    return Result("undetermined", reason, Position(declared.position, reason=reason), stack=stack)
