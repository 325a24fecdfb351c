"""Who wrote a result, and which revision of a scan's answer it is."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime
from importlib.metadata import version

VERSION = version("scoutmark")
#: The root of every UID that must come out the same each time. Changing it changes the Device UID.
_NAMESPACE = uuid.UUID("6f1d0b0e-53c7-4f0b-9a55-0c1f5f7f3a21")


@dataclass(frozen=True)
class Predecessor:
    """The report that a revision replaces, by the UIDs that `Outputs` gave for it."""

    series_instance_uid: str
    sop_instance_uid: str


@dataclass(frozen=True)
class Revision:
    number: int = 1
    time: datetime = field(default_factory=lambda: datetime.now().astimezone())
    image_count: int | None = None  #: None stands for the number of slices
    predecessor: Predecessor | None = None  #: the last `Outputs.report`


def derived_uid(*parts: str) -> str:
    """A UID under the UUID root (PS3.5 B.2) that depends on `parts` alone."""
    return f"2.25.{uuid.uuid5(_NAMESPACE, repr(parts)).int}"
