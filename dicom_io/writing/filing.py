"""The source's patient and study, cleaned, for the header of every output.

A PACS files an object by a few identifiers. Those are copied even when they break a rule of their value
representation, since a result under another patient or study is worse than an invalid one. Every other
value is mended, or else left empty.
"""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from datetime import datetime
from typing import Any

from pydicom import Dataset
from pydicom.charset import convert_encodings
from pydicom.errors import BytesLengthException
from pydicom.multival import MultiValue
from pydicom.sequence import Sequence

from dicom_io.scan import Scan
from dicom_io.writing.encoding import Attributes

_UTF_8 = ("ISO_IR 192",)
#: The PACS took the source in its character set, so results keep it wherever validators know it.
_KEPT_CHARACTER_SETS = {
    *((f"ISO_IR {number}",) for number in (100, 101, 109, 110, 126, 127, 138, 144, 148, 166)),
    ("GB18030",),
    *((first, f"ISO 2022 IR {second}") for first in ("", "ISO 2022 IR 6") for second in (87, 149)),
    ("ISO 2022 IR 13", "ISO 2022 IR 87"),
}
_EARLIEST_YEAR = 1000  # anonymisers write 00010101, which validators refuse


def filing_attributes(scan: Scan) -> Attributes:
    header = scan.header
    attributes: dict[str, Any] = {"StudyInstanceUID": scan.study_instance_uid}
    attributes |= {keyword: clean(_text(header, keyword)) for keyword, clean in _REQUIRED.items()}
    optional = {keyword: clean(_text(header, keyword)) for keyword, clean in _OPTIONAL.items()}
    attributes |= {keyword: value for keyword, value in optional.items() if value}
    for keyword, contents in _ISSUERS.items():
        if issuer := _issuer(header, keyword, contents):
            attributes[keyword] = [issuer]
    text = json.dumps(attributes, ensure_ascii=False)
    if character_set := _character_set(_text(header, "SpecificCharacterSet"), text):
        attributes["SpecificCharacterSet"] = character_set
    return attributes


def is_valid_uid(uid: str | None) -> bool:
    """PS3.5 9.1, under one of the roots that ISO/IEC 8824 has. Outputs refer to no other UID."""
    return uid is not None and len(uid) <= 64 and bool(re.fullmatch(r"[12](\.(0|[1-9][0-9]*))+", uid))


def _value(dataset: Dataset, keyword: str) -> Any:
    try:
        return dataset.get(keyword)
    except (BytesLengthException, NotImplementedError, OSError, ValueError):  # pydicom parses on first use
        return None


def _text(dataset: Dataset, keyword: str) -> str:
    value = _value(dataset, keyword)
    if value is None or isinstance(value, bytes | Sequence):
        return ""
    text = "\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value)
    return "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in text).rstrip(" ")


def _issuer(header: Dataset, keyword: str, contents: tuple[str, ...]) -> Attributes:
    items = _value(header, keyword)
    if not isinstance(items, Sequence) or not items:
        return {}
    return {name: text for name in contents if (text := _text(items[0], name))}


def _character_set(declared: str, text: str) -> tuple[str, ...]:
    terms = tuple(term.strip() for term in declared.split("\\"))
    foreign = {letter for letter in text if not letter.isascii()}
    if not foreign:
        return ()
    if terms in _KEPT_CHARACTER_SETS:
        codecs = convert_encodings(list(terms))
        if all(any(letter.encode(codec, "ignore") for codec in codecs) for letter in foreign):
            return terms
    return _UTF_8


def _shortened(max_bytes: int) -> Callable[[str], str]:
    return lambda text: text.replace("\\", "/").encode()[:max_bytes].decode(errors="ignore").rstrip()


def _matching(pattern: str, separators: str = "") -> Callable[[str], str]:
    def clean(text: str) -> str:
        text = text.strip().upper().translate(dict.fromkeys(map(ord, separators)))
        return text if re.fullmatch(pattern, text) else ""

    return clean


def _date(text: str) -> str:
    digits = _matching("[0-9]{8}", ".-")(text)
    try:
        return digits if datetime.strptime(digits, "%Y%m%d").year >= _EARLIEST_YEAR else ""
    except ValueError:
        return ""


def _positive_number(text: str) -> str:
    try:
        number = float(text)
    except ValueError:
        return ""
    return f"{number:.6g}" if 0 < number < math.inf else ""


def _physician(text: str) -> str:
    """The first of several, with at most three spellings of five components."""
    spellings = text.split("\\")[0].split("=")[:3]
    return _shortened(64)("=".join("^".join(spelling.split("^")[:5]) for spelling in spellings))


#: Type 2: written even when empty. `str` copies an identifier as it is.
_REQUIRED: dict[str, Callable[[str], str]] = {
    "PatientName": str,
    "PatientID": str,
    "AccessionNumber": str,
    "PatientBirthDate": _date,
    "PatientSex": _matching("[MFO]"),
    "StudyDate": _date,
    "StudyTime": _matching(r"([01][0-9]|2[0-3])([0-5][0-9]([0-5][0-9](\.[0-9]{1,6})?)?)?", ":"),
    "StudyID": _shortened(16),
    "ReferringPhysicianName": _physician,
}
_OPTIONAL: dict[str, Callable[[str], str]] = {
    "IssuerOfPatientID": str,
    "StudyDescription": _shortened(64),
    "PatientAge": _matching("[0-9]{3}[DWMY]"),
    "PatientSize": _positive_number,
    "PatientWeight": _positive_number,
    "TimezoneOffsetFromUTC": _matching("[+-](0[0-9]|1[0-4])[0-5][0-9]"),
}
_UNIVERSAL_ENTITY = ("UniversalEntityID", "UniversalEntityIDType")
_ISSUERS = {
    "IssuerOfPatientIDQualifiersSequence": (*_UNIVERSAL_ENTITY, "IdentifierTypeCode"),
    "IssuerOfAccessionNumberSequence": (*_UNIVERSAL_ENTITY, "LocalNamespaceEntityID"),
}
