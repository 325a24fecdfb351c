import numpy as np
import pytest

from algorithms.imaging.components import principal_axes
from algorithms.imaging.tissue import histogram, tissue_threshold
from algorithms.paper.scale import expected_scale
from algorithms.paper.sections import body_centre_mm, hull, measure
from algorithms.result import Declared

Y, X = np.indices((64, 64)) * 5.0


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


def measured(*images):
    return measure(np.array(images, np.float32) * 100, 10.0, (5.0, 5.0))


def test_hull_holds_enclosed_air():
    assert (hull((disc(160, 160, 100) & ~disc(160, 160, 60))[None]) == disc(160, 160, 100)).all()


def test_hull_is_grown_slice_by_slice():
    ring = disc(160, 160, 100) & ~disc(160, 160, 60)
    closed, opened = hull(np.array([ring, ring & (np.abs(Y - 160) > 8)]))
    assert closed[32, 32] and not opened[32, 32]


@pytest.mark.parametrize("turns", range(4))
def test_lung_cut_by_the_field_of_view_stays_inside(turns):
    body, lung = np.rot90([disc(40, 160, 130), disc(20, 160, 60)], turns, (1, 2))
    assert (hull((body & ~lung)[None]) == body).all()


def test_noise_on_the_edge_builds_no_wall():
    specks = np.zeros((1, 64, 64), bool)
    specks[0, 0, [3, 60]] = True
    assert hull(specks).sum() == 2


def test_two_alike_are_paired_and_one_or_two_unlike_are_not():
    legs = disc(90, 160, 50) | disc(230, 160, 48)
    sections = measured(legs, disc(160, 160, 90), disc(120, 160, 90) | disc(270, 160, 40))
    assert sections.paired.tolist() == [True, False, False]
    assert sections.second_mm2 == pytest.approx([np.pi * 48**2, 0, np.pi * 40**2], rel=0.05)


def test_main_part_leaves_the_arm_out():
    sections = measured(disc(120, 150, 90) | disc(270, 160, 40))
    assert sections.main_mm2[0] == pytest.approx(np.pi * 90**2, rel=0.02)
    assert sections.main_centre_mm[0] == pytest.approx([120, 150], abs=0.5)


def test_axes_of_an_ellipse():
    sections = measured(np.hypot((X - 160) / 60, (Y - 160) / 120) < 1)
    length, width, angle = np.ravel(principal_axes(sections.covariance_mm2))
    assert (length, width, abs(angle)) == pytest.approx((240, 120, np.pi / 2), rel=0.02)


def test_body_centre_is_that_of_all_slices():
    assert body_centre_mm(measured(disc(100, 160, 50), disc(200, 160, 50))) == pytest.approx([150, 160])


@pytest.mark.parametrize("gain", [1e-3, 1.0, 3e4])
def test_threshold_lies_between_noise_and_suppressed_fat_at_any_gain(gain):
    image = 0.25 * disc(160, 160, 120) + 0.55 * disc(160, 160, 95)
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 20, 64, 64))
    assert 0.07 < tissue_threshold(histogram(gain * np.hypot(image + noise[0], noise[1]))) / gain < 0.2


@pytest.mark.parametrize(
    ("declared", "size"),
    [
        (Declared(), 1.0),
        (Declared(weight_kg=140), 1.0),
        (Declared(weight_kg=0), 1.0),
        (Declared(age_years=6), 0.70),
        (Declared(weight_kg=10), 0.55),
        (Declared(age_years=0, weight_kg=80), 1.0),
        (Declared(age_years=50, weight_kg=1), 1.0),
    ],
)
def test_scale_from_age_or_weight(declared, size):
    assert expected_scale(declared).body == pytest.approx(size, abs=0.01)
