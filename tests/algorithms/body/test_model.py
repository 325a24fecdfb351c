import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from algorithms.body.model import measure_body
from algorithms.result import Anatomy, Declared, Landmark, Region
from benchmarks.body_shapes import scan_of
from tests.algorithms.body.mannequin import (
    HEAD_L,
    LUNGS_L,
    MASS_KG,
    VOLUME_L,
    anatomy_of,
    cropped,
    mannequin,
    measured,
    whole_scan,
)


def test_a_whole_body_gives_every_figure():
    body = measured(whole_scan())
    assert body.imaged_volume_l == pytest.approx(VOLUME_L, rel=0.01)
    assert body.lung_volume_l == pytest.approx(LUNGS_L, rel=0.05)
    assert body.mass_kg.value == pytest.approx(MASS_KG, rel=0.01)
    assert body.height_m.value == pytest.approx(1.6, abs=0.004)
    assert body.neck_circumference_mm == pytest.approx(2 * math.pi * 55, rel=0.015)
    assert body.regions[0].volume_l == pytest.approx(HEAD_L, rel=0.015)
    assert sum(region.mass_kg for region in body.regions) == pytest.approx(body.imaged_mass_kg)
    assert all(region.complete for region in body.regions)
    assert (body.head_to_toe, body.cut_by_field_of_view, body.cautions) == (True, False, ())
    assert sorted(outline.tissue for outline in body.outlines_at(402)) == ["body"] * 3 + ["lung"] * 2
    assert body.outlines_at(2000) == ()


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("headward", [1, -1])
def test_the_figures_are_the_same_in_all_eight_positions(quarter_turns, headward):
    stack, anatomy = whole_scan(), anatomy_of(whole_scan())
    turned = replace(stack, voxels=np.rot90(stack.voxels[::headward], quarter_turns, (1, 2)))
    landmarks = [Landmark(m.name, (0, 0, headward * m.point_mm[2]), 10) for m in anatomy.landmarks]
    regions = [Region(r.name, tuple(headward * z for z in r.z_mm[::headward])) for r in anatomy.regions]
    body = measure_body(turned, Anatomy(headward, None, tuple(landmarks), tuple(regions)), Declared(), 600)

    def figures(b):
        return b.mass_kg.value, b.height_m.value, b.neck_circumference_mm, b.lung_volume_l, b.sar.head_mass_kg

    assert figures(body) == pytest.approx(figures(measured(stack)), rel=0.003)


def moved(anatomy, name, by_mm):
    def move(mark):
        return replace(mark, point_mm=(0, 0, mark.point_mm[2] + by_mm)) if mark.name == name else mark

    return replace(anatomy, landmarks=tuple(map(move, anatomy.landmarks)))


def test_the_height_comes_from_the_skin_and_not_from_the_landmarks():
    anatomy = moved(moved(anatomy_of(whole_scan()), "head_top", -25), "foot_end", 20)
    assert measure_body(whole_scan(), anatomy, Declared(), 600).height_m.value == pytest.approx(
        1.6, abs=0.004
    )


def test_pointed_toes_add_nothing_to_the_height():
    anatomy = moved(anatomy_of(whole_scan()), "ankle", 100)
    height = measure_body(whole_scan(), anatomy, Declared(), 600).height_m
    assert height.value == pytest.approx(1.425 / 0.952, abs=0.004)


@pytest.mark.parametrize(
    ("weight", "verdict"),
    [(1, "confirmed"), (0.7, "contradicted"), (2.2, "contradicted"), (1.11, "unchecked"), (0, "not_typed")],
)
def test_a_typed_weight_against_a_whole_body(weight, verdict):
    body = measured(whole_scan(), weight_kg=weight * MASS_KG)
    assert body.weight_check.verdict == verdict
    assert (body.weight_check.reason in body.cautions) == (verdict == "contradicted")
    assert (body.sar.patient_mass_kg, body.sar.patient_mass_source) == (body.mass_kg.value, "images")


@pytest.mark.parametrize(
    ("size", "verdict"),
    [(1.61, "confirmed"), (1.4, "contradicted"), (160, "contradicted"), (math.nan, "not_typed")],
)
def test_a_typed_size_against_a_whole_body(size, verdict):
    assert measured(whole_scan(), height_m=size).size_check.verdict == verdict


def test_a_partial_scan_confirms_nothing_and_gives_no_whole():
    body = measured(cropped(whole_scan(), z=(-200, 900)), weight_kg=MASS_KG, height_m=1.6)
    assert (body.head_to_toe, body.height_m, body.mass_kg) == (False, None, None)
    assert (body.weight_check.verdict, body.size_check.verdict) == ("unchecked", "unchecked")
    assert body.sar.patient_mass_source == "typed"
    assert [region.name for region in body.regions if not region.complete] == ["thigh"]
    assert "imaged part only" in body.cautions[0]


def test_a_partial_scan_contradicts_what_it_already_exceeds_and_that_weight_is_not_used():
    body = measured(cropped(whole_scan(), z=(-200, 900)), weight_kg=25, height_m=0.8)
    assert (body.weight_check.verdict, body.size_check.verdict) == ("contradicted", "contradicted")
    assert body.sar.patient_mass_kg is None
    assert {(p.exposed_ratio, p.normal.binding) for p in body.sar.positions} == {(None, None)}


def test_a_landmark_at_the_end_of_a_scan_that_cuts_the_head_gives_no_height():
    stack = cropped(whole_scan(), z=(-900, 790))
    body = measure_body(stack, moved(anatomy_of(whole_scan()), "head_top", -20), Declared(), 600)
    assert (body.height_m, body.sar.head_mass_kg, body.regions[0].complete) == (None, None, False)


def test_cut_arms_are_reported_widen_the_interval_and_confirm_no_weight():
    body = measured(cropped(whole_scan(), x=(-207, 207)), weight_kg=MASS_KG)
    assert body.cut_by_field_of_view
    assert body.profile.z_mm[body.profile.cut][[0, -1]] == pytest.approx([5, 495])
    assert body.imaged_mass_kg < body.mass_kg.value < MASS_KG < body.mass_kg.high
    assert body.weight_check.verdict == "unchecked"
    assert "cuts 500 mm" in body.cautions[0]


def test_a_cut_trunk_gives_no_whole_mass_and_no_limits_there():
    body = measured(cropped(whole_scan(), y=(-300, 65)), weight_kg=MASS_KG)
    assert body.mass_kg is None
    assert all(position.centre_z_mm < 0 for position in body.sar.positions)
    assert "left out" in body.sar.reason


def test_raised_arms_are_no_part_of_height_head_or_neck():
    body = measured(scan_of(partial(mannequin, arms=(500, 1000)), 1700), weight_kg=MASS_KG)
    assert body.height_m.value == pytest.approx(1.6, abs=0.004)
    assert body.sar.head_mass_kg == pytest.approx(1.03 * HEAD_L, rel=0.015)
    assert body.neck_circumference_mm == pytest.approx(2 * math.pi * 55, rel=0.015)
    assert body.weight_check.verdict == "unchecked"
    assert body.cautions == ("The arms go on beyond the end of the scan.",)


@pytest.mark.parametrize("length_mm", [0, -1, math.inf, math.nan])
def test_an_impossible_coil_is_refused(length_mm):
    with pytest.raises(ValueError, match="coil"):
        measured(whole_scan(), length_mm)
