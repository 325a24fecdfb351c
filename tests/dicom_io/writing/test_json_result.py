import json
from dataclasses import replace

import numpy as np
import pytest

from algorithms.body.result import ADVICE
from algorithms.result import Anatomy, Landmark, Position, Region, Result
from dicom_io.writing import answer_digest, refusal_json, result_json
from tests.dicom_io.writing.cases import case, scan_of, with_body, write


def test_the_fixed_names_and_values():
    neck = Landmark("neck", (np.float32(3.1), 12.04, -410.5), 14.0)
    anatomy = Anatomy(-1, (0, 1, 0), (neck,), (Region("neck", (-440.5, -346.0)),))
    found = result_json(
        scan_of([]), Result("located", None, Position("HFS", "feet_first", "supine"), anatomy)
    )
    assert found.pop("verdict")["headline"] == "CHECK POSITION"
    assert json.loads(json.dumps(found)) == {
        "study_instance_uid": "1.2.3",
        "series_instance_uids": ["1.2.4"],
        "frame_of_reference_uid": "1.2.5",
        "status": "located",
        "reason": None,
        "position": {
            "declared": "HFS",
            "entry": "feet_first",
            "posture": "supine",
            "mismatch": True,
            "reason": None,
        },
        "landmarks": {"neck": {"point_mm": [3.1, 12.0, -410.5], "uncertainty_mm": 14.0}},
        "regions": [{"name": "neck", "z_mm": [-440.5, -346.0]}],
        "body": None,
    }


def test_a_refusal_has_the_same_keys():
    refusal = refusal_json("a.dcm is truncated.", series_instance_uids=["1.2.4"])
    assert refusal.keys() == result_json(*case()).keys()
    assert (refusal["status"], refusal["reason"]) == ("refused", "a.dcm is truncated.")
    assert (refusal["landmarks"], refusal["regions"], refusal["position"]["mismatch"]) == ({}, [], None)


def test_the_body_figures_and_the_sar_table_are_strict_json():
    scan, result = with_body()
    body = json.loads(json.dumps(result_json(scan, result), allow_nan=False))["body"]
    assert body["imaged_volume_l"] == pytest.approx(result.body.imaged_volume_l, abs=1e-3)
    assert body["advice"] == body["sar"]["advice"] == ADVICE
    assert len(body["profile"]["area_cm2"]) == len(result.body.profile.z_mm)
    assert body["sar"]["positions"][0]["normal"]["whole_body_w_per_kg"] == 2
    assert "masks" not in body


def test_the_file_holds_what_locate_prints(tmp_path):
    scan, result = case()
    assert json.loads(write(scan, result, tmp_path).json.read_text()) == result_json(scan, result)


def test_a_resend_has_the_same_digest_whatever_its_first_image_and_character_set():
    scan, result = case()
    first = scan_of(
        scan.slices, PatientName="Essai^Numéro", SpecificCharacterSet="ISO_IR 100", InstanceNumber=1
    )
    again = scan_of(
        scan.slices, PatientName="Essai^Numéro", SpecificCharacterSet="ISO_IR 192", InstanceNumber=9
    )
    assert answer_digest(first, result) == answer_digest(again, result)


@pytest.mark.parametrize(
    "correction",
    [
        {"PatientName": "Test^Other"},
        {"PatientID": "ID2"},
        {"IssuerOfPatientID": "WARD"},
        {"PatientBirthDate": "19800101"},
        {"PatientSex": "F"},
        {"AccessionNumber": "A2"},
        {"PatientWeight": 80},
    ],
)
def test_corrected_demographics_change_the_digest(correction):
    scan, result = case()
    assert answer_digest(scan_of(scan.slices, **correction), result) != answer_digest(scan, result)


def test_a_changed_answer_changes_the_digest():
    scan, result = case()
    fewer = replace(result, anatomy=replace(result.anatomy, landmarks=result.anatomy.landmarks[1:]))
    assert answer_digest(scan, fewer) != answer_digest(scan, result)
