import math

import pytest

from algorithms.body.standard import StandardBody
from benchmarks.body_shapes import (
    cylinder_ratios,
    modelled,
    scan_of,
    standard_anatomy,
    standard_body_ratios,
    standard_shape,
)
from tests.algorithms.body.mannequin import MASS_KG, measured, whole_scan


@pytest.mark.parametrize(("weight_kg", "size_m"), [(70, 1.76), (25, 1.25)])
def test_the_standard_body_absorbs_its_own_power(weight_kg, size_m):
    ratios = standard_body_ratios(weight_kg, size_m)
    assert len(ratios) >= 1000 * size_m / 25
    assert ratios == pytest.approx([1] * len(ratios), abs=0.03)


def test_a_cylinder_has_its_analytic_ratio():
    measured_ratios, analytic = zip(*cylinder_ratios(), strict=True)
    assert measured_ratios == pytest.approx(analytic, rel=0.01)


def test_the_standard_thighs_have_the_moment_of_two_cones():
    body = StandardBody(80, 1.76)
    top, bottom = 85 * body.area_ratio**0.5, 58.5 * body.area_ratio**0.5  # radii, 250 mm apart
    expected = math.pi * 250 * (top**5 - bottom**5) / (top - bottom) / 5
    assert body.moment_in_coil_mm5(1155, 250) == pytest.approx(expected, rel=0.003)


def test_the_sentence_names_where_a_weight_only_model_errs_each_way():
    body = StandardBody(70, 1.76)
    usual = standard_shape(body)

    def pear(x, y, z):
        widening = 1.08 if z.mean() < -50 else 0.93
        return usual(x / widening, y / widening, z)

    table = modelled(
        scan_of(pear, 1840, field_mm=600), standard_anatomy(body), 200, weight_kg=70, height_m=1.76
    ).body.sar
    cautious, bold = table.comparison.split(", and not cautious enough")
    assert (
        "too cautious at the head, neck, chest, abdomen and pelvis (this patient absorbs down to 0.7"
        in cautious
    )
    assert "thigh, lower leg and foot (this patient absorbs up to 1.3" in bold


def test_without_a_size_the_standard_body_has_the_usual_one():
    table = measured(whole_scan(), weight_kg=MASS_KG).sar
    assert (table.standard_weight_kg, table.standard_size_m) == (MASS_KG, pytest.approx(1.65, abs=0.05))


@pytest.mark.parametrize(("weight_kg", "cause"), [(None, "no weight"), (2.2 * MASS_KG, "do not bear out")])
def test_no_ratio_without_a_plausible_weight(weight_kg, cause):
    table = measured(whole_scan(), weight_kg=weight_kg).sar
    assert {position.power_vs_standard for position in table.positions} == {table.comparison} == {None}
    assert cause in table.reason
