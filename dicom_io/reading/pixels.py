"""The stored values of an object's frames, in any transfer syntax."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import config, uid
from pydicom.encaps import generate_frames
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import _get_jpg_parameters

from dicom_io.reading.limits import MAX_FRAME_SIDE, MAX_FRAMES, MAX_HEADER_BYTES, MAX_PIXELS, UnreadableError
from dicom_io.reading.parsing import UNDEFINED_LENGTH, Header, PixelData, read_pixel_bytes, refusing

NATIVE_SYNTAXES = frozenset(uid.UncompressedTransferSyntaxes)
#: The pydicom plugin for each compressed transfer syntax that the default install reads.
CODECS: dict[str, str] = {
    uid.RLELossless: "pydicom",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLSLossless: "pyjpegls",
    uid.JPEGLSNearLossless: "pyjpegls",
    uid.JPEG2000Lossless: "pillow",
    uid.JPEG2000: "pillow",
    uid.JPEGBaseline8Bit: "pillow",
}
DAMAGED_PIXELS = "its pixel data is damaged"
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0"
_TRUNCATED = "it is truncated: its pixel data is incomplete"


@dataclass(frozen=True, slots=True)
class Layout:
    """All that is needed to decode the pixels without parsing the header again."""

    transfer_syntax_uid: str
    pixel_data: PixelData
    frames: int
    rows: int
    columns: int
    bits_allocated: int
    bits_stored: int
    signed: bool
    inverted: bool  #: MONOCHROME1

    @property
    def pixels(self) -> int:
        return self.frames * self.rows * self.columns

    @property
    def native_bytes(self) -> int:
        return self.pixels * self.bits_allocated // 8


Decoder: TypeAlias = Callable[[Path, Layout], list[NDArray[Any]]]


def read_layout(header: Header) -> Layout:
    top, syntax, place = header.elements, header.transfer_syntax_uid, header.pixel_data
    if header.oversized:
        raise UnreadableError(f"its header is too large; the limit is {MAX_HEADER_BYTES // 2**20} MiB")
    if place is None:
        raise UnreadableError("it is truncated, or was saved without its pixel data")
    if syntax not in NATIVE_SYNTAXES and syntax not in CODECS:
        name = uid.UID(syntax[:64], config.IGNORE).name
        raise UnreadableError(f"its transfer syntax, {name!r}, is not supported: export it uncompressed")
    rows, columns, bits = top.unsigned("Rows"), top.unsigned("Columns"), top.unsigned("BitsAllocated")
    frames, stored = int(top.number("NumberOfFrames") or 1), top.unsigned("BitsStored") or bits
    if not rows or not columns or frames < 1 or bits not in (8, 16, 32) or not stored or stored > bits:
        raise UnreadableError("it lacks valid Rows, Columns, Number of Frames, Bits Allocated or Bits Stored")
    if max(rows, columns) > MAX_FRAME_SIDE:
        raise UnreadableError(
            f"its frames have {rows} x {columns} pixels; the limit is {MAX_FRAME_SIDE} a side"
        )
    check_size("it", frames, frames * rows * columns)
    signed, inverted = top.unsigned("PixelRepresentation") == 1, top.text("PhotometricInterpretation")
    layout = Layout(syntax, place, frames, rows, columns, bits, stored, signed, inverted == "MONOCHROME1")
    if syntax in NATIVE_SYNTAXES:
        if place.length == UNDEFINED_LENGTH:
            raise UnreadableError("its pixel data is compressed, but no transfer syntax says how")
        if not 0 <= place.length - layout.native_bytes < columns * bits // 8 + 1:
            raise UnreadableError(
                f"its pixel data has {place.length:,} bytes, where the header needs {layout.native_bytes:,}"
            )
        if place.deflated_from is None and header.file_bytes < place.offset + layout.native_bytes:
            raise UnreadableError(_TRUNCATED)
    return layout


def check_size(subject: str, frames: int, pixels: int) -> None:
    if frames > MAX_FRAMES:
        raise UnreadableError(f"{subject} has {frames:,} frames; the limit is {MAX_FRAMES:,}")
    if pixels > MAX_PIXELS:
        raise UnreadableError(f"{subject} has {pixels:,} pixels; the limit is {MAX_PIXELS:,}")


def decode(path: Path, layout: Layout) -> list[NDArray[Any]]:
    """The stored values of each frame."""
    with refusing(DAMAGED_PIXELS):
        frames = list(
            _native(path, layout) if layout.transfer_syntax_uid in NATIVE_SYNTAXES else _coded(path, layout)
        )
    if len(frames) != layout.frames:
        raise UnreadableError(f"its pixel data holds {len(frames)} frames, not {layout.frames}")
    return frames


def _native(path: Path, layout: Layout) -> NDArray[Any]:
    data = read_pixel_bytes(path, layout.pixel_data, layout.native_bytes + layout.native_bytes % 2)
    if len(data) < layout.native_bytes:
        raise UnreadableError(_TRUNCATED)
    big_endian = layout.transfer_syntax_uid == uid.ExplicitVRBigEndian
    if big_endian and layout.pixel_data.vr == "OW":  # swapped word by word, whatever the size of a pixel
        data, big_endian = np.frombuffer(data, "u2").byteswap().tobytes(), False
    dtype = f"{'>' if big_endian else '<'}{'i' if layout.signed else 'u'}{layout.bits_allocated // 8}"
    values = np.frombuffer(data, dtype, layout.pixels).reshape(layout.frames, layout.rows, layout.columns)
    unused = layout.bits_allocated - layout.bits_stored  # may hold overlays, and no sign
    return values << unused >> unused if unused else values


def _coded(path: Path, layout: Layout) -> Iterator[NDArray[Any]]:
    most = min(path.stat().st_size, 2 * layout.native_bytes + 2**20)  # no codec doubles the size
    data = read_pixel_bytes(path, layout.pixel_data, most)
    if _END_OF_FRAGMENTS not in data:
        raise UnreadableError(_TRUNCATED)
    for stream in islice(generate_frames(data, number_of_frames=layout.frames), layout.frames):
        # A codec trusts the stream's own size, and so would allocate past every limit.
        if _coded_size(stream, layout) != (layout.columns, layout.rows, 1):
            raise UnreadableError(f"{DAMAGED_PIXELS}, or not of the size that the header gives")
    decoded = get_decoder(layout.transfer_syntax_uid).iter_array(
        data,
        decoding_plugin=CODECS[layout.transfer_syntax_uid],
        rows=layout.rows,
        columns=layout.columns,
        number_of_frames=layout.frames,
        samples_per_pixel=1,
        bits_allocated=layout.bits_allocated,
        bits_stored=layout.bits_stored,
        pixel_representation=int(layout.signed),
        photometric_interpretation="MONOCHROME2",
    )
    return (values for values, _ in islice(decoded, layout.frames))


def _coded_size(stream: bytes, layout: Layout) -> tuple[int | None, ...]:
    """Columns, rows and components."""
    if layout.transfer_syntax_uid == uid.RLELossless:
        return layout.columns, layout.rows, 1  # it states none
    if CODECS[layout.transfer_syntax_uid] == "pillow":
        with Image.open(BytesIO(stream), formats=("JPEG", "JPEG2000")) as image:
            return *image.size, len(image.getbands())
    return tuple(map(_get_jpg_parameters(stream).get, ("width", "height", "components")))
