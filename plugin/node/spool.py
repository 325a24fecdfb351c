"""Received images: each is a synced file and a committed row before the sender hears of success."""

import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import threading
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from pydicom.dataset import FileMetaDataset
from pydicom.filewriter import write_file_meta_info

from dicom_io.reading import DicomObject, UnreadableError, read_object
from plugin.config import Limits
from plugin.node.audit import Clock, log
from plugin.node.database import Database
from plugin.node.folder import fresh_name, private, sync
from plugin.node.negotiation import IMPLEMENTATION_CLASS_UID, Context
from plugin.node.protocol import Status
from plugin.node.service import describe

RESERVE_RATIO, RESERVE_BYTES = 0.1, 10**9  # the lesser stays free, for results, database and audit


class Refusal(Exception):
    """The object is not stored. The text goes to the sender as the Error Comment."""

    def __init__(self, status: Status, comment: str) -> None:
        super().__init__(comment)
        self.status = status


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Spool:
    folder: Path
    database: Database
    limits: Limits
    clock: Clock

    def receive(self, context: Context, caller: str) -> "Incoming":
        return Incoming(self, context, caller)

    def has_room(self, size: int = 0) -> bool:
        disk, least_mb = shutil.disk_usage(self.folder), self.limits.min_free_mb
        reserve = least_mb * 1e6 if least_mb else min(RESERVE_BYTES, RESERVE_RATIO * disk.total)
        return disk.free - size >= reserve

    def admit(self, image: DicomObject, digest: str, size: int, caller: str) -> str:
        """Index a file that is on disk. Returns "stored", "replaced" or "repeated"; a repeat is not kept."""
        facts, database = image.facts, self.database
        # Careless anonymisers give every image one UID, or none, so a copy must also lie in the same place.
        places = [(frame.origin_mm, frame.across, frame.down) for frame in image.frames]
        identity = digest_of(facts.sop_instance_uid, facts.instance_number, places)
        columns = {"file": image.path.name, "digest": digest, "bytes": size, "facts": facts.to_json()}
        with database.transaction():
            series = self._series(
                digest_of(facts.patient_key, facts.study_instance_uid), facts.series_instance_uid
            )
            query = "SELECT id, file, digest, bytes FROM images WHERE series = ? AND identity = ?"
            known = next(iter(database.rows(query, series["id"], identity)), None)
            repeated = known and known["digest"] == digest and (self.folder / known["file"]).exists()
            frames = series["frames"] + (0 if known else max(1, facts.frames))
            total = series["bytes"] + size - (known["bytes"] if known else 0)
            callers = json.dumps(sorted({caller, *json.loads(series["callers"])}))
            arrival = {"received_at": self.clock(), "changes": series["changes"] + 1, "callers": callers}
            if refusal := self._past_limit(frames, total):
                database.update("series", series["id"], refusal=refusal, **arrival)
            else:
                database.update("series", series["id"], frames=frames, bytes=total, **arrival)
                if known is None:
                    database.insert("images", series=series["id"], identity=identity, **columns)
                else:
                    if not repeated:
                        database.update("images", known["id"], **columns)
                    # Whoever sends a scan again that gave no result wants another try.
                    database.rows(
                        "UPDATE scans SET input_digest = ''"
                        " WHERE study = ? AND +state IN ('failed', 'refused', 'discarded')",
                        series["study"],
                    )
        if refusal:
            raise Refusal(Status.OVER_LIMIT, refusal)
        if known is None:
            return "stored"
        _remove(image.path if repeated else self.folder / known["file"])
        return "repeated" if repeated else "replaced"

    def _series(self, study: str, uid: str) -> sqlite3.Row:
        query = "SELECT * FROM series WHERE study = ? AND uid = ?"
        if not (rows := self.database.rows(query, study, uid)):
            self.database.insert("series", study=study, uid=uid, callers="[]", received_at=self.clock())
            rows = self.database.rows(query, study, uid)
        return rows[0]

    def _past_limit(self, frames: int, size: int) -> str | None:
        if frames > self.limits.series_images:
            return f"The series is over limits.series_images ({self.limits.series_images})"
        if size > self.limits.series_mb * 1e6:
            return f"The series is over limits.series_mb ({self.limits.series_mb:g})"
        return None


