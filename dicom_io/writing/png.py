"""An RGB picture as a PNG.

Pillow tries every row filter on every row and cannot be told not to. That takes as long as all the
drawing, and with these pictures gives no smaller file than the one filter used here.
"""

import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB, _FILTER_UP = 2, 2


def write_png(path: Path, image: Image.Image) -> None:
    pixels = np.asarray(image).reshape(image.height, 3 * image.width)
    rows = np.full((image.height, 1 + 3 * image.width), _FILTER_UP, np.uint8)
    rows[0, 1:] = pixels[0]
    np.subtract(pixels[1:], pixels[:-1], out=rows[1:, 1:])
    header = struct.pack(">IIBB3x", image.width, image.height, 8, _RGB)
    chunks = _chunk(b"IHDR", header), _chunk(b"IDAT", zlib.compress(rows.data, 1)), _chunk(b"IEND", b"")
    path.write_bytes(_SIGNATURE + b"".join(chunks))


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
