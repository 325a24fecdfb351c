import numpy as np
import pytest

from algorithms.result import LANDMARKS
from algorithms.simulation.feet import simulate_feet
from algorithms.simulation.figure import Build, simulate_figure
from algorithms.simulation.knee import simulate_knees
from algorithms.simulation.patient import simulated_scan
from algorithms.simulation.tissues import Tissue


@pytest.mark.parametrize(("size", "height_mm"), [(1.0, 1750), (0.5, 890)])
def test_landmarks_run_from_head_to_toe_over_the_bodys_height(size, height_mm):
    levels = simulate_figure(Build(size=size), np.random.default_rng(0), 5.0).levels_mm
    assert sorted(levels, key=levels.get, reverse=True) == list(LANDMARKS)
    assert levels["head_top"] - levels["foot_end"] == pytest.approx(height_mm, rel=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_feet_end_at_their_landmark_and_the_calf_goes_on(seed):
    feet = simulate_feet(np.random.default_rng(seed), 4.0)
    filled_mm = 4.0 * np.flatnonzero(feet.labels.any((1, 2)))
    assert 0 < feet.levels_mm["foot_end"] == filled_mm[0] - 2
    assert 55 < feet.levels_mm["ankle"] - feet.levels_mm["foot_end"] < 220
    assert feet.labels[-1].any()


@pytest.mark.parametrize("seed", range(3))
def test_a_knee_has_its_joint_line_at_the_landmark_and_its_calf_behind(seed):
    knees = simulate_knees(np.random.default_rng(seed))
    line = round(knees.levels_mm["knee"] / knees.voxel_mm)
    marrow = (knees.labels == Tissue.MARROW).sum((1, 2))[line - 15 : line + 16]
    assert abs(marrow.argmin() - 15) <= 2
    muscle_y, bone_y = (np.nonzero(knees.labels[line - 50] == t)[0] for t in (Tissue.MUSCLE, Tissue.MARROW))
    assert muscle_y.mean() > bone_y.mean()


def test_a_wrong_entry_turns_the_body_inside_an_unchanged_header():
    right, wrong = (simulated_scan("three_plane", actual=actual).slices[4] for actual in ("HFS", "FFS"))
    assert (right.origin_mm, right.across, right.down) == (wrong.origin_mm, wrong.across, wrong.down)
    assert np.corrcoef(right.pixels.ravel(), wrong.pixels[::-1, ::-1].ravel())[0, 1] > 0.98
