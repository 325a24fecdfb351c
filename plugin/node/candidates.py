"""A study's images in the spool, sorted into the scans to analyse and the series to skip."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from dicom_io.reading import Facts, context_key, group_scans, localizer_sign
from plugin.config import Localizers
from plugin.node.database import Database
from plugin.node.spool import digest_of


@dataclass(frozen=True)
class Image:
    file: str
    digest: str
    facts: Facts
    series: sqlite3.Row


@dataclass(frozen=True)
class Candidate:
    """The images that are one scan at present. More may come."""

    images: Sequence[Image]
    is_localizer: bool

    @cached_property
    def series(self) -> list[sqlite3.Row]:
        return list({image.series["id"]: image.series for image in self.images}.values())

    @cached_property
    def first(self) -> Facts:
        """Of the image by which the scan is listed."""
        return min(
            (image.facts for image in self.images),
            key=lambda facts: (bool(facts.problem), facts.series_number or 0, facts.instance_number or 0),
        )

    @cached_property
    def input_digest(self) -> str:
        return digest_of(sorted(image.digest for image in self.images), self.is_localizer, self.refusal)

    @property
    def study(self) -> str:
        return str(self.series[0]["study"])

    @property
    def context(self) -> str:
        return digest_of(context_key(self.first))

    @property
    def series_uids(self) -> set[str]:
        return {series["uid"] for series in self.series}

    @property
    def callers(self) -> set[str]:
        return {caller for series in self.series for caller in json.loads(series["callers"])}

    @property
    def received_at(self) -> float:
        return float(max(series["received_at"] for series in self.series))

    @property
    def refusal(self) -> str | None:
        return next((series["refusal"] for series in self.series if series["refusal"]), None)

    @cached_property
    def image_count(self) -> int:
        return sum(image.facts.frames for image in self.images)


def read_study(database: Database, study: str) -> tuple[list[sqlite3.Row], list[list[Image]]]:
    """Its series, and the images of each. An image that arrives meanwhile leaves its series open."""
    all_series = database.rows("SELECT * FROM series WHERE study = ?", study)
    query = "SELECT file, digest, facts FROM images WHERE series = ? ORDER BY id"
    images = (
        [
            Image(file, digest, Facts.from_json(facts), series)
            for file, digest, facts in database.rows(query, series["id"])
        ]
        for series in all_series
    )
    return all_series, list(filter(None, images))


def sort_study(all_series: Sequence[list[Image]], settings: Localizers) -> list[Candidate]:
    """Series are judged before they are joined, so that no diagnostic series joins a localizer."""

    def looks_right(images: list[Image]) -> bool:
        return not settings.only or bool(localizer_sign([image.facts for image in images], settings.rule))

    kept: list[Image] = []
    by_name: dict[tuple[str, str], list[Image]] = defaultdict(list)
    for images in all_series:
        name = images[0].facts.series_description, images[0].facts.protocol_name
        (kept if looks_right(images) else by_name[name]).extend(images)
    skipped = []
    for namesakes in by_name.values():  # some scanners give each plane of a localizer a series of its own
        for images in _scans(namesakes):
            if looks_right(images):
                kept += images
            else:
                skipped.append(Candidate(images, is_localizer=False))
    return [Candidate(images, is_localizer=True) for images in _scans(kept)] + skipped


def skip_reason(candidate: Candidate, settings: Localizers) -> str:
    signs = ["its names hold none of localizers.names"]
    if settings.several_planes:
        signs.append("it has one plane")
    if candidate.first.pixel_mm and settings.coarse_pixel_mm:
        signs.append(
            f"its pixels of {candidate.first.pixel_mm:.2g} mm are finer than {settings.coarse_pixel_mm:g} mm"
        )
    return f"Not a localizer: {'; '.join(signs)}."


def _scans(images: list[Image]) -> Iterator[list[Image]]:
    for indices in group_scans([image.facts for image in images]):
        yield [images[index] for index in indices]
