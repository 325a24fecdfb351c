"""What the header of one object says: enough to group and filter without reading pixels."""

import json
from dataclasses import dataclass, fields
from typing import Literal, Self, TypeAlias

from algorithms.geometry import Plane

#: "mr_image": grey MR, which gives slices unless it has a `problem`. "foreign_image": CT, PET and the like.
#: "own_output": what a Scoutmark wrote. "other": raw data, reports, screen captures, colour maps.
Kind: TypeAlias = Literal["mr_image", "foreign_image", "own_output", "other"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    """Text is empty where the header has none. It is as the sender wrote it: a UID may be invalid."""

    kind: Kind
    problem: str | None = None  #: why the object gives no slices; always given unless it is an MR image
    sop_class_uid: str = ""
    sop_instance_uid: str = ""
    study_instance_uid: str = ""
    series_instance_uid: str = ""
    frame_of_reference_uid: str = ""
    patient_key: str = ""  #: a digest of ID, issuer, name and birth date
    patient_position: str = ""
    accession_number: str = ""
    station_name: str = ""
    series_number: int | None = None
    instance_number: int | None = None
    series_description: str = ""
    protocol_name: str = ""
    image_type: str = ""  #: the values joined by backslashes
    echo_time_ms: float | None = None
    acquired_at: str | None = None  #: ISO 8601, on the scanner's clock; in the year 1 without a valid date
    frames: int = 0
    pixels: int = 0  #: in all frames
    planes: tuple[Plane, ...] = ()
    pixel_mm: float | None = None  #: the finest spacing
    thickness_mm: float | None = None  #: of the first frame
    z_range_mm: tuple[float, float] | None = None

    def to_json(self) -> str:
        return json.dumps({field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Also reads what another release stored: unknown fields are dropped, missing ones are empty."""
        stored = json.loads(text)
        values = {field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        for name, value in values.items():
            if isinstance(value, list):
                values[name] = tuple(value)
        return cls(**values)
