import pytest

from algorithms.network.standard_body import DEPTHS_MM
from algorithms.regions import regions_from
from algorithms.result import REGIONS

LEVELS = {name: -depth for name, depth in DEPTHS_MM.items()}


def spans(*args):
    return {region.name: region.z_mm for region in regions_from(*args)}


def test_a_whole_body_has_every_region_from_head_to_toe():
    found = spans(LEVELS, 1, 1, [(-2000, 100)])
    assert tuple(found) == REGIONS
    assert found["neck"] == (-275, -180)
    assert found["pelvis"] == (-920, -690)


def test_regions_turn_with_the_body():
    assert spans(DEPTHS_MM, -1, 1, [(-100, 2000)])["pelvis"] == (690, 920)


def test_a_childs_distances_are_scaled():
    half = {name: z / 2 for name, z in LEVELS.items()}
    assert spans(half, 1, 0.5, [(-2000, 100)])["pelvis"] == pytest.approx((-460, -345))


def test_only_what_is_in_view_is_reported():
    assert spans(LEVELS, 1, 1, [(-600, -400)]) == {"chest": (-490, -400), "abdomen": (-600, -490)}


def test_a_sliver_at_the_end_is_not_named():
    assert list(spans(LEVELS, 1, 1, [(-600, -485)])) == ["abdomen"]


def test_regions_between_two_stations_are_not_in_view():
    assert list(spans(LEVELS, 1, 1, [(-1200, -1000), (-150, 0)])) == ["head", "thigh"]
