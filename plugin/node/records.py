"""What the web page and the commands read and mend, whether or not the node is running."""

import json
import sqlite3
import time
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, TypeAlias

from plugin.config import Config
from plugin.node.audit import Audit, Clock
from plugin.node.database import Database
from plugin.node.folder import DataFolder

#: "failed": it crashed or hung the worker and is set aside. "discarded": it failed, and was given up.
ScanState: TypeAlias = Literal["located", "undetermined", "refused", "skipped", "failed", "discarded"]
#: "parked": refused for good by the peer. "none": there is no result, or no destination for it.
DeliveryState: TypeAlias = Literal["parked", "pending", "discarded", "delivered", "none"]


@dataclass(frozen=True)
class ScanRecord:
    id: int
    state: ScanState
    reason: str | None
    received_at: float
    acquired_at: str | None  #: ISO 8601, by the scanner's clock
    scanner: str  #: Station Name, else the caller's AE title
    accession_number: str
    series_description: str
    image_count: int
    verdict: str | None  #: the headline of the latest result
    declared_position: str | None
    entry: str | None
    posture: str | None
    revision: int  #: 0 without a result
    folder: Path | None  #: of the latest result, as `write_outputs` filled it
    delivery: DeliveryState


@dataclass(frozen=True)
class Delivery:
    scan_id: int
    revision: int
    destination: str
    file: str  #: its name in the result's folder
    state: DeliveryState
    attempts: int
    error: str | None


@dataclass(frozen=True)
class Queue:
    destination: str
    address: str | None  #: None when objects wait for a destination that is no longer configured
    pending: int  #: objects
    parked: int
    oldest_pending_at: float | None
    next_attempt_at: float | None  #: set while the destination cannot be reached
    error: str | None  #: of the last attempt
    delivered_at: float | None  #: the last success


def refresh_delivery(database: Database, scan_id: int) -> None:
    """Bring a scan's summary of its deliveries up to date."""
    query = "SELECT DISTINCT state FROM deliveries JOIN results ON results.id = result WHERE scan = ?"
    states = {row[0] for row in database.rows(query, scan_id)}
    worst = next((s for s in ("parked", "pending", "discarded", "delivered") if s in states), "none")
    database.update("scans", scan_id, delivery=worst)


