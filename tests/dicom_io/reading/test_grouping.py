import random
from dataclasses import replace

import pytest

from dicom_io.reading import ImageHeader, group_scans, read_object

IMAGE = ImageHeader(
    kind="mr_image",
    patient_key="p",
    study_instance_uid="1",
    frame_of_reference_uid="2",
    patient_position="HFS",
    planes=("axial",),
    z_range_mm=(-200, 200),
    pixel_mm=1.5,
)


def series(number, second=None, plane="axial", z=(-200, 200), **changes):
    moment = None if second is None else f"2026-01-01T10:{second // 60:02}:{second % 60:02}"
    known = {"series_instance_uid": f"3.{number}", "series_number": number, "acquired_at": moment}
    return replace(IMAGE, planes=(plane,), z_range_mm=z, **known | changes)


CASES = {
    "three planes in three series": (
        [series(1, 0), series(2, 8, "coronal"), series(3, 16, "sagittal")],
        [[0, 1, 2]],
    ),
    "stations": ([series(n + 1, 40 * n, z=(-350 * n - 400, -350 * n)) for n in range(5)], [[0, 1, 2, 3, 4]]),
    "Dixon stations": (
        [
            series(2 * n + k, 30 * n, z=(350 * n, 350 * n + 400), series_description=name)
            for n in range(2)
            for k, name in enumerate(("dixon_W", "dixon_F"))
        ],
        [[0, 1, 2, 3]],
    ),
    "a volume composed from stations": (
        [
            series(1, 0, z=(0, 400)),
            series(2, 30, z=(350, 750)),
            series(3, 0, z=(0, 750), image_type="COMPOSED"),
        ],
        [[0, 1], [2]],
    ),
    "a repeat": ([series(1, 0), series(2, 20, z=(-150, 250), series_description="again")], [[0], [1]]),
    "a thin repeat, shifted": ([series(1, 0, z=(0, 20)), series(2, 20, z=(30, 50))], [[0], [1]]),
    "two planes, repeated": (
        [series(1, 0), series(2, 5, "coronal"), series(3, 40), series(4, 45, "coronal")],
        [[0, 1], [2, 3]],
    ),
    "another plane, much later": ([series(1, 0), series(2, 300, "coronal")], [[0], [1]]),
    "no times, planes in a row": ([series(1), series(2, plane="coronal")], [[0, 1]]),
    "no times, a repeat": ([series(1), series(2)], [[0], [1]]),
    "no times, two echoes": ([series(1, echo_time_ms=2.3), series(2, echo_time_ms=4.6)], [[0, 1]]),
    "a frame of reference alone": ([series(1), series(7, plane="coronal")], [[0], [1]]),
    "no frame of reference": (
        [series(1, 0, frame_of_reference_uid=""), series(2, 5, "coronal", frame_of_reference_uid="")],
        [[0], [1]],
    ),
    "interleaved series": ([series(1, 0), series(2, 200), series(1, 1), series(2, 201)], [[0, 2], [1, 3]]),
    "one series, however slow": ([series(1, 0), series(1, 900)], [[0, 1]]),
    "raw data among images": ([series(1, 0), series(1, 0, kind="other", problem="raw")], [[0]]),
    "a truncated image": ([series(1, 0), series(1, frame_of_reference_uid="", problem="cut")], [[0, 1]]),
    "images cut before their series": ([replace(IMAGE, problem="cut")] * 2, [[0], [1]]),
    "only truncated images": ([series(1, problem="cut"), series(1, problem="cut")], [[0, 1]]),
}


@pytest.mark.parametrize("case", CASES)
def test_grouping_in_any_order(case):
    objects, expected = CASES[case]
    for seed in range(5):
        order = random.Random(seed).sample(range(len(objects)), len(objects))
        groups = group_scans([objects[index] for index in order])
        assert sorted(sorted(order[index] for index in group) for group in groups) == expected


@pytest.mark.parametrize(
    "field", ["patient_key", "study_instance_uid", "frame_of_reference_uid", "patient_position"]
)
@pytest.mark.parametrize("number", [1, 2])
def test_what_never_merges(field, number):
    assert group_scans([series(1, 0), series(number, 5, "coronal", **{field: "other"})]) == [[0], [1]]


def test_two_issuers_are_two_patients_and_one_that_is_added_is_not():
    assert group_scans([series(1, 0), series(1, 0, issuer_key="a")]) == [[0, 1]]
    assert group_scans([series(1, 0, issuer_key="b"), series(1, 0, issuer_key="a")]) == [[0], [1]]


def test_a_repeat_with_the_same_series_number_stays_apart():
    images = [
        series(1, 60 * k, series_instance_uid=f"3.{k}", sop_instance_uid=n) for k in (0, 1) for n in "ab"
    ]
    assert group_scans(images) == [[0, 1], [2, 3]]


def test_real_series_are_one_scan_each(shared):
    paths = sorted((shared / "localizers").glob("*/*"))
    groups = group_scans([read_object(path).header for path in paths])
    assert [len({paths[index].parent for index in group}) for group in groups] == [1] * 14
