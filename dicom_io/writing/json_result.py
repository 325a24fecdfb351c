"""A result as the JSON object that `locate --json` prints."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from algorithms.result import Result
from dicom_io.scan import Scan
from dicom_io.writing.body_json import body_json
from dicom_io.writing.wording import statement_of


def result_json(scan: Scan, result: Result) -> dict[str, Any]:
    return _json(result, scan.study_instance_uid, scan.series_instance_uids, scan.frame_of_reference_uid)


def refusal_json(
    reason: str,
    *,
    study_instance_uid: str | None = None,
    series_instance_uids: Iterable[str] = (),
    frame_of_reference_uid: str | None = None,
) -> dict[str, Any]:
    """The same keys for a scan that could not be read, with whichever UIDs are known."""
    return _json(Result("refused", reason), study_instance_uid, series_instance_uids, frame_of_reference_uid)


def _json(result: Result, study: str | None, series: Iterable[str], frame: str | None) -> dict[str, Any]:
    position, statement, criteria = result.position, statement_of(result), result.anatomy.criteria
    return {
        "study_instance_uid": study,
        "series_instance_uids": list(series),
        "frame_of_reference_uid": frame,
        "status": result.status,
        "reason": result.reason,
        "position": {
            "declared": position.declared,
            "entry": position.entry,
            "posture": position.posture,
            "mismatch": position.mismatch,
            "reason": position.reason,
        },
        "checks": {name: verdict.value for name, verdict in result.verdicts.items()},
        "check_reasons": {name: check.reason for name, check in vars(result.checks).items()},
        "verdict": None
        if result.status == "refused"
        else {**asdict(statement), "also": list(statement.also)},
        "landmarks": {
            landmark.name: {
                "point_mm": _tenths(landmark.point_mm),
                "uncertainty_mm": round(float(landmark.uncertainty_mm), 1),
            }
            for landmark in result.anatomy.landmarks
        },
        "regions": [{"name": region.name, "z_mm": _tenths(region.z_mm)} for region in result.anatomy.regions],
        "criteria": criteria and {"evidence": list(criteria.evidence), "special_case": criteria.special_case},
        "body": body_json(result),
        "no_body_reason": result.no_body_reason,
    }


def _tenths(values_mm: Iterable[float]) -> list[float]:
    return [round(float(value), 1) + 0.0 for value in values_mm]  # adding 0.0 turns -0.0 into 0.0
