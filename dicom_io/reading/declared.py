"""What was typed at the console, and when the images were acquired."""

import re
from datetime import date, datetime, time
from functools import lru_cache

from algorithms.result import Declared
from dicom_io.reading.elements import Elements

MAX_AGE_YEARS = 120  # anonymisers leave greater ages, and birth dates in the year 1
WEIGHT_KG = (0.2, 700.0)
HEIGHT_M = (0.2, 2.8)
_DAYS = {"D": 1.0, "W": 7.0, "M": 365.25 / 12, "Y": 365.25}


def read_declared(header: Elements) -> Declared:
    """Values that no patient can have count as not typed."""
    size = header.number("PatientSize")
    if size and size > 10:
        size /= 100  # typed in centimetres
    return Declared(
        position=header.text("PatientPosition").upper() or None,
        age_years=_age_years(header),
        weight_kg=_within(header.number("PatientWeight"), WEIGHT_KG),
        height_m=_within(size, HEIGHT_M),
    )


def _within(value: float | None, limits: tuple[float, float]) -> float | None:
    return value if value is not None and limits[0] <= value <= limits[1] else None


def _age_years(header: Elements) -> float | None:
    ages_days = []
    # "000Y" is what scanners write when no age was typed.
    if (age := re.fullmatch(r"(\d{1,3})([DWMY])", header.text("PatientAge"))) and age[0] != "000Y":
        ages_days.append(int(age[1]) * _DAYS[age[2]])
    born, scanned = _date(header.text("PatientBirthDate")), _day(header)
    if born and scanned:
        ages_days.append((scanned - born).days)
    return next((days / _DAYS["Y"] for days in ages_days if 0 <= days <= MAX_AGE_YEARS * _DAYS["Y"]), None)


def acquired_at(header: Elements) -> str | None:
    moment = header.text("AcquisitionDateTime")
    clock = (
        _time(moment[8:]) or _time(header.text("AcquisitionTime")) or _time(header.text("SeriesTime"))
    ) or _time(header.text("ContentTime"))
    if clock is None:
        return None
    return datetime.combine(_date(moment[:8]) or _day(header) or date.min, clock).isoformat()


def _day(header: Elements) -> date | None:
    dates = (_date(header.text(f"{name}Date")) for name in ("Acquisition", "Series", "Content", "Study"))
    return next(filter(None, dates), None)


@lru_cache(maxsize=64)
def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(text.replace(".", "-"))
    except ValueError:
        return None


def _time(text: str) -> time | None:
    """To the second. Midnight exactly is what anonymisers leave, so it counts as unknown."""
    match = re.match(r"([01]\d|2[0-3]):?([0-5]\d):?([0-5]\d)?", text)
    clock = match and time(int(match[1]), int(match[2]), int(match[3] or 0))
    return None if clock == time.min else clock
