import numpy as np
import pytest

from algorithms.geometry import Slice
from algorithms.stack import build_stack

RAMP = np.array([1, 2, 3])


def ramp_slices(across=(1, 0, 0), down=(0, 1, 0), depths=range(0, 100, 5), pixel=5.0, size=24):
    """Each pixel holds x + 2y + 3z of its own place."""
    slices = []
    for depth in depths:
        origin = tuple(np.cross(across, down) * float(depth))
        image = Slice(np.zeros((size, size), "f4"), origin, across, down, (pixel, pixel), 5.0)
        image.pixels[:] = image.to_patient(*np.indices((size, size))) @ RAMP
        slices.append(image)
    return slices


def error(stack):
    z, y, x = np.meshgrid(*(stack.axis_mm(axis) for axis in (2, 1, 0)), indexing="ij")
    return np.median(np.abs(stack.voxels - (x + 2 * y + 3 * z))[stack.imaged])


@pytest.mark.parametrize(
    ("across", "down"),
    [
        ((1, 0, 0), (0, 1, 0)),
        ((0, -1, 0), (-1, 0, 0)),
        ((0, 1, 0), (0, 0, -1)),
        ((-1, 0, 0), (0, 0, -1)),
        ((0.96, 0, 0.28), (0, 1, 0)),
        ((0.6, 0.8, 0), (-0.8, 0.6, 0)),
    ],
)
def test_every_voxel_lands_at_its_patient_coordinates(across, down):
    assert error(build_stack(ramp_slices(across, down)[::-1])) < 0.01


@pytest.mark.parametrize("pixel", [0.75, 1.0, 1.5])
def test_averaging_fine_pixels_shifts_nothing(pixel):
    assert error(build_stack(ramp_slices(pixel=pixel, size=96))) < 0.01


def test_repeats_and_uneven_steps_are_evened_out():
    stack = build_stack(ramp_slices(depths=[0, 0, 5, 10, 18, 25, 30, 35, 35, 45, 50, 55, 60, 65]))
    assert error(stack) < 0.01
    assert stack.gapless


def test_a_wide_gap_is_not_imaged():
    stack = build_stack(ramp_slices(depths=[*range(0, 50, 5), *range(150, 200, 5)]))
    assert not stack.gapless
    assert not stack.imaged[np.abs(stack.axis_mm(2) - 100) < 40].any()


def test_three_slices_are_no_stack():
    assert build_stack(ramp_slices(depths=[0, 40, 80])) is None
