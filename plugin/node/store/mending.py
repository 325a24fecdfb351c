"""What people change: queues and failed scans, and their word on an alarm. Each leaves an audit line."""

from dataclasses import dataclass

from plugin.node.audit import Audit
from plugin.node.clock import Clock
from plugin.node.store.database import Database
from plugin.node.store.deliveries import UNSENT, Deliveries
from plugin.node.store.records import Delivery, DeliveryState, ScanState


@dataclass(frozen=True)
class Selection:
    """Which objects and failed scans are meant. Naming a destination leaves the failed scans out."""

    destination: str | None = None
    exam_id: int | None = None
    scan_id: int | None = None


@dataclass(frozen=True)
class Mended:
    objects: list[Delivery]  #: as they were before
    failed_scans: list[int]


@dataclass(frozen=True)
class Mending:
    _database: Database
    _deliveries: Deliveries
    _audit: Audit
    _clock: Clock

    def retry(self, which: Selection, *, move_to: str | None = None) -> Mended:
        """Send unsent objects now, and analyse failed scans again. A running node notices within a second.

        Objects for a destination that is not configured are left alone, unless they are moved.
        """
        with self._database.transaction():
            found = self._find(which, *UNSENT)
            known = {queue.destination for queue in self._deliveries.queues() if queue.address}
            objects = [each for each in found.objects if move_to or each.destination in known]
            if move_to:
                self._deliveries.move(objects, move_to)
            else:
                self._deliveries.change(objects, DeliveryState.PENDING)
            for name in {move_to or each.destination for each in objects}:
                self._deliveries.peers.release(name, asked=True)
            for scan_id in found.failed_scans:
                self._database.update("scans", scan_id, input_digest="", analysing=True)
                query = (
                    "UPDATE exams SET unseen = unseen + 1 WHERE id = (SELECT exam FROM scans WHERE id = ?)"
                )
                self._database.rows(query, scan_id)
        return self._audited("retry", which, Mended(objects, found.failed_scans), to=move_to)

    def discard(self, which: Selection, *, pending_too: bool = False) -> Mended:
        """Give up parked objects and failed scans. The files then expire like those that were delivered."""
        with self._database.transaction():
            found = self._find(which, *(UNSENT if pending_too else (DeliveryState.PARKED,)))
            self._deliveries.change(found.objects, DeliveryState.DISCARDED)
            for scan_id in found.failed_scans:
                self._database.update("scans", scan_id, state=ScanState.DISCARDED)
        if found.objects or found.failed_scans:
            self._audited("deletion", which, found, what="queue", why="discarded")
        return found

    def acknowledge(self, exam_id: int, raised_at: float) -> bool:
        """Note that an alarm has been seen. False if that is done, or the exam has a newer alarm."""
        with self._database.transaction():
            query = "SELECT 1 FROM exams WHERE id = ? AND raised_at = ? AND acknowledged_at IS NULL"
            if not self._database.rows(query, exam_id, raised_at):
                return False
            self._database.update("exams", exam_id, acknowledged_at=self._clock())
        self._audit.record("acknowledgement", exam=exam_id)
        return True

    def mark_alarm(self, exam_id: int, mark: bool | None) -> bool:
        """Note whether an alarm was true, even after the exam has expired. False if it had no alarm."""
        if not self._database.rows("SELECT 1 FROM exams WHERE id = ? AND raised_at IS NOT NULL", exam_id):
            return False
        self._database.update("exams", exam_id, mark=mark)
        self._audit.record("mark", exam=exam_id, alarm=mark)
        return True

    def _find(self, which: Selection, *states: DeliveryState) -> Mended:
        objects = self._deliveries.find(
            *states, destination=which.destination, exam_id=which.exam_id, scan_id=which.scan_id
        )
        query = (
            "SELECT id FROM scans WHERE state = 'failed'"
            " AND id = coalesce(?, id) AND exam = coalesce(?, exam)"
        )
        failed = [] if which.destination else self._database.column(query, which.scan_id, which.exam_id)
        return Mended(objects, failed)

    def _audited(self, event: str, which: Selection, mended: Mended, **facts: object) -> Mended:
        meant = {"destination": which.destination, "exam": which.exam_id, "scan": which.scan_id}
        self._audit.record(
            event, **facts, **meant, objects=len(mended.objects), scans=len(mended.failed_scans)
        )
        return mended
