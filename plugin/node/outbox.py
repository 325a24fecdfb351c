"""Emptying one destination's queue. Files are sent as they were written, so a retry repeats their UIDs."""

import sqlite3
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from pydicom.errors import InvalidDicomError

from plugin.config import Destination
from plugin.node.audit import Audit, Clock
from plugin.node.database import Database
from plugin.node.deliver.replies import Disposition, NoAnswer, Unavailable
from plugin.node.deliver.transports import Connection, Sender
from plugin.node.metrics import Metrics
from plugin.node.records import refresh_delivery
from plugin.node.service import POLL_S, Service, describe

FIRST_RETRY_S = 1.0
LAST_RETRY_S = 60.0  # a result is soon stale, and one attempt a minute is no load
UNANSWERED_ATTEMPTS = 5  # then an object is parked, if the peer has just taken another
BATCH = 50  # objects in one association


@dataclass(frozen=True)
class Outcome:
    state: str
    error: str | None = None


def _store(connection: Connection, path: Path) -> Outcome:
    reply = connection.store(path.read_bytes())
    states = {
        Disposition.DELIVERED: "delivered",
        Disposition.RETRY: "pending",
        Disposition.UNEXPLAINED: "pending",
    }
    return Outcome(states.get(reply.disposition, "parked"), reply.cause)


def backoff_s(failures: int) -> float:
    return min(LAST_RETRY_S, FIRST_RETRY_S * 2.0 ** min(failures - 1, 16))


@dataclass(eq=False)
class Outbox:
    destination: Destination
    sender: Sender
    root: Path
    database: Database
    audit: Audit
    metrics: Metrics
    clock: Clock

    def __post_init__(self) -> None:
        self._name = self.destination.name
        self.service = Service(f"Sending to {self._name}", self.step)
        with self.database.transaction():  # whatever was waiting is tried at once
            self.database.rows("INSERT OR IGNORE INTO destinations (name) VALUES (?)", self._name)
            self.database.rows("UPDATE destinations SET failures = 0, due_at = 0 WHERE name = ?", self._name)
            self.database.rows(
                "UPDATE deliveries SET due_at = 0 WHERE state != 'delivered' AND destination = ?", self._name
            )

    def due(self) -> list[sqlite3.Row]:
        """Oldest first, but an object that has failed yields to those that have not."""
        now = self.clock()
        # A time further ahead than any backoff means that the clock was set back.
        return self.database.rows(
            "SELECT deliveries.*, scan, folder FROM deliveries"
            " JOIN results ON results.id = result JOIN destinations ON name = destination"
            " WHERE state != 'delivered' AND state = 'pending' AND destination = ?"
            " AND max(deliveries.due_at, destinations.due_at) NOT BETWEEN ? AND ?"
            " ORDER BY attempts, deliveries.id LIMIT ?",
            self._name,
            now + 1e-3,
            now + 2 * LAST_RETRY_S,
            BATCH,
        )

    def step(self) -> float:
        batch = self.due()
        if not batch:
            return POLL_S
        counts: Counter[str] = Counter()
        fault = error = None
        try:
            with self.sender.connect() as connection:
                for row in takewhile(lambda _: not self.service.stopping.is_set(), batch):
                    # It may have been discarded since the batch was read.
                    if self.database.rows(
                        "SELECT 1 FROM deliveries WHERE id = ? AND state = 'pending'", row["id"]
                    ):
                        outcome = self._send(connection, row, peer_works=counts["delivered"] > 0)
                        counts[outcome.state] += 1
                        error = outcome.error if outcome.state == "pending" else error
        except Unavailable as unreachable:
            fault, error = unreachable, str(unreachable)
        self._note_contact(fault, error, delivered=counts["delivered"] > 0)
        facts = {"outcome": "failed" if fault else "released", **({"detail": error} if error else {})}
        self.audit.record("association", direction="out", destination=self._name, **facts, **counts)
        return 0

    def _send(self, connection: Connection, row: sqlite3.Row, *, peer_works: bool) -> Outcome:
        folder = self.root / row["folder"]
        one, other = ("stand_in", "file") if row["use_stand_in"] else ("file", "stand_in")
        try:
            outcome = _store(connection, folder / row[one])
            if outcome.state == "parked" and row["stand_in"]:
                # The report's other form. Noted first, so that after a crash the peer does not get both.
                self.database.update("deliveries", row["id"], use_stand_in=other == "stand_in")
                outcome = _store(connection, folder / row[other])
                if outcome.state == "parked":
                    self.database.update("deliveries", row["id"], use_stand_in=False)
        except NoAnswer as fault:
            to_blame = peer_works and row["attempts"] + 1 >= UNANSWERED_ATTEMPTS
            self._settle(row, Outcome("parked" if to_blame else "pending", str(fault)))
            raise
        except (OSError, InvalidDicomError, AttributeError, ValueError) as error:
            outcome = Outcome("parked", f"the result's file cannot be read: {describe(error)}")
        self._settle(row, outcome)
        return outcome

    def _settle(self, row: sqlite3.Row, outcome: Outcome) -> None:
        attempts = row["attempts"] + 1
        with self.database.transaction():
            self.database.rows(
                "UPDATE deliveries SET state = ?, error = ?, attempts = ?, due_at = ?"
                " WHERE id = ? AND (state = 'pending' OR ?1 = 'delivered')",
                outcome.state,
                outcome.error,
                attempts,
                self.clock() + backoff_s(attempts),
                row["id"],
            )
            refresh_delivery(self.database, row["scan"])
        self.metrics.deliveries.labels(self._name, outcome.state).inc()
        if outcome.state == "parked":
            self.audit.record("parked", destination=self._name, scan=row["scan"], detail=outcome.error)

    def _note_contact(self, fault: Unavailable | None, error: str | None, *, delivered: bool) -> None:
        now = self.clock()
        with self.database.transaction():
            [(failures,)] = self.database.rows("SELECT failures FROM destinations WHERE name = ?", self._name)
            # An object without an answer has a backoff of its own, which must not hold up the others.
            failures = 0 if not fault else 1 if delivered or isinstance(fault, NoAnswer) else failures + 1
            self.database.rows(
                "UPDATE destinations SET failures = ?, due_at = ?, error = ?,"
                " delivered_at = coalesce(?, delivered_at) WHERE name = ?",
                failures,
                now + backoff_s(failures) if fault else 0,
                error,
                now if delivered else None,
                self._name,
            )
