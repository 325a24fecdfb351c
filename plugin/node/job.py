"""What is handed to the worker process, and what it hands back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class Job:
    files: tuple[Path, ...]
    folder: Path  #: for the outputs; it does not exist yet
    image_count: int
    revision: int = 1
    predecessor: tuple[str, str] | None = None  #: series and instance UID of the last report
    known_digest: str | None = None  #: an answer with this digest has been given already


@dataclass(frozen=True)
class Answer:
    """A result whose files are on disk."""

    state: str
    reason: str | None
    digest: str
    verdict: str
    declared_position: str | None
    entry: str | None
    posture: str | None
    report: tuple[str, str]  #: series and instance UID
    objects: tuple[tuple[str, str | None], ...]  #: each file to send, and its stand-in
    pictures: tuple[tuple[str, str], ...]  #: file and title


@dataclass(frozen=True)
class NoResult:
    state: Literal["refused", "skipped", "failed", "unchanged", "postponed"]
    reason: str | None = None


Outcome: TypeAlias = Answer | NoResult
