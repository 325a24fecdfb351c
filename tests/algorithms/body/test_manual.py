from pathlib import Path

import pytest

from algorithms.body import standard
from algorithms.checks.possible import AGES_YEARS, BOUNDS
from algorithms.proportions import LANDMARK_DEPTHS_MM
from dicom_io.writing.json_result import body_json
from tests.algorithms.body.mannequin import MASS_KG, checked, whole_scan

DOCS = Path(__file__).parents[3] / "docs"
SAR_MODEL = (DOCS / "sar-model.md").read_text(encoding="utf-8")


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return keys_of(value[0]) if isinstance(value, list) and value else set()


def test_the_manual_names_every_key_of_the_json():
    keys = keys_of(body_json(checked(whole_scan(), weight_kg=MASS_KG)))
    assert "power_vs_standard" in keys
    assert {key for key in keys if f"`{key}`" not in SAR_MODEL} == set()


@pytest.mark.parametrize(
    "name", ["TRUNK_WIDTH_MM", "TRUNK_THICKNESS_MM", "ARM_DIAMETER_MM", "LEG_DIAMETER_MM", "LUNG_AREA_CM2"]
)
def test_the_manual_states_the_standard_body(name):
    assert f"| {str(getattr(standard, name))[1:-1]} |" in SAR_MODEL


def test_the_manual_states_the_standard_landmarks():
    assert ", ".join(f"{name} {depth}" for name, depth in list(LANDMARK_DEPTHS_MM.items())[1:-1]) in SAR_MODEL


def test_the_manual_states_the_bounds_for_each_age():
    page = (DOCS / "checks.md").read_text(encoding="utf-8")
    for row in (AGES_YEARS, *(bounds for pair in BOUNDS.values() for bounds in pair)):
        assert "| " + " | ".join(f"{value:g}" for value in row) + " |" in page
