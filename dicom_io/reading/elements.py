"""Tolerant access to the values that pydicom's parser found.

A `Dataset` validates and converts each value on access, which costs more than parsing the file, and its
warnings print the value. Here a value that is absent, empty or invalid is simply missing.
"""

import math
from collections.abc import Iterable
from typing import cast

from pydicom import Dataset
from pydicom.charset import convert_encodings, decode_bytes
from pydicom.datadict import dictionary_has_tag, dictionary_VR, keyword_dict
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.valuerep import TEXT_VR_DELIMS
from pydicom.values import convert_SQ

from dicom_io.reading.limits import MAX_SEQUENCE_DEPTH, UnreadableError

ITEM_TAGS = (b"\xfe\xff\x00\xe0", b"\xff\xfe\xe0\x00")  # little and big endian
MAX_TEXT_BYTES = 1024  # no attribute read here may be longer
TOO_DEEP = f"its sequences are nested more than {MAX_SEQUENCE_DEPTH} deep"
_DELIMITERS = TEXT_VR_DELIMS | {ord("^"), ord("=")}  # each returns a name to the first character set


class Elements:
    """The elements of one data set or sequence item, by keyword."""

    def __init__(self, elements: Iterable[RawDataElement | DataElement] = ()) -> None:
        self._by_tag = {int(element.tag): element for element in elements}

    def _bytes(self, keyword: str) -> bytes:
        element = self._by_tag.get(keyword_dict[keyword])
        value = None if element is None else element.value
        return value[:MAX_TEXT_BYTES] if isinstance(value, bytes) else b""

    def text(self, keyword: str) -> str:
        """The value without padding; several values stay joined by backslashes."""
        value = self._bytes(keyword).strip(b"\0 ")
        if value.isascii() and b"\x1b" not in value:
            return value.decode()
        terms = self._bytes("SpecificCharacterSet").decode("latin-1").strip("\0 ").split("\\")
        return decode_bytes(value, convert_encodings(terms), _DELIMITERS)

    def numbers(self, keyword: str, count: int) -> tuple[float, ...] | None:
        """A decimal or integer string, if it holds exactly `count` finite numbers."""
        try:
            # Some software writes decimals with the comma of its locale.
            values = tuple(map(float, self._bytes(keyword).strip(b"\0").replace(b",", b".").split(b"\\")))
        except ValueError:
            return None
        return values if len(values) == count and math.isfinite(sum(values)) else None

    def number(self, keyword: str) -> float | None:
        values = self.numbers(keyword, 1)
        return values[0] if values else None

    def unsigned(self, keyword: str) -> int | None:
        """An unsigned short."""
        element = self._by_tag.get(keyword_dict[keyword])
        if not isinstance(element, RawDataElement) or not element.value:
            return None
        return int.from_bytes(element.value[:2], "little" if element.is_little_endian else "big")

    def items(self, keyword: str) -> list["Elements"]:
        element = self._by_tag.get(keyword_dict[keyword])
        return [] if element is None else [Elements(item.values()) for item in _items(element)]

    def item(self, keyword: str) -> "Elements | None":
        return next(iter(self.items(keyword)), None)


def check_depth(elements: Iterable[RawDataElement | DataElement], room: int = MAX_SEQUENCE_DEPTH) -> None:
    """Refuse sequences nested more than `room` deep, opening only those with enough items for that."""
    for element in elements:
        if isinstance(element, RawDataElement):
            if element.length < 8 * room or not _is_sequence(element.tag, element.VR):
                continue
            if sum(map((element.value or b"").count, ITEM_TAGS)) <= room:
                continue
        for item in _items(element):
            if room == 0:
                raise UnreadableError(TOO_DEEP)
            check_depth(item.values(), room - 1)


def _is_sequence(tag: int, vr: str | None) -> bool:
    return vr == "SQ" or (vr in (None, "UN") and dictionary_has_tag(tag) and dictionary_VR(tag) == "SQ")


def _items(element: RawDataElement | DataElement) -> Iterable[Dataset]:
    if not _is_sequence(element.tag, element.VR) or not element.value:
        return ()
    if isinstance(element, DataElement):
        return cast(Iterable[Dataset], element.value)
    return convert_SQ(element.value, element.is_implicit_VR, element.is_little_endian)
