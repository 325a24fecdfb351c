from dataclasses import replace

import numpy as np
import pytest

from algorithms.geometry import vector
from algorithms.positions import POSITIONS
from algorithms.result import Anatomy, Landmark
from algorithms.views.choice import nearest_slice, summary_views
from algorithms.views.orientation import Orientation
from tests.dicom_io.writing.cases import UNDETERMINED, case, scan_of


def views_of(scan, result):
    return summary_views(scan.slices, result.stack, result.anatomy, Orientation.of(result.anatomy))


@pytest.mark.parametrize("kind", ["three_plane", "prescan"])
@pytest.mark.parametrize("actual", POSITIONS[1:])
def test_the_views_show_the_patient_the_same_way_up_whatever_was_typed(kind, actual):
    for right, wrong in zip(views_of(*case(kind)), views_of(*case(kind, "HFS", actual)), strict=True):
        assert right.plane == wrong.plane
        rows = right.image.pixels.shape[0] // 2  # below, a sagittal cut may take either leg
        assert np.corrcoef(right.image.pixels[:rows].ravel(), wrong.image.pixels[:rows].ravel())[0, 1] > 0.98


def test_the_head_is_up_the_patients_left_is_at_the_right_and_the_face_at_the_left():
    coronal, sagittal = views_of(*case("prescan"))
    assert (coronal.plane, coronal.image.across, coronal.image.down) == ("coronal", (1, 0, 0), (0, 0, -1))
    assert (sagittal.plane, sagittal.image.across, sagittal.image.down) == ("sagittal", (0, 1, 0), (0, 0, -1))


def test_the_cuts_show_tissue_from_head_to_toe():
    scan, result = case("prescan")
    top, ankle = (result.anatomy.landmarks[index].point_mm[2] for index in (0, 6))
    for view in views_of(scan, result):
        z_mm = view.points_mm()[:, 0, 2]
        assert (view.image.pixels[(z_mm < top - 20) & (z_mm > ankle)] > 200).sum(1).min() >= 3


@pytest.mark.parametrize(
    ("headward", "backward", "letters"),
    [
        (1, (0, 1, 0), ["L", "P", "H"]),
        (-1, (0, 1, 0), ["R", "P", "F"]),
        (1, (1, 0, 0), ["P", "R", "H"]),
        (1, None, ["L?", "P?", "H"]),
        (None, (0, 1, 0), ["L?", "P", "H?"]),
        (None, None, ["L?", "P?", "H?"]),
        (-1, None, ["?", "?", "F"]),
        (None, (0, -1, 0), ["?", "A", "?"]),
    ],
)
def test_letters_follow_the_anatomy_and_claim_no_side_that_was_not_seen(headward, backward, letters):
    orientation = Orientation.of(Anatomy(headward, backward))
    assert [orientation.letters(axis) for axis in np.eye(3)] == letters


def test_an_oblique_direction_gets_two_letters():
    assert Orientation.of(Anatomy(1, (0, 1, 0))).letters((0.8, 0, -0.6)) == "LF"


def test_a_three_plane_localizer_shows_its_own_slices():
    assert [(view.plane, view.slice_indices) for view in views_of(*case())] == [
        ("coronal", (4,)),
        ("sagittal", (1,)),
    ]


def test_a_slice_of_noise_is_passed_over():
    scan, result = case()
    slices = list(scan.slices)
    slices[4] = replace(
        slices[4], pixels=np.random.default_rng(0).rayleigh(12, (192, 192)).astype(np.float32)
    )
    assert views_of(scan_of(slices), result)[0].slice_indices in ((3,), (5,))


def test_stations_are_joined_into_one_view():
    upper = case()[0].slices[4]
    lower = replace(upper, origin_mm=vector(np.add(upper.origin_mm, (0, 0, -400))))
    (view,) = views_of(scan_of([upper, lower]), UNDETERMINED)
    assert view.size_mm == pytest.approx((860, 460), abs=5)
    assert sorted(view.slice_indices) == [0, 1]


def test_a_landmarks_slice_holds_its_level_even_if_another_is_nearer():
    slices = case()[0].slices
    landmark = Landmark("neck", (0, 40, 30), 9.0)  # 5 mm above an axial slice, 15 mm behind a coronal one
    assert nearest_slice([slices[8], slices[5]], landmark.point_mm) == 1


def test_a_slice_that_is_shown_anyway_wins_a_near_tie_only():
    image = case()[0].slices[4]
    slices = [image, replace(image, origin_mm=vector(image.origin_mm + np.multiply(image.normal, 20)))]
    near, far = (vector(image.to_patient(90, 90) + np.multiply(image.normal, mm)) for mm in (13, 17))
    assert (nearest_slice(slices, near), nearest_slice(slices, near, preferred=[0])) == (1, 0)
    assert nearest_slice(slices, far, preferred=[0]) == 1


def test_a_contradicted_header_lends_no_letters():
    orientation = Orientation.of(Anatomy(), contradicted=True)
    assert [orientation.letters(axis) for axis in np.eye(3)] == ["?"] * 3
