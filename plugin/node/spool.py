"""Received images. Each is a synced file before its sender hears of success.

The file is the durable record, and its name holds the digest of its data set. Its row in the index outlives
a kill, but is not synced, which would double the wait for the disk: after a power cut, `recover` adds it.
"""

import contextlib
import hashlib
import json
import math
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
from pydicom.filereader import read_file_meta_info
from pydicom.filewriter import write_file_meta_info

from dicom_io.reading import DicomObject, UnreadableError, read_object
from plugin.config import Limits
from plugin.node.audit import Clock, log
from plugin.node.database import Database
from plugin.node.folder import fresh_name, private, sync
from plugin.node.identity import IMPLEMENTATION_CLASS_UID
from plugin.node.receive import Arrival, Fate, Refusal, Status
from plugin.node.service import describe

DIGEST_LENGTH = 32
_META_START = 144  # after the preamble, DICM and the length of the meta information
RESERVE_RATIO, RESERVE_BYTES = 0.1, 10**9  # the lesser stays free, for results, database and audit


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:DIGEST_LENGTH]


@dataclass(frozen=True)
class Spool:
    folder: Path
    database: Database
    limits: Limits
    clock: Clock

    def receive(self, arrival: Arrival) -> "Incoming":
        return Incoming(self, arrival, arrival.calling_ae_title)

    def has_room(self, size: int = 0) -> bool:
        disk, least_mb = shutil.disk_usage(self.folder), self.limits.min_free_mb
        reserve = least_mb * 1e6 if least_mb else min(RESERVE_BYTES, RESERVE_RATIO * disk.total)
        return disk.free - size >= reserve

    def admit(self, image: DicomObject, size: int, caller: str, *, may_replace: bool = True) -> str:
        """Index a file that is on disk. Returns "stored", "replaced" or "repeated"; a repeat is not kept."""
        facts, database, digest = image.facts, self.database, image.path.name[:DIGEST_LENGTH]
        # Careless anonymisers give every image one UID, or none, so a copy must also lie in the same place.
        places = [(frame.origin_mm, frame.across, frame.down) for frame in image.frames]
        identity = digest_of(facts.sop_instance_uid, facts.instance_number, places)
        study = digest_of(facts.patient_key, facts.study_instance_uid)
        columns = {"file": image.path.name, "digest": digest, "bytes": size, "facts": facts.to_json()}
        with database.transaction(synced=False):
            series = self._series(study, facts.series_instance_uid)
            query = "SELECT id, file, digest, bytes FROM images WHERE series = ? AND identity = ?"
            known = next(iter(database.rows(query, series["id"], identity)), None)
            fate = "replaced" if known else "stored"
            if (
                known
                and (known["digest"] == digest or not may_replace)
                and (self.folder / known["file"]).exists()
            ):
                fate, size = "repeated", known["bytes"]
            totals = {
                "frames": series["frames"] + (0 if known else max(1, facts.frames)),
                "bytes": series["bytes"] + size - (known["bytes"] if known else 0),
            }
            refusal = self._past_limit(*totals.values())
            # An earlier refusal stands until its limit is changed.
            standing = series["refusal"] in (self._past_limit(math.inf, 0), self._past_limit(0, math.inf))
            database.update(
                "series",
                series["id"],
                received_at=self.clock(),
                changes=series["changes"] + 1,
                callers=json.dumps(sorted({caller, *json.loads(series["callers"])})),
                refusal=refusal or (series["refusal"] if standing else None),
                **({} if refusal else totals),
            )
            if not refusal and not known:
                database.insert("images", series=series["id"], identity=identity, **columns)
            if known:  # whoever sends a scan again that gave no result wants another try
                unanswered = "study = ? AND +state IN ('failed', 'refused', 'discarded')"
                database.rows(f"UPDATE scans SET input_digest = '' WHERE {unanswered}", study)
        if refusal:
            raise Refusal(Status.OVER_LIMIT, refusal)
        if known and fate == "replaced":
            with database.transaction():  # synced, since `recover` could not tell which file is the newer
                held = database.rows("SELECT file FROM images WHERE id = ?", known["id"])[0][0]
                database.update("images", known["id"], **columns)
                database.rows("UPDATE series SET changes = changes + 1 WHERE id = ?", series["id"])
            _remove(self.folder / held)
        elif known:
            _remove(image.path)
        return fate

    def recover(self) -> int:
        """Before the node starts: index whole files that have no row. Returns how many others it removed."""
        indexed, removed = {row[0] for row in self.database.rows("SELECT file FROM images")}, 0
        for path in [*self.folder.glob("*.part"), *self.folder.glob("*.dcm")]:
            if path.name in indexed:
                continue
            with contextlib.suppress(Refusal, UnreadableError):
                if size := _size_if_whole(path):
                    caller = str(read_file_meta_info(path).SendingApplicationEntityTitle)
                    image = read_object(path)
                    if _is_wanted(image):
                        self.admit(image, size, caller, may_replace=False)
                        continue
            path.unlink()
            removed += 1
        return removed

    def _series(self, study: str, uid: str) -> sqlite3.Row:
        query = "SELECT * FROM series WHERE study = ? AND uid = ?"
        if not (rows := self.database.rows(query, study, uid)):
            self.database.insert("series", study=study, uid=uid, callers="[]", received_at=self.clock())
            rows = self.database.rows(query, study, uid)
        return rows[0]

    def _past_limit(self, frames: float, size: float) -> str | None:
        if frames > self.limits.series_images:
            return f"The series is over limits.series_images ({self.limits.series_images})"
        if size > self.limits.series_mb * 1e6:
            return f"The series is over limits.series_mb ({self.limits.series_mb:g})"
        return None


