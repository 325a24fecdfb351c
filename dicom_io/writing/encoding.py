"""Nested dictionaries of DICOM keywords as a Part 10 file in explicit VR little endian.

pydicom encodes each value. Only the nesting is done here, so that an element that recurs (a code, the
patient's name) is encoded once: through `Dataset` objects one report costs as much as all the pictures.
"""

import struct
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from pydicom import DataElement, config
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataset import FileMetaDataset
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element, write_file_meta_info
from pydicom.uid import ExplicitVRLittleEndian

#: A list is a sequence of items, a tuple holds several values, and bytes are 8-bit pixel data.
Attributes: TypeAlias = Mapping[str, Any]

_PREAMBLE = bytes(128) + b"DICM"
_ITEM_TAG = struct.pack("<HH", 0xFFFE, 0xE000)


def write_dicom(path: Path, attributes: Attributes) -> None:
    meta = FileMetaDataset()
    meta.MediaStorageSOPClassUID = attributes["SOPClassUID"]
    meta.MediaStorageSOPInstanceUID = attributes["SOPInstanceUID"]
    meta.TransferSyntaxUID = ExplicitVRLittleEndian
    head = DicomBytesIO()
    write_file_meta_info(head, meta)
    with path.open("wb") as file:
        file.write(_PREAMBLE + head.getvalue())
        file.writelines(_elements(attributes, attributes.get("SpecificCharacterSet", ())))


def _elements(attributes: Attributes, character_set: tuple[str, ...]) -> list[bytes]:
    parts = []
    for keyword in sorted(attributes, key=keyword_dict.__getitem__):
        value = attributes[keyword]
        if isinstance(value, list):
            items = (b"".join(_elements(item, character_set)) for item in value)
            body = b"".join(_ITEM_TAG + struct.pack("<I", len(item)) + item for item in items)
            parts += [_long_header(keyword, b"SQ", len(body)), body]
        elif isinstance(value, bytes):
            padding = bytes(len(value) % 2)
            parts += [_long_header(keyword, b"OB", len(value) + len(padding)), value, padding]
        else:
            parts.append(_element(keyword, value, character_set))
    return parts


def _long_header(keyword: str, vr: bytes, length: int) -> bytes:
    """PS3.5 table 7.1-1."""
    return struct.pack("<HH2s2xI", *divmod(keyword_dict[keyword], 0x10000), vr, length)


@lru_cache(maxsize=4096)
def _element(keyword: str, value: Any, character_set: tuple[str, ...]) -> bytes:
    tag = keyword_dict[keyword]
    values = list(value) if isinstance(value, tuple) else value
    # pydicom's warnings quote the value. `filing` has decided what may stand although it is invalid.
    element = DataElement(tag, dictionary_VR(tag), values, validation_mode=config.IGNORE)
    buffer = DicomBytesIO()
    buffer.is_little_endian, buffer.is_implicit_VR = True, False
    write_data_element(buffer, element, list(character_set) or None)
    return buffer.getvalue()
