"""What a review asks of a PACS, by either protocol. Nothing here can change the PACS."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, Protocol, TypeAlias

from pydicom import Dataset

from plugin.trial.table import parse_day

#: Archives cut long answers short, some without saying so, but none at fewer studies than this.
SURELY_WHOLE = 10
WINDOW = timedelta(days=30)  # asked for at once, so that an empty stretch costs few queries

Level: TypeAlias = Literal["STUDY", "SERIES", "IMAGE"]
Keys: TypeAlias = dict[str, str]  #: by keyword; an empty value asks for the attribute


class NotServed(Exception):
    """The PACS answered, but failed this one request. The text says how."""


@dataclass(frozen=True)
class Matches:
    found: list[Dataset]
    cut_short: bool = False  #: the PACS said that there are more


class Archive(Protocol):
    """An open connection. Each method raises NotServed, or Unavailable if the PACS as a whole fails."""

    def find(self, level: Level, keys: Keys) -> Matches: ...

    def fetch(self, study_uid: str, series_uid: str, instance_uid: str | None = None) -> list[bytes]:
        """Return the files of a series, or of one of its images. Objects other than MR may be left out."""


@dataclass(frozen=True, order=True)
class Study:
    day: date
    uid: str


@dataclass(frozen=True)
class Series:
    uid: str
    number: int | None
    description: str
    protocol_name: str
    instances: int | None


@dataclass(frozen=True)
class Listing:
    studies: set[Study]
    days_cut_short: list[date]


def windows(first: date, last: date) -> Iterator[tuple[date, date]]:
    """Cut a period, whose ends are included, into stretches for `list_studies`."""
    for start in range(0, (last - first).days + 1, WINDOW.days):
        day = first + timedelta(start)
        yield day, min(last, day + WINDOW - timedelta(1))


def list_studies(archive: Archive, first: date, last: date) -> Listing:
    """List the MR studies of some days. A long answer is asked for again by the day, and then by the hour."""
    whole_below = SURELY_WHOLE
    if first < last:
        with suppress(NotServed):  # some archives refuse a query that matches too much
            studies, cut_short = _find_studies(archive, first, last)
            if len(studies) < SURELY_WHOLE and not cut_short:
                return Listing(studies, [])
            whole_below = max(whole_below, len(studies))  # the archive's limit is no lower than this
    listing = Listing(set(), [])
    for day in (first + timedelta(days) for days in range((last - first).days + 1)):
        studies, cut_short = _find_studies(archive, day, day)
        if cut_short or len(studies) >= whole_below:
            studies, cut_short = _find_by_the_hour(archive, day, studies, cut_short)
        listing.studies.update(studies)
        if cut_short:
            listing.days_cut_short.append(day)
    return listing


def list_series(archive: Archive, study_uid: str) -> list[Series]:
    """List the series of a study that are MR, or that do not say."""
    asked = "Modality", "SeriesNumber", "SeriesDescription", "ProtocolName", "NumberOfSeriesRelatedInstances"
    keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": ""} | dict.fromkeys(asked, "")
    matches = archive.find("SERIES", keys)
    if matches.cut_short:
        raise NotServed("it lists only some of the study's series")
    return [
        Series(
            _text(match, "SeriesInstanceUID"),
            _integer(match, "SeriesNumber"),
            _text(match, "SeriesDescription"),
            _text(match, "ProtocolName"),
            _integer(match, "NumberOfSeriesRelatedInstances"),
        )
        for match in matches.found
        if _text(match, "Modality") in ("MR", "") and _text(match, "SeriesInstanceUID")
    ]


def fetch_sample(archive: Archive, study_uid: str, series_uid: str) -> bytes | None:
    """Fetch one image of a series, if the PACS hands out single images."""
    keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid, "SOPInstanceUID": ""}
    with suppress(NotServed):
        uids = {_text(match, "SOPInstanceUID") for match in archive.find("IMAGE", keys).found} - {""}
        if uids:
            return next(iter(archive.fetch(study_uid, series_uid, min(uids))), None)
    return None


def _find_by_the_hour(
    archive: Archive, day: date, known: set[Study], cut_short: bool
) -> tuple[set[Study], bool]:
    """Add to the studies that a day's query gave, and tell whether some may still be missing."""
    hours = [_find_studies(archive, day, day, f"{hour:02}0000-{hour:02}5959.999999") for hour in range(24)]
    found = set[Study]().union(*(studies for studies, _ in hours))
    if not cut_short and found <= known:
        return known, False
    some_have_no_time = not known <= found
    return known | found, some_have_no_time or any(
        cut or len(studies) >= len(known) for studies, cut in hours
    )


def _find_studies(archive: Archive, first: date, last: date, times: str = "") -> tuple[set[Study], bool]:
    dates = "-".join(day.isoformat().replace("-", "") for day in sorted({first, last}))
    keys = {"StudyDate": dates, "StudyTime": times, "ModalitiesInStudy": "MR", "StudyInstanceUID": ""}
    matches, studies = archive.find("STUDY", keys), set()
    for match in matches.found:
        try:
            day = parse_day(_text(match, "StudyDate").replace(".", ""))
        except ValueError:
            continue  # an archive may match an empty date to every query
        if first <= day <= last and (uid := _text(match, "StudyInstanceUID")):
            studies.add(Study(day, uid))
    return studies, matches.cut_short


def _text(match: Dataset, keyword: str) -> str:
    try:
        return str(match.get(keyword) or "").strip()
    except (ValueError, TypeError):  # pydicom converts a value when it is first read
        return ""


def _integer(match: Dataset, keyword: str) -> int | None:
    text = _text(match, keyword)
    return int(text) if text.isdecimal() else None
