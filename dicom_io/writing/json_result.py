"""A result as the JSON object that `locate --json` prints."""

from collections.abc import Iterable
from typing import Any

from algorithms.result import Result
from dicom_io.scan import Origin
from dicom_io.writing.body_json import body_json
from dicom_io.writing.wording import statement_of

_POSITION_KEYS = ("declared", "entry", "posture", "mismatch", "reason")


def result_json(origin: Origin, result: Result) -> dict[str, Any]:
    """The same keys for every result, also that of a scan that was refused."""
    return {
        **_fields(origin),
        "status": result.status,
        "reason": result.reason,
        "position": {key: getattr(result.position, key) for key in _POSITION_KEYS},
        "checks": {name: verdict.value for name, verdict in result.verdicts.items()},
        "check_reasons": {name: check.reason for name, check in vars(result.checks).items()},
        "verdict": None if result.status == "refused" else _fields(statement_of(result)),
        "landmarks": {
            landmark.name: {
                "point_mm": _tenths(landmark.point_mm),
                "uncertainty_mm": round(float(landmark.uncertainty_mm), 1),
            }
            for landmark in result.anatomy.landmarks
        },
        "regions": [{"name": region.name, "z_mm": _tenths(region.z_mm)} for region in result.anatomy.regions],
        "criteria": result.anatomy.criteria and _fields(result.anatomy.criteria),
        "body": body_json(result),
        "no_body_reason": result.no_body_reason,
    }


def _fields(record: object) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in vars(record).items()}


def _tenths(values_mm: Iterable[float]) -> list[float]:
    return [round(float(value), 1) + 0.0 for value in values_mm]  # adding 0.0 turns -0.0 into 0.0
