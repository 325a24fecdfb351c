"""A result as the JSON object that `locate --json` prints."""

from collections.abc import Iterable
from typing import Any

from algorithms.result import Result
from dicom_io.scan import Scan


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
    position = result.position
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
        "landmarks": {
            landmark.name: {
                "point_mm": _tenths(landmark.point_mm),
                "uncertainty_mm": round(float(landmark.uncertainty_mm), 1),
            }
            for landmark in result.anatomy.landmarks
        },
        "regions": [{"name": region.name, "z_mm": _tenths(region.z_mm)} for region in result.anatomy.regions],
        "body": result.body and {"imaged_volume_l": round(float(result.body.imaged_volume_l), 2)},
    }


def _tenths(values_mm: Iterable[float]) -> list[float]:
    return [round(float(value), 1) + 0.0 for value in values_mm]  # adding 0.0 turns -0.0 into 0.0