class Incoming:
    """One MR object on its way to disk."""

    def __init__(self, spool: Spool, context: Arrival, caller: str) -> None:
        self._spool, self._context, self._caller = spool, context, caller
        self._path = spool.folder / f"{fresh_name()}.part"
        self._file: BinaryIO | None = None
        self._hash, self._size = hashlib.sha256(), 0
        self._lock = threading.Lock()  # a cancelled association abandons it while a write may be under way
        self.fate = ""  #: once it is complete: "stored", "replaced", "repeated" or "ignored"

    def write(self, data: bytes) -> None:
        self._take(data, last=False)

    def finish(self, data: bytes) -> Fate:
        self._take(data, last=True)
        return Fate(self.fate)

    def _take(self, data: bytes, *, last: bool) -> None:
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
        # Named before it is synced, so that a journal commits both at once.
        name = f"{self._hash.hexdigest()[:DIGEST_LENGTH]}-{self._path.stem}.dcm"
        self._path = self._path.rename(self._spool.folder / name)
        try:
            image = read_object(self._path)
        except UnreadableError as error:
            if isinstance(error.__cause__, OSError) and error.__cause__.errno:
                raise error.__cause__ from None
            raise Refusal(Status.CANNOT_UNDERSTAND, f"Refused: {error}") from None
        if not _is_wanted(image):
            self._drop()
            return "ignored"
        os.fsync(file.fileno())
        file.close()
        sync(self._spool.folder)
        return self._spool.admit(image, self._size, self._caller)

    def _drop(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # closing writes what is buffered, which may fail again
                self._file.close()
            _remove(self._path)


def _is_wanted(image: DicomObject) -> bool:
    """Lesser problems refuse the scan, with their reason on record, and let the rest of a study arrive."""
    facts = image.facts
    if facts.kind != "mr_image":
        return False
    if facts.problem and "the limit is" in facts.problem:
        raise Refusal(Status.OVER_LIMIT, facts.problem)
    if facts.problem and not facts.series_instance_uid:
        raise Refusal(Status.CANNOT_UNDERSTAND, f"Refused: {facts.problem}")
    return True


def _size_if_whole(path: Path) -> int:
    """Of the data set, if it matches the digest in the file's name; else 0."""
    with path.open("rb") as file:
        start = _META_START + int.from_bytes(file.read(_META_START)[-4:], "little")
        file.seek(start)
        whole = hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH] == path.name[:DIGEST_LENGTH]
        return file.tell() - start if whole else 0


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):  # `recover` deals with what is left
        path.unlink()


@lru_cache(maxsize=64)
def _file_header(context: Arrival, caller: str) -> bytes:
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