class Incoming:
    """One MR object on its way to disk. Until its row is committed, a restart deletes the file."""

    def __init__(self, spool: Spool, context: Context, caller: str) -> None:
        self._spool, self._context, self._caller = spool, context, caller
        self._path = spool.folder / f"{fresh_name()}.dcm"
        self._file: BinaryIO | None = None
        self._hash, self._size = hashlib.sha256(), 0
        self._lock = threading.Lock()  # a cancelled association abandons it while a write may be under way
        self.fate = ""  #: once it is complete: "stored", "replaced", "repeated" or "ignored"

    def write(self, data: bytes | bytearray, *, last: bool) -> None:
        """Raises Refusal, after which nothing of the object is left."""
        with self._lock:
            try:
                self._write(data, last)
            except Refusal:
                self._drop()
                raise
            except (OSError, sqlite3.Error) as error:
                self._drop()
                log.error("An image could not be stored: %s", describe(error))
                raise Refusal(Status.OUT_OF_RESOURCES, "The image could not be written") from error

    def abandon(self) -> None:
        with self._lock:
            if not self.fate:
                self._drop()

    def _write(self, data: bytes | bytearray, last: bool) -> None:
        self._size += len(data)
        if self._size > self._spool.limits.object_mb * 1e6:
            raise Refusal(
                Status.OVER_LIMIT, f"The object is over limits.object_mb ({self._spool.limits.object_mb:g})"
            )
        if not self._spool.has_room(len(data)):
            raise Refusal(Status.OUT_OF_RESOURCES, "The disk is nearly full")
        if self._file is None:
            self._file = open(self._path, "xb", opener=private)  # noqa: SIM115
            self._file.write(_file_header(self._context, self._caller))
        self._file.write(data)
        self._hash.update(data)
        if last:
            self._file.flush()
            self.fate = self._finish(self._file)

    def _finish(self, file: BinaryIO) -> str:
        try:
            image = read_object(self._path)
        except UnreadableError as error:
            if isinstance(error.__cause__, OSError) and error.__cause__.errno:
                raise error.__cause__ from None
            raise Refusal(Status.CANNOT_UNDERSTAND, f"Refused: {error}") from None
        if image.facts.kind != "mr_image":
            self._drop()
            return "ignored"
        # Other problems refuse the scan, with their reason on record, and let the rest of a study arrive.
        if "the limit is" in (image.facts.problem or ""):
            raise Refusal(Status.OVER_LIMIT, f"{image.facts.problem}")
        os.fsync(file.fileno())
        file.close()
        sync(self._spool.folder)
        return self._spool.admit(image, self._hash.hexdigest()[:32], self._size, self._caller)

    def _drop(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # closing writes what is buffered, which may fail again
                self._file.close()
            _remove(self._path)


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):  # what no row names is deleted at the next start
        path.unlink()


@lru_cache(maxsize=64)
def _file_header(context: Context, caller: str) -> bytes:
    """Preamble and meta information, so that any tool opens a spooled file."""
    meta, stream = FileMetaDataset(), BytesIO()
    meta.FileMetaInformationGroupLength = 0
    meta.FileMetaInformationVersion = b"\0\1"
    meta.MediaStorageSOPClassUID = context.sop_class_uid  # type: ignore[assignment]
    meta.TransferSyntaxUID = context.transfer_syntax_uid  # type: ignore[assignment]
    meta.ImplementationClassUID = IMPLEMENTATION_CLASS_UID
    meta.SendingApplicationEntityTitle = caller
    stream.write(bytes(128) + b"DICM")
    write_file_meta_info(stream, meta, enforce_standard=False)  # type: ignore[arg-type]
    return stream.getvalue()
