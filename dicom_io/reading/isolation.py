"""Decoding that survives its codec: on some damaged JPEG streams GDCM ends the whole process."""

import multiprocessing
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dicom_io.reading.limits import UnreadableError
from dicom_io.reading.pixels import CODECS, DAMAGED_PIXELS, Layout, decode


class IsolatedDecoder:
    """A `Decoder` that runs GDCM in a process of its own, started when first needed. Close it after use."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def __call__(self, path: Path, layout: Layout) -> list[NDArray[Any]]:
        if CODECS.get(layout.transfer_syntax_uid) != "gdcm":
            return decode(path, layout)
        self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self._pool.submit(decode, path, layout).result()
        except BrokenExecutor:
            self.close()
            raise UnreadableError(DAMAGED_PIXELS) from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None
