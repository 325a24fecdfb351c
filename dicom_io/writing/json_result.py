"""A result as the JSON object that `locate --json` prints."""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from algorithms.body.result import ADVICE, Body
from algorithms.result import Result
from dicom_io.scan import Scan
from dicom_io.writing.wording import statement_of

_BODY_DECIMALS = 3  # a gram, a millilitre, a millimetre of height
_NOT_IN_JSON = ("masks", "outlines")  # these are drawn, and written as NIfTI and STL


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
        "checks": {name: verdict.value for name, verdict in result.verdicts.items()},
        "check_reasons": {name: check.reason for name, check in vars(result.checks).items()},
        "verdict": None if result.status == "refused" else _plain(statement_of(result)),
        "landmarks": {
            landmark.name: {
                "point_mm": _tenths(landmark.point_mm),
                "uncertainty_mm": round(float(landmark.uncertainty_mm), 1),
            }
            for landmark in result.anatomy.landmarks
        },
        "regions": [{"name": region.name, "z_mm": _tenths(region.z_mm)} for region in result.anatomy.regions],
        "body": result.body and _body_json(result.body),
        "no_body_reason": result.no_body_reason,
    }


def _tenths(values_mm: Iterable[float]) -> list[float]:
    return [round(float(value), 1) + 0.0 for value in values_mm]  # adding 0.0 turns -0.0 into 0.0


def _body_json(body: Body) -> dict[str, Any]:
    figures = _plain(body)
    return {**figures, "sar": {"advice": ADVICE, **figures["sar"]}, "advice": ADVICE}


def _plain(value: Any) -> Any:
    """Dataclasses as objects under their own field names, which carry the units."""
    if is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in fields(value) if f.name not in _NOT_IN_JSON}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | float):
        array = np.asarray(value)
        return (array.astype(float).round(_BODY_DECIMALS) if array.dtype.kind == "f" else array).tolist()
    return value
