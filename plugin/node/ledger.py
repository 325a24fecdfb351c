"""Putting a scan's outcome on record. A result and its places in the outboxes are one transaction."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from plugin.config import Destination
from plugin.node.audit import Audit, Clock
from plugin.node.candidates import Candidate
from plugin.node.database import Database
from plugin.node.job import Answer, NoResult
from plugin.node.metrics import Metrics
from plugin.node.records import refresh_delivery


@dataclass(frozen=True)
class History:
    """What is on record for a scan."""

    scan: sqlite3.Row | None = None
    result: sqlite3.Row | None = None  #: the latest

    @property
    def revision(self) -> int:
        return int(self.result["revision"]) if self.result else 0


@dataclass(frozen=True)
class Ledger:
    database: Database
    destinations: tuple[Destination, ...]
    audit: Audit
    metrics: Metrics
    clock: Clock
    queued: Callable[[], None]  #: called when there is something to send

    def history(self, candidate: Candidate) -> History:
        """Of the scan that shares a series with `candidate`; of the largest, if a late series joined two."""
        query = "SELECT * FROM scans WHERE study = ? ORDER BY revision > 0 DESC, image_count DESC, id DESC"
        for scan in self.database.rows(query, candidate.study):
            # Damaged images tell no context, and go with their series.
            alike = scan["context"] == candidate.context or (
                scan["state"] == "refused" and not scan["image_count"]
            )
            if alike and not candidate.series_uids.isdisjoint(json.loads(scan["series_uids"])):
                query = "SELECT * FROM results WHERE scan = ? ORDER BY revision DESC LIMIT 1"
                return History(scan, next(iter(self.database.rows(query, scan["id"])), None))
        return History()

    def record_answer(self, candidate: Candidate, history: History, answer: Answer, folder: Path) -> None:
        revision, now = history.revision + 1, self.clock()
        both = {"revision": revision, "folder": str(folder)}
        with self.database.transaction():
            scan_id = self._save(
                candidate,
                history,
                state=answer.state,
                reason=answer.reason,
                verdict=answer.verdict,
                declared_position=answer.declared_position,
                entry=answer.entry,
                posture=answer.posture,
                **both,
            )
            result_id = self.database.insert(
                "results",
                scan=scan_id,
                created_at=now,
                status=answer.state,
                reason=answer.reason,
                digest=answer.digest,
                image_count=candidate.image_count,
                report_series_uid=answer.report[0],
                report_sop_uid=answer.report[1],
                objects=json.dumps(answer.objects),
                pictures=json.dumps(answer.pictures),
                **both,
            )
            served = [d for d in self.destinations if not d.callers or candidate.callers & {*d.callers}]
            self._queue(scan_id, result_id, answer.objects, served)
        self.queued()
        self.metrics.latency.observe(max(0.0, now - candidate.received_at))
        self._announce(
            candidate,
            scan_id,
            answer.state,
            verdict=answer.verdict,
            revision=revision,
            report=answer.report[1],
            destinations=[destination.name for destination in served],
        )

    def record_no_result(self, candidate: Candidate, history: History, outcome: NoResult) -> None:
        """An earlier result stays the scan's result."""
        with self.database.transaction():
            if outcome.state == "unchanged" and history.result:
                self._save(
                    candidate, history, state=history.result["status"], reason=history.result["reason"]
                )
                return
            scan_id = self._save(candidate, history, state=outcome.state, reason=outcome.reason)
        self._announce(candidate, scan_id, outcome.state, reason=outcome.reason)

    def serve_new_callers(self, candidate: Candidate, history: History) -> None:
        """A scanner gets its result even if the same images came by way of the PACS first."""
        own = [destination for destination in self.destinations if candidate.callers & {*destination.callers}]
        if own and (result := history.result):
            with self.database.transaction():
                self._queue(result["scan"], result["id"], json.loads(result["objects"]), own)
            self.queued()

    def _save(self, candidate: Candidate, history: History, **columns: object) -> int:
        first = candidate.first
        columns |= {
            "study": candidate.study,
            "context": candidate.context,
            "series_uids": json.dumps(sorted(candidate.series_uids)),
            "input_digest": candidate.input_digest,
            "received_at": candidate.received_at,
            "acquired_at": first.acquired_at,
            "scanner": first.station_name or min(candidate.callers),
            "accession_number": first.accession_number,
            "series_description": first.series_description,
            "image_count": candidate.image_count,
        }
        if history.scan is None:
            return self.database.insert("scans", **columns)
        self.database.update("scans", history.scan["id"], **columns)
        return int(history.scan["id"])

    def _queue(
        self,
        scan_id: int,
        result_id: int,
        objects: Iterable[tuple[str, str | None]],
        destinations: list[Destination],
    ) -> None:
        query = "INSERT OR IGNORE INTO deliveries (result, destination, file, stand_in) VALUES (?, ?, ?, ?)"
        for file, stand_in in objects:
            for destination in destinations:
                self.database.rows(query, result_id, destination.name, file, stand_in)
        refresh_delivery(self.database, scan_id)

    def _announce(self, candidate: Candidate, scan_id: int, state: str, **facts: object) -> None:
        self.metrics.scans.labels(state).inc()
        self.audit.record(
            "result",
            scan=scan_id,
            state=state,
            study=candidate.first.study_instance_uid[:64],
            series=sorted(uid[:64] for uid in candidate.series_uids),
            images=candidate.image_count,
            **facts,
        )
