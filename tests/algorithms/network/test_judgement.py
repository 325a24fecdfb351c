from dataclasses import replace

import numpy as np
import pytest

from algorithms.anatomy import load_models
from algorithms.network.calibration import QUESTIONS, Calibration, Coverage, Question
from algorithms.network.detector import LoneArm, weigh
from algorithms.network.evidence import BACKS, Evidence
from algorithms.network.signs import read_signs
from algorithms.network.standard_body import BINS_MM, DEPTHS_MM

Z = np.arange(72.0, -73, -16)
SHIPPED = load_models().network.calibration


def view(depth_mm, *, headward=1, upright=6.0, person=8.0, arm=-8.0, axial=False, back=0, blur_mm=25):
    """What a flawless network says of a view about one depth."""
    z = np.zeros(1) if axial else Z
    depths = depth_mm - headward * z
    belief = np.exp(-0.5 * ((BINS_MM - depths[:, None]) / blur_mm) ** 2)
    offsets = headward * (np.array(list(DEPTHS_MM.values())) - depths[:, None])
    return Evidence(
        axial=axial,
        share=1.0,
        row_mm=16.0,
        z_mm=z,
        visible=np.ones(len(z)),
        depth=belief / belief.sum(1, keepdims=True),
        offset_mm=offsets,
        spread_mm=np.full(offsets.shape, 8.0),
        centre_mm=np.column_stack([0 * z, 0 * z, z]),
        across=np.array([1.0, 0, 0]),
        area_mm2=12_000.0,
        field_mm=300.0,
        person=np.full(2, person),
        arm=np.full(2, arm),
        upright=np.full(2, headward * upright),
        back=np.tile(np.roll([0.0, -9, -9, -9], back), (2, 1)),
    )


def judged(views, calibration=SHIPPED):
    return weigh(views, calibration, vouched=False)


@pytest.mark.parametrize(("ratio", "said"), [(1.1, [None, None]), (1.9, [1, None]), (2.1, [1, -1])])
def test_an_alarm_needs_twice_the_strongest_wrong_vote_and_a_confirmation_less(ratio, said):
    vote = SHIPPED.entry.vote(read_signs([view(200)]).entry)
    calibration = replace(SHIPPED, entry=Question(SHIPPED.entry.weights, vote / ratio))
    assert [judged([view(200, headward=sign)], calibration).headward for sign in (1, -1)] == said


@pytest.mark.parametrize("misleading", list(Coverage))
def test_a_scan_is_held_to_the_wrong_votes_of_its_own_kind_and_of_wide_scans(misleading):
    wide = [view(400), view(400, axial=True)]
    scans = {
        Coverage.WIDE: wide,
        Coverage.CLOSE_UP: [replace(each, field_mm=200.0) for each in wide],
        Coverage.ONE_PLANE: [view(400)] * 2,
        Coverage.ONE_PLANE_CLOSE_UP: [replace(view(400), field_mm=200.0)] * 2,
    }
    wrong = {misleading: 1000.0}
    entry = Question(SHIPPED.entry.weights, wrong.get(Coverage.WIDE, 0.0), wrong)
    for coverage, views in scans.items():
        told = judged(views, replace(SHIPPED, entry=entry)).headward
        assert told == (None if misleading in (coverage, Coverage.WIDE) else 1)


def test_the_signs_favour_no_direction_by_themselves():
    up, down = (read_signs([view(400, headward=sign, back=1 - sign)]) for sign in (1, -1))
    assert up.entry == pytest.approx(-down.entry, abs=0.05)
    assert up.posture[0, 2] == pytest.approx(down.posture[2, 0], abs=0.05)


def test_mirror_images_that_disagree_weaken_a_vote():
    steady, torn = view(400, upright=3), replace(view(400), upright=np.array([8.0, -2.0]))
    assert SHIPPED.entry.vote(read_signs([torn]).entry) < SHIPPED.entry.vote(read_signs([steady]).entry)


def test_both_directions_are_told_where_the_part_is_not():
    found = judged([view(depth, upright=9, person=12) for depth in (300, 840, 1400)] * 3)
    assert (found.headward, found.not_backward, found.placings) == (1, BACKS[1:], ())


@pytest.mark.parametrize("depth", [60, 1760])
def test_the_ends_of_the_body_are_placed_as_surely_as_its_middle(depth):
    end, middle = (read_signs([view(each)]).part for each in (depth, 900))
    assert end == pytest.approx(middle, rel=0.02)


def test_a_stray_belief_in_the_trunk_does_not_let_feet_contradict_by_a_quarter_turn():
    feet = view(1750, back=1)
    torn = replace(feet, depth=0.7 * feet.depth + 0.3 * view(400).depth)
    found = judged([torn] * 3 + [feet] * 3)
    assert (found.headward, found.not_backward) == (1, ())


def test_a_sure_part_with_an_unsure_level_gives_no_landmark():
    views, doubting = [view(220)] * 3, replace(SHIPPED, level=Question(SHIPPED.level.weights, 1000.0))
    [sure], [unsure] = (judged(views, calibration).placings for calibration in (SHIPPED, doubting))
    assert "neck" in [landmark.name for landmark in sure.landmarks]
    assert unsure.landmarks == ()


def test_one_unfamiliar_view_raises_no_alarm_however_sure_it_is():
    turned = {"headward": -1, "upright": 12, "back": 2}
    known, strange = (judged([view(400, person=12, blur_mm=blur, **turned)]) for blur in (25, 3000))
    assert (known.headward, BACKS[0] in known.not_backward) == (-1, True)
    assert (strange.headward, BACKS[0] in strange.not_backward) == (None, False)


def test_an_arm_gives_no_direction_and_a_thing_gives_nothing():
    assert isinstance(judged([view(1280, person=-8, arm=8, axial=axial) for axial in (False, True)]), LoneArm)
    assert judged([view(100, person=-8)] * 3) is None


@pytest.mark.parametrize(
    ("depth", "back", "left"), [(400, 1, [1]), (100, 1, [0, 1, 2, 3]), (1300, 3, [0, 1, 2, 3]), (100, 2, [2])]
)
def test_only_the_trunk_contradicts_by_a_quarter_turn(depth, back, left):
    ruled_out = judged([view(depth, back=back)] * 3).not_backward
    assert [index for index, direction in enumerate(BACKS) if direction not in ruled_out] == left


def test_a_calibration_is_stored_whole():
    assert Calibration.from_json(SHIPPED.to_json()) == SHIPPED
    assert all(len(getattr(SHIPPED, name).weights) > 1 for name in QUESTIONS)
