import numpy as np
import pytest

from algorithms.network.fit import Rows, fit_depths
from algorithms.network.standard_body import BINS_MM

Z = np.arange(-200.0, 200, 16)


def rows_saying(depths, z=Z):
    belief = np.exp(-0.5 * ((BINS_MM - depths[:, None]) / 15) ** 2)
    return Rows(z, np.ones(len(z)), belief / belief.sum(1, keepdims=True), np.zeros(len(z), int))


@pytest.mark.parametrize("headward", [1, -1])
def test_the_right_direction_wins_and_places_a_depth(headward):
    rows = rows_saying(400 - headward * Z)
    fit = fit_depths(rows, headward)
    assert fit.score > fit_depths(rows, -headward).score + 10
    assert fit.z_at(490) == pytest.approx(-headward * 90, abs=3)


def test_a_child_is_told_by_its_slope():
    fit = fit_depths(rows_saying(500 - 1.8 * Z), 1)
    assert fit.stretch == 1.85
    assert fit.z_at(320) == pytest.approx(100, abs=4)


def test_wrong_rows_neither_move_the_fit_nor_count_as_agreeing():
    depths = 400 - Z
    depths[::5] = 1300
    rows = rows_saying(depths)
    fit = fit_depths(rows, 1)
    assert fit.z_at(400) == pytest.approx(0, abs=4)
    assert (fit.agreement(rows) > 0.5).tolist() == (depths != 1300).tolist()


def test_one_slice_favours_no_direction():
    rows = rows_saying(np.array([600.0]), np.array([0.0]))
    assert fit_depths(rows, 1).score == pytest.approx(fit_depths(rows, -1).score)


def test_one_slice_is_placed_where_it_says_however_far_from_the_middle():
    rows = rows_saying(np.array([200.0]), np.array([0.0]))
    assert fit_depths(rows, 1).z_at(200) == pytest.approx(0, abs=4)
