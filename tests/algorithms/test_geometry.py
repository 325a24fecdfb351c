import numpy as np
import pytest

from algorithms.geometry import Slice
from algorithms.positions import POSITIONS, detected_position, turn
from algorithms.result import Position

CORONAL = Slice(np.zeros((4, 6), "f4"), (10, 20, 30), (1, 0, 0), (0, 0, -1), (2.0, 3.0))


def test_rows_and_columns_keep_their_own_spacing():
    assert CORONAL.to_patient(1, 2).tolist() == [16, 20, 28]
    assert CORONAL.plane == "coronal"


def test_indices_invert_patient_coordinates_and_give_the_distance_from_the_plane():
    assert CORONAL.to_indices((16, 25, 28)).tolist() == pytest.approx([1, 2, 5])


def test_feet_first_typed_as_head_first_swaps_left_and_head():
    assert np.diag(turn("HFS", "FFS")).tolist() == [-1, 1, -1]


def test_on_the_left_side_the_left_points_where_a_supine_back_does():
    assert turn("HFS", "HFDL")[:, 0].tolist() == [0, 1, 0]
    assert turn("HFS", "FFDL")[:, 0].tolist() == [0, 1, 0]


@pytest.mark.parametrize("declared", POSITIONS)
def test_every_position_is_recovered_from_its_turn(declared):
    for actual in POSITIONS:
        axes = turn(declared, actual)
        assert detected_position(declared, int(axes[2, 2]), tuple(axes[:, 1])) == actual


@pytest.mark.parametrize(
    ("declared", "entry", "posture", "mismatch"),
    [
        ("HFS", "head_first", "supine", False),
        ("HFS", "head_first", None, None),
        ("HFS", None, "prone", True),
        ("HFS", "feet_first", "supine", True),
        ("LFS", "head_first", "supine", None),
    ],
)
def test_a_match_needs_both_halves_and_a_mismatch_one(declared, entry, posture, mismatch):
    assert Position(declared, entry, posture).mismatch is mismatch
