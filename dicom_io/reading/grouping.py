"""Which images make one scan.

A series is never split, unless its images differ in patient, study, frame of reference or declared
position. Series that agree in those are joined when they were acquired together and complement each other:
other planes, other stations, or other contrasts of one acquisition. A series that covers the same part in
the same plane again is a repeat, before which the patient may have moved, and starts a new scan.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from dicom_io.reading.header import ImageHeader

TOGETHER_S = 90.0  # between stations lie a breath-hold, the table's travel and a shim
SIMULTANEOUS_S = 2.0  # the contrasts of one acquisition carry one time, give or take rounding
REPEAT_OVERLAP = 0.5  # of the shorter series along z; stations overlap by up to a third
MIN_LENGTH_MM = 100.0  # a few axial slices count as this long, so that a slightly shifted repeat overlaps
SAME_LENGTH_RATIO = 0.6  # a volume composed from stations is no contrast of one of them


@dataclass(frozen=True)
class _Series:
    members: list[int]
    first: ImageHeader
    planes: frozenset[str]
    z_mm: tuple[float, float]
    time_s: tuple[float, float] | None  #: of the first and last image


def context_key(facts: ImageHeader) -> tuple[str, str, str, str]:
    """Images with different keys are never in one scan, unless one of them has a `problem`."""
    return facts.patient_key, facts.study_instance_uid, facts.frame_of_reference_uid, facts.patient_position


def series_key(image: ImageHeader) -> tuple[object, ...]:
    """What the images of one series share. Some anonymisers give every slice a Series Instance UID."""
    return (image.series_instance_uid,)


def group_scans(objects: Sequence[ImageHeader]) -> list[list[int]]:
    """The scans, as ascending indices into `objects`. What is no MR image is in none of them.

    The groups do not depend on the order of `objects`. An MR image with a `problem` goes with its series.
    """
    contexts: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    damaged = []
    for index, facts in enumerate(objects):
        if facts.kind == "mr_image" and facts.problem:
            damaged.append(index)
        elif facts.kind == "mr_image":
            contexts[context_key(facts)][facts.series_instance_uid].append(index)
    scans = [
        [index for series in scan for index in series.members]
        for _, context in sorted(contexts.items())
        for scan in _join([_summarise(members, objects) for members in context.values()])
    ]
    homes = {_series_key(objects[index]): scan for scan in scans for index in scan} if damaged else {}
    for index in damaged:
        facts = objects[index]
        home = homes.setdefault(_series_key(facts), []) if facts.series_instance_uid else []
        if not home:
            scans.append(home)
        home.append(index)
    return sorted(map(sorted, scans))


def _series_key(facts: ImageHeader) -> tuple[str, str, str]:
    return facts.patient_key, facts.study_instance_uid, facts.series_instance_uid


def _summarise(members: list[int], objects: Sequence[ImageHeader]) -> _Series:
    images = [objects[index] for index in members]
    z = [end for image in images for end in image.z_range_mm or ()] or [0.0]
    middle, half = (min(z) + max(z)) / 2, max(max(z) - min(z), MIN_LENGTH_MM) / 2
    moments = {image.acquired_at for image in images if image.acquired_at}
    times = [(datetime.fromisoformat(moment) - datetime.min).total_seconds() for moment in moments]
    return _Series(
        members,
        first=min(images, key=lambda image: (image.instance_number or 0, image.sop_instance_uid)),
        planes=frozenset(plane for image in images for plane in image.planes),
        z_mm=(middle - half, middle + half),
        time_s=(min(times), max(times)) if times else None,
    )


def _join(all_series: list[_Series]) -> list[list[_Series]]:
    if not all_series[0].first.frame_of_reference_uid:
        return [[series] for series in all_series]  # nothing says that their coordinates agree
    all_series.sort(
        key=lambda series: (
            series.time_s[0] if series.time_s else 0,
            series.first.series_number or 0,
            series.first.series_instance_uid,
        )
    )
    scans: list[list[_Series]] = []
    current: list[list[_Series]] = []  # the newest scan, and any that began at the same moment
    for series in all_series:
        for scan in current:
            if any(_together(other, series) for other in scan) and all(
                _complementary(other, series) for other in scan
            ):
                scan.append(series)
                break
        else:
            scans.append([series])
            current = [scans[-1], *(scan for scan in current[:1] if _simultaneous(scan[0], series))]
    return scans


def _together(earlier: _Series, later: _Series) -> bool:
    if earlier.time_s and later.time_s:
        return later.time_s[0] - earlier.time_s[1] <= TOGETHER_S
    # Without times, only the names and numbers that the console gave tell of one protocol step.
    one, other = earlier.first, later.first
    named_alike = (one.series_description and one.series_description == other.series_description) or (
        one.protocol_name and one.protocol_name == other.protocol_name
    )
    numbered = one.series_number is not None and other.series_number == one.series_number + 1
    return bool(named_alike or numbered)


def _simultaneous(one: _Series, other: _Series) -> bool:
    return bool(one.time_s and other.time_s and abs(one.time_s[0] - other.time_s[0]) <= SIMULTANEOUS_S)


def _complementary(one: _Series, other: _Series) -> bool:
    shorter, longer = sorted(series.z_mm[1] - series.z_mm[0] for series in (one, other))
    overlap = min(one.z_mm[1], other.z_mm[1]) - max(one.z_mm[0], other.z_mm[0])
    if one.planes.isdisjoint(other.planes) or overlap <= REPEAT_OVERLAP * shorter:
        return True
    a, b = one.first, other.first
    other_contrast = (a.image_type, a.echo_time_ms) != (b.image_type, b.echo_time_ms)
    if one.time_s and other.time_s:
        other_contrast |= a.series_description != b.series_description
        return other_contrast and _simultaneous(one, other) and shorter >= SAME_LENGTH_RATIO * longer
    return other_contrast and one.z_mm == other.z_mm
