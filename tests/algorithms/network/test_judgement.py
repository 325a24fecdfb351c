import numpy as np
import pytest

from algorithms.network.detector import NO_FIT, NO_PERSON, weigh
from algorithms.network.evidence import Evidence
from algorithms.network.standard_body import BINS_MM, DEPTHS_MM

Z = np.arange(72.0, -73, -16)
X, Y = np.eye(3)[:2]


def view(depth_mm, *, across=X, headward=1, upright=3.0, person=6.0, axial=False, back=0):
    """What a flawless network says of a view about one depth."""
    z = np.zeros(1) if axial else Z
    depths = depth_mm - headward * z
    belief = np.exp(-0.5 * ((BINS_MM - depths[:, None]) / 25) ** 2)
    offsets = headward * (np.array(list(DEPTHS_MM.values())) - depths[:, None])
    return Evidence(
        axial=axial,
        z_mm=z,
        visible=np.ones(len(z)),
        depth=belief / belief.sum(1, keepdims=True),
        offset_mm=offsets,
        spread_mm=np.full(offsets.shape, 8.0),
        centre_mm=np.column_stack([0 * z, 0 * z, z]),
        across=across,
        area_mm2=12_000.0,
        person=person,
        upright=np.full(2, headward * upright),
        back=np.roll([0.997, 0.001, 0.001, 0.001], back),
    )


def headward(views):
    first, *others = weigh(views, vouched=False).placings
    return None if others else first.fit.headward


def test_evidence_that_confirms_the_header_is_too_little_to_contradict_it():
    assert [headward([view(200, headward=sign, upright=1.5)]) for sign in (1, -1)] == [1, None]


def test_an_abdomen_needs_two_planes_where_a_head_does_with_one():
    assert headward([view(100, headward=-1)] * 3) == -1
    assert headward([view(620, headward=-1)] * 3) is None
    assert headward([view(620, headward=-1, across=axis) for axis in (X, Y, Y)]) == -1


def test_views_that_disagree_on_the_part_give_nothing():
    assert weigh([view(depth) for depth in (100, 620, 1300)], vouched=False).reason == NO_FIT


def test_a_lone_view_must_be_surer_of_a_person_than_many():
    reasons = [weigh([view(100, person=3)] * count, vouched=False).reason for count in (1, 9)]
    assert reasons == [NO_PERSON, None]


def test_small_axial_slices_alone_must_agree_almost_wholly():
    views = [view(200, axial=True)] * 4 + [view(1280, axial=True)]
    assert weigh(views, vouched=False).reason == NO_FIT


@pytest.mark.parametrize(
    ("depth", "back", "said"), [(400, 1, (1, 0, 0)), (100, 1, None), (1300, 3, None), (100, 2, (0, -1, 0))]
)
def test_only_the_trunk_contradicts_by_a_quarter_turn(depth, back, said):
    assert weigh([view(depth, back=back)] * 3, vouched=False).backward == said


def test_the_hip_needs_several_views():
    found = [weigh([view(840)] * count, vouched=False).placings[0].landmarks for count in (1, 3)]
    assert [[mark.name for mark in marks] for marks in found] == [[], ["hip"]]
