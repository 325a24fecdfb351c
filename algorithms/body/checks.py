"""Patient's Weight and Patient's Size against the images."""

import math

from algorithms.result import Check, Estimate, Verdict

WEIGHT_SLACK_RATIO = 0.05  # clothes, a meal, and a weight that the patient last took months ago
SIZE_SLACK_RATIO = 0.03


def check_weight(typed_kg: float | None, whole: Estimate | None, least_kg: float, complete: bool) -> Check:
    """`least_kg` is what the imaged part weighs at least; `complete` says that nothing was left out."""
    return _check("weight", "{:.0f} kg", WEIGHT_SLACK_RATIO, typed_kg, whole, least_kg, complete)


def check_size(typed_m: float | None, whole: Estimate | None, least_m: float) -> Check:
    """`least_m` is how long the imaged part is at least."""
    return _check("size", "{:.2f} m", SIZE_SLACK_RATIO, typed_m, whole, least_m, True)


def _check(
    name: str,
    form: str,
    slack: float,
    typed: float | None,
    whole: Estimate | None,
    least: float,
    complete: bool,
) -> Check:
    if typed is None or not math.isfinite(typed) or typed <= 0:  # consoles send 0 for an empty field
        return Check()
    entry = f"The typed {name} of {form.format(typed)}"
    if whole is None:
        if typed < least * (1 - slack):
            shown = f"the imaged part alone has at least {form.format(least)}"
            return Check(Verdict.CONTRADICTED, f"{entry} is too low: {shown}. Check the entry.", typed)
        return Check(
            Verdict.UNCHECKED, f"{entry} was not checked: the images do not show the whole body.", typed
        )
    shown = f"the images give {form.format(whole.low)} to {form.format(whole.high)}"
    if not whole.low * (1 - slack) <= typed <= whole.high * (1 + slack):
        side = "low" if typed < whole.low else "high"
        return Check(Verdict.CONTRADICTED, f"{entry} is too {side}: {shown}. Check the entry.", typed)
    if complete and whole.low <= typed <= whole.high:
        return Check(Verdict.CONFIRMED, f"{entry} fits: {shown}.", typed)
    return Check(Verdict.UNCHECKED, f"{entry} is neither confirmed nor contradicted: {shown}.", typed)
