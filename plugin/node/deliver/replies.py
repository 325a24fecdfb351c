"""What a peer's answer means for the object or alert that it was sent."""

from dataclasses import dataclass
from enum import Enum, auto

from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS

MAX_WORDS = 200  # characters of a peer's own text that are kept

PROCESSING_FAILURE, _DUPLICATE, _CLASS_NOT_SUPPORTED = 0x0110, 0x0111, 0x0122
_BUSY = (0x0210, 0x0213)  # duplicate invocation, resource limitation; A7xx says the same


class Disposition(Enum):
    DELIVERED = auto()
    RETRY = auto()  #: the peer cannot take it now
    UNEXPLAINED = auto()  #: the peer or the object may be at fault: try its other form, or else retry
    REFUSED = auto()  #: sending this object again will not help
    CLASS_REFUSED = auto()  #: the peer takes no object of this SOP class


@dataclass(frozen=True)
class Reply:
    disposition: Disposition
    cause: str | None = None  #: for people, with the peer's own words; None if delivered
    retry_after_s: float | None = None  #: if the peer asked for a pause


DELIVERED = Reply(Disposition.DELIVERED)


class Unavailable(Exception):
    """The peer as a whole takes nothing at present. No object is to blame, and the text gives the cause."""

    def __init__(self, cause: str, *, reached: bool = False, retry_after_s: float | None = None) -> None:
        super().__init__(cause)
        self.reached = reached  #: it answered, as with a rejection or HTTP 401
        self.retry_after_s = retry_after_s


class NoAnswer(Unavailable):
    """The peer broke off or fell silent over an object, which may or may not be the cause."""


def quoting(cause: str, words: object) -> str:
    """Append a peer's own words to a cause, as one short printable line."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(words or "")).split())
    return f"{cause}: {line[:MAX_WORDS]}" if line else cause


def reply_to_status(status: int, comment: object = None) -> Reply:
    """Interpret a C-STORE status (PS3.4 table B.2-1, PS3.7 annex C)."""
    category, _ = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", ""))
    if category in ("Success", "Warning") or status >> 12 == 0xB:
        return DELIVERED
    return reply_to_failure(status, comment)


def reply_to_failure(status: int, comment: object = None) -> Reply:
    """Interpret the code of an object that the peer says it has not stored, whatever the code's category."""
    if status == _DUPLICATE:
        return DELIVERED
    if status >> 8 == 0xA7 or status in _BUSY:
        disposition = Disposition.RETRY
    elif status == PROCESSING_FAILURE:
        disposition = Disposition.UNEXPLAINED
    elif status == _CLASS_NOT_SUPPORTED:
        disposition = Disposition.CLASS_REFUSED
    else:
        disposition = Disposition.REFUSED
    _, meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", ""))
    return Reply(disposition, quoting(f"status {status:04X} {meaning}".strip(), comment))