class Records:
    """Safe to share between threads. It has a connection of its own, so it never holds up receiving."""

    def __init__(self, config: Config, clock: Clock = time.time) -> None:
        self._folder = DataFolder(config.data_dir)
        self._addresses = {destination.name: destination.address for destination in config.destinations}
        self._database = Database(self._folder.database)
        self._audit = Audit(self._folder.audit, clock)

    def close(self) -> None:
        self._database.close()

    def scans(
        self,
        *,
        scanner: str | None = None,
        accession_number: str | None = None,
        state: str | None = None,
        verdict: str | None = None,
        delivery: str | None = None,
        before_id: int | None = None,
        limit: int = 50,
    ) -> list[ScanRecord]:
        """Newest first; filters match exactly. Skipped series are listed only for `state="skipped"`."""
        filters = {
            "accession_number = ?": accession_number,
            "scanner = ?": scanner,
            "verdict = ?": verdict,
            "delivery = ?": delivery,
            "state = ?" if state else "state != ?": state or "skipped",
            "id < ?": before_id,
        }
        given = {clause: value for clause, value in filters.items() if value}
        table = "scans INDEXED BY scans_by_accession_number" if accession_number else "scans"
        query = f"SELECT * FROM {table} WHERE {' AND '.join(given)} ORDER BY id DESC LIMIT ?"
        return [self._scan(row) for row in self._database.rows(query, *given.values(), limit)]

    def scan(self, scan_id: int) -> ScanRecord | None:
        rows = self._database.rows("SELECT * FROM scans WHERE id = ?", scan_id)
        return self._scan(rows[0]) if rows else None

    def scanners(self) -> list[str]:
        return [row[0] for row in self._database.rows("SELECT DISTINCT scanner FROM scans ORDER BY scanner")]

    def pictures(self, scan_id: int) -> list[tuple[str, str]]:
        """File name (in the scan's `folder`) and title of each PNG of the latest result, summary first."""
        query = "SELECT pictures FROM results WHERE scan = ? ORDER BY revision DESC LIMIT 1"
        return [(a, b) for row in self._database.rows(query, scan_id) for a, b in json.loads(row[0])]

    def deliveries(self, scan_id: int) -> list[Delivery]:
        return self._deliveries("scan = ?", scan_id)

    def parked(self) -> list[Delivery]:
        return self._deliveries("state != 'delivered' AND state = ?", "parked")

    def scan_counts(self) -> dict[str, int]:
        """How many scans are in each state, and as "waiting" how many series are not yet finished."""
        counts = {
            row[0]: row[1] for row in self._database.rows("SELECT state, count(*) FROM scans GROUP BY 1")
        }
        waiting = self._database.rows("SELECT count(*) FROM series WHERE changes != settled")[0][0]
        return counts | {"waiting": waiting}

    def queues(self) -> list[Queue]:
        """Each configured destination, then any other for which objects still wait."""
        waiting = self._database.rows(
            "SELECT destination, sum(state = 'pending'), sum(state = 'parked'),"
            " min(CASE state WHEN 'pending' THEN created_at END)"
            " FROM deliveries JOIN results ON results.id = result"
            " WHERE state != 'delivered' AND state != 'discarded' GROUP BY destination"
        )
        peers = self._database.rows("SELECT name, nullif(due_at, 0), error, delivered_at FROM destinations")
        counts, contact = ({row[0]: tuple(row)[1:] for row in rows} for rows in (waiting, peers))
        return [
            Queue(
                name,
                self._addresses.get(name),
                *counts.get(name, (0, 0, None)),
                *contact.get(name, [None] * 3),
            )
            for name in self._addresses | counts
        ]

    def retry(self, *, destination: str | None = None, scan_id: int | None = None) -> tuple[int, int]:
        """Send waiting and parked objects now and, unless a destination is named, analyse failed scans again.

        Returns how many objects and scans that concerns. A running node notices within a second.
        """
        with self._database.transaction():
            objects, scans = self._mend("pending", destination, scan_id)
            for scan in scans:
                self._database.update("scans", scan["id"], input_digest="")
                self._database.rows("UPDATE series SET changes = changes + 1 WHERE study = ?", scan["study"])
            self._database.rows(
                "UPDATE destinations SET due_at = 0 WHERE name = coalesce(?, name)", destination
            )
        self._audit.record("retry", destination=destination, scan=scan_id, objects=objects, scans=len(scans))
        return objects, len(scans)

    def discard(self, *, destination: str | None = None, scan_id: int | None = None) -> tuple[int, int]:
        """Give up what `retry` would take up. The files then expire like those that were delivered."""
        with self._database.transaction():
            objects, scans = self._mend("discarded", destination, scan_id)
            for scan in scans:
                self._database.update("scans", scan["id"], state="discarded")
        if objects or scans:
            facts = {"destination": destination, "scan": scan_id, "objects": objects, "scans": len(scans)}
            self._audit.record("deletion", what="queue", why="discarded", **facts)
        return objects, len(scans)

    def _mend(
        self, state: str, destination: str | None, scan_id: int | None
    ) -> tuple[int, list[sqlite3.Row]]:
        """Give the undelivered objects `state`. Returns their number, and the failed scans that are meant."""
        rows = self._database.rows(
            "SELECT deliveries.id, scan FROM deliveries JOIN results ON results.id = result"
            " WHERE state != 'delivered' AND state != 'discarded'"
            " AND destination = coalesce(?, destination) AND scan = coalesce(?, scan)",
            destination,
            scan_id,
        )
        for row in rows:
            self._database.update("deliveries", row["id"], state=state, due_at=0)
        for scan in {row["scan"] for row in rows}:
            refresh_delivery(self._database, scan)
        query = "SELECT id, study FROM scans WHERE state = 'failed' AND id = coalesce(?, id)"
        return len(rows), [] if destination else self._database.rows(query, scan_id)

    def _deliveries(self, condition: str, value: object) -> list[Delivery]:
        rows = self._database.rows(
            "SELECT scan, revision, destination, file, state, attempts, error"
            f" FROM deliveries JOIN results ON results.id = result WHERE {condition} ORDER BY deliveries.id",
            value,
        )
        return [Delivery(*row) for row in rows]

    def _scan(self, row: sqlite3.Row) -> ScanRecord:
        values = {field.name: row[field.name] for field in fields(ScanRecord)}
        return ScanRecord(**values | {"folder": row["folder"] and self._folder.root / row["folder"]})
