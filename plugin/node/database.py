"""The SQLite database: what the spool holds, what each scan gave, and what is still to be sent."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from plugin.node.folder import DataFolderError, check_format

DATABASE_FORMAT = 1

# Times are seconds since 1970; paths are relative to the data folder, so that it can be moved.
_SCHEMA = f"""
BEGIN;
CREATE TABLE series (                           -- for as long as the spool holds images of it
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study TEXT NOT NULL,                        -- a digest of patient and study
    uid TEXT NOT NULL,
    callers TEXT NOT NULL,                      -- JSON
    received_at REAL NOT NULL,                  -- of the last image
    frames INTEGER NOT NULL DEFAULT 0,          -- running totals, so that a limit takes constant time
    bytes INTEGER NOT NULL DEFAULT 0,
    refusal TEXT,                               -- set once it has passed a limit
    changes INTEGER NOT NULL DEFAULT 0,         -- counts arrivals and retries
    settled INTEGER NOT NULL DEFAULT 0,         -- the last value of `changes` that has had its outcome
    skipped INTEGER NOT NULL DEFAULT 0,
    UNIQUE (study, uid)
);
CREATE INDEX open_series ON series (id) WHERE changes != settled;
CREATE INDEX skipped_series ON series (id) WHERE skipped;

CREATE TABLE images (
    id INTEGER PRIMARY KEY,
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
    identity TEXT NOT NULL,                     -- a digest of SOP Instance UID, number and place
    file TEXT NOT NULL,                         -- its name in the spool
    digest TEXT NOT NULL,                       -- of the data set as it came
    bytes INTEGER NOT NULL,
    facts TEXT NOT NULL,                        -- JSON: what its header says
    UNIQUE (series, identity)
);

CREATE TABLE scans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study TEXT NOT NULL DEFAULT '',
    context TEXT NOT NULL DEFAULT '',           -- a digest of frame of reference and declared position
    series_uids TEXT NOT NULL DEFAULT '[]',     -- JSON
    input_digest TEXT NOT NULL DEFAULT '',      -- of the images that `state` speaks of
    state TEXT NOT NULL,
    reason TEXT,
    received_at REAL NOT NULL,
    acquired_at TEXT,                           -- ISO 8601, by the scanner's clock
    scanner TEXT NOT NULL DEFAULT '',           -- Station Name, else the caller
    accession_number TEXT NOT NULL DEFAULT '',
    series_description TEXT NOT NULL DEFAULT '',
    image_count INTEGER NOT NULL DEFAULT 0,
    verdict TEXT,                               -- this and the rest: of the latest result
    declared_position TEXT,
    entry TEXT,
    posture TEXT,
    revision INTEGER NOT NULL DEFAULT 0,
    folder TEXT,
    delivery TEXT NOT NULL DEFAULT 'none'       -- the worst over all revisions and destinations
);
CREATE INDEX scans_by_study ON scans (study);
CREATE INDEX scans_by_state ON scans (state);
CREATE INDEX scans_by_age ON scans (received_at);
CREATE INDEX scans_by_scanner ON scans (scanner);
CREATE INDEX scans_by_accession_number ON scans (accession_number);
CREATE INDEX scans_by_verdict ON scans (verdict);
CREATE INDEX scans_by_delivery ON scans (delivery);

CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scan INTEGER NOT NULL REFERENCES scans ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at REAL NOT NULL,
    folder TEXT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,
    digest TEXT NOT NULL,                       -- of the answer
    image_count INTEGER NOT NULL,
    report_series_uid TEXT NOT NULL,
    report_sop_uid TEXT NOT NULL,
    objects TEXT NOT NULL,                      -- JSON: for each object to send, its file and any stand-in
    pictures TEXT NOT NULL,                     -- JSON: file and title
    UNIQUE (scan, revision)
);

CREATE TABLE deliveries (                       -- one object for one destination
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    result INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    destination TEXT NOT NULL,
    file TEXT NOT NULL,
    stand_in TEXT,                              -- the simpler report
    use_stand_in INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL DEFAULT 'pending',
    attempts INTEGER NOT NULL DEFAULT 0,
    due_at REAL NOT NULL DEFAULT 0,
    error TEXT,
    UNIQUE (result, destination, file)
);
CREATE INDEX undelivered ON deliveries (destination, state) WHERE state != 'delivered';

CREATE TABLE destinations (
    name TEXT PRIMARY KEY,
    failures INTEGER NOT NULL DEFAULT 0,        -- to reach it, in a row
    due_at REAL NOT NULL DEFAULT 0,
    error TEXT,
    delivered_at REAL
);
PRAGMA user_version = {DATABASE_FORMAT};
COMMIT;
"""


class Database:
    """One connection that threads take turns on. A change is on disk when its call or block ends."""

    def __init__(self, path: Path) -> None:
        if not path.exists():  # SQLite gives its other files this one's mode
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._lock = threading.RLock()
        self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        try:
            found = self.rows("PRAGMA user_version")[0][0]
            check_format(path, found or DATABASE_FORMAT, DATABASE_FORMAT)
            for setting in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
                self.rows(f"PRAGMA {setting}")
            if not found:
                self._connection.executescript(_SCHEMA)
        except (sqlite3.DatabaseError, DataFolderError) as error:
            self._connection.close()
            if isinstance(error, DataFolderError):
                raise
            raise DataFolderError(f"{path} cannot be used: {error}") from None

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()

    def insert(self, table: str, **columns: Any) -> int:
        """The new row's id. Table and column names come from the code, never from input."""
        query = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self._lock:
            return self._connection.execute(query, tuple(columns.values())).lastrowid or 0

    def update(self, table: str, row_id: int, **columns: Any) -> None:
        changes = ", ".join(f"{name} = ?" for name in columns)
        self.rows(f"UPDATE {table} SET {changes} WHERE id = ?", *columns.values(), row_id)

    @contextmanager
    def transaction(self, *, synced: bool = True) -> Iterator[None]:
        """One that is not `synced` outlives a kill, and a power cut only once a synced one has followed."""
        with self._lock:
            if not synced:
                self._connection.execute("PRAGMA synchronous=NORMAL")
            try:
                with self._connection:
                    self._connection.execute("BEGIN IMMEDIATE")
                    yield
            finally:
                if not synced:
                    self._connection.execute("PRAGMA synchronous=FULL")

    def close(self) -> None:
        with self._lock:
            self._connection.close()
