"""The body model as the JSON object under the key "body"."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from algorithms.result import ADVICE, Check, Result

_DECIMALS = 3  # a gram, a millilitre, a millimetre of height
_NOT_IN_JSON = ("masks", "outlines")  # these are drawn, and written as NIfTI and STL


def body_json(result: Result) -> dict[str, Any] | None:
    """The figures of `result.body` under their own names, which carry the units. None without a model."""
    if result.body is None:
        return None
    figures = _plain(result.body)
    return {
        **figures,
        "weight_check": _check_json(result.checks.weight),
        "size_check": _check_json(result.checks.size),
        "sar": {"advice": ADVICE, **figures["sar"]},
        "advice": ADVICE,
    }


def _check_json(check: Check) -> dict[str, Any]:
    verdict = "not_typed" if check.declared is None else check.verdict.value
    return {"verdict": verdict, "typed": _plain(check.declared), "reason": check.reason}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in fields(value) if f.name not in _NOT_IN_JSON}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | float):
        array = np.asarray(value)
        return (array.astype(float).round(_DECIMALS) if array.dtype.kind == "f" else array).tolist()
    return value
