"""One file split into its header and the place of its pixels, in bounded time and memory."""

import os
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.filereader import data_element_generator
from pydicom.uid import (
    DeflatedExplicitVRLittleEndian,
    ExplicitVRBigEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
)
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from dicom_io.reading.elements import ITEM_TAGS, TOO_DEEP, Elements, check_depth
from dicom_io.reading.limits import (
    MAX_ELEMENTS,
    MAX_HEADER_BYTES,
    MAX_SEQUENCE_ITEMS,
    NotDicomError,
    UnreadableError,
)

UNDEFINED_LENGTH = 0xFFFFFFFF
PIXEL_DATA_TAG = 0x7FE00010
PREAMBLE_BYTES = 132
#: A file without a preamble begins with one of the first tags of group 2 or 8, in either byte order.
_FIRST_TAG = re.compile(rb"[\x02\x08]\x00[\x00-\x18]\x00|\x00\x08\x00[\x00-\x18]")
_CHUNK_BYTES = 2**16


@dataclass(frozen=True, slots=True)
class PixelData:
    """Where the value of Pixel Data lies."""

    offset: int  #: from the start of the file, or of the inflated data set
    length: int  #: as declared; UNDEFINED_LENGTH for compressed frames
    vr: str | None
    deflated_from: int | None  #: where the deflated data set starts in the file


@dataclass(frozen=True)
class Header:
    meta: Elements
    elements: Elements
    transfer_syntax_uid: str
    pixel_data: PixelData | None
    file_bytes: int
    has_preamble: bool
    oversized: bool  #: only its first MAX_HEADER_BYTES were read, which is enough to tell what it is
    raw: list[RawDataElement | DataElement]

    def dataset(self) -> Dataset:
        """The header for pydicom's users. Values are converted when they are first used."""
        return Dataset({element.tag: element for element in self.raw})


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Turn the many errors that pydicom and its codecs raise on bad bytes into one."""
    try:
        yield
    except UnreadableError:
        raise
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableError(f"it cannot be opened ({error.strerror})") from error
        raise UnreadableError(what) from error


def parse_header(file: BinaryIO) -> Header:
    """Everything before the pixels, of a file with or without preamble and meta information."""
    file_bytes = file.seek(0, os.SEEK_END)
    file.seek(0)
    data = file.read(PREAMBLE_BYTES)
    start = PREAMBLE_BYTES if data[128:] == b"DICM" else 0
    if not start and not _FIRST_TAG.match(data):
        raise NotDicomError("it is not a DICOM file" if data else "it is empty")
    file.seek(0)
    data = file.read(min(file_bytes, MAX_HEADER_BYTES))
    stream = BytesIO(data)
    stream.seek(start)
    meta = Elements(_parse(stream, True, first_unwanted_tag=0x00030000)[0])
    syntax, deflated_from = meta.text("TransferSyntaxUID"), None
    if syntax == DeflatedExplicitVRLittleEndian:
        deflated_from = stream.tell()
        data = _inflate(file, deflated_from, MAX_HEADER_BYTES)
        stream = BytesIO(data)
    elif not syntax and data[stream.tell() : stream.tell() + 2] == b"\x00\x08":
        syntax = ExplicitVRBigEndian
    elif not syntax:
        syntax = ImplicitVRLittleEndian if _is_implicit(stream) else ExplicitVRLittleEndian
    if len(data) > 8 * MAX_SEQUENCE_ITEMS and max(map(data.count, ITEM_TAGS)) > MAX_SEQUENCE_ITEMS:
        raise UnreadableError(f"it has more than {MAX_SEQUENCE_ITEMS:,} sequence items")
    raw, following = _parse(stream, syntax != ExplicitVRBigEndian, first_unwanted_tag=PIXEL_DATA_TAG)
    check_depth(raw)
    pixel_data = None
    if following and following[0] == PIXEL_DATA_TAG:
        _, vr, length = following
        pixel_data = PixelData(
            stream.tell() + (12 if vr in EXPLICIT_VR_LENGTH_32 else 8), length, vr, deflated_from
        )
    oversized = following is None and stream.tell() >= MAX_HEADER_BYTES
    return Header(meta, Elements(raw), syntax, pixel_data, file_bytes, bool(start), oversized, raw)


def _is_implicit(stream: BytesIO) -> bool:
    """Whether the next element has no VR. Files that declare one encoding and use the other are common."""
    start = stream.tell()
    vr = stream.read(6)[4:]
    stream.seek(start)
    return not (vr.isalpha() and vr.isupper())


def _parse(
    stream: BytesIO, little_endian: bool, first_unwanted_tag: int
) -> tuple[list[RawDataElement | DataElement], tuple[int, str | None, int] | None]:
    """The elements before a tag, and the tag, VR and length of the one at which the stream then stands."""
    following = None

    def stop(tag: int, vr: str | None, length: int) -> bool:
        nonlocal following
        if int(tag) >= first_unwanted_tag:
            following = int(tag), vr, length
        return following is not None

    elements = []
    try:
        for element in data_element_generator(stream, _is_implicit(stream), little_endian, stop):
            elements.append(element)
            if len(elements) > MAX_ELEMENTS:
                raise UnreadableError(f"it is damaged, or has more than {MAX_ELEMENTS:,} elements")
    except (OSError, EOFError, struct.error):
        pass  # The file ends too soon. What came before still tells which scan it belongs to.
    last = elements[-1] if elements else None
    if isinstance(last, RawDataElement) and len(last.value or b"") < last.length < UNDEFINED_LENGTH:
        elements.pop()  # half a value is a wrong value
    return elements, following


def read_pixel_bytes(path: Path, pixel_data: PixelData, most: int) -> bytes:
    """The first `most` bytes from the start of Pixel Data, or as many as there are."""
    with path.open("rb") as file:
        if pixel_data.deflated_from is not None:
            return _inflate(file, pixel_data.deflated_from, pixel_data.offset + most)[pixel_data.offset :]
        file.seek(pixel_data.offset)
        return file.read(most)


def _inflate(file: BinaryIO, start: int, most: int) -> bytes:
    file.seek(start)
    inflater, data = zlib.decompressobj(-zlib.MAX_WBITS), bytearray()
    while len(data) < most and not inflater.eof and (chunk := file.read(_CHUNK_BYTES)):
        data += inflater.decompress(chunk, most - len(data))
    return bytes(data)
