import pytest

from algorithms.result import Declared
from dicom_io.reading.declared import read_declared
from tests.dicom_io.reading.test_suppression import as_read, dataset


def region(value, scheme, meaning):
    return [dataset(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"PatientWeight": 3500, "PatientSize": 5.9}, Declared(weight_kg=3500, height_m=5.9)),
        ({"PatientWeight": -1, "PatientSize": 175}, Declared(height_m=1.75)),
        ({"BodyPartExamined": "KNEE"}, Declared(body_part="KNEE")),
        ({"AnatomicalOrientationType": "QUADRUPED"}, Declared(quadruped=True)),
        ({"AnatomicalOrientationType": "BIPED", "AnatomicRegionSequence": []}, Declared()),
    ],
)
def test_typed_values_are_kept_for_the_checks(values, expected):
    assert read_declared(as_read(**values)) == expected


@pytest.mark.parametrize(
    ("age", "born", "years"),
    [
        ("030Y", "19800101", 30),
        ("001Y", "20180201", 1),
        ("004D", "19800101", None),
        ("045Y", "20190101", None),
        ("000D", "20200101", None),
        ("000Y", "20190101", pytest.approx(1, abs=0.01)),
    ],
)
def test_an_age_that_an_anonymiser_left_is_no_age(age, born, years):
    header = as_read(PatientAge=age, PatientBirthDate=born, StudyDate="20200101")
    assert read_declared(header).age_years == years


@pytest.mark.parametrize(
    "code", [("72696002", "SCT", "Knie"), ("T-D9200", "SRT", "Genou"), ("K1", "99LOCAL", "Knee")]
)
def test_a_coded_region_is_read_by_its_code_before_its_meaning(code):
    classic = as_read(AnatomicRegionSequence=region(*code))
    anatomy = dataset(FrameAnatomySequence=[dataset(AnatomicRegionSequence=region(*code))])
    enhanced = as_read(SharedFunctionalGroupsSequence=[anatomy], BodyPartExamined="EXTREMITY")
    assert read_declared(classic) == Declared(body_part="KNEE", anatomic_region="KNEE")
    assert read_declared(enhanced) == Declared(body_part="EXTREMITY", anatomic_region="KNEE")
