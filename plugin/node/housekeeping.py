"""Deleting what is finished with. Rows go first and files second, so that no row names a missing file."""

import shutil
from dataclasses import dataclass

from plugin.config import Config
from plugin.node.audit import Audit, Clock
from plugin.node.database import Database
from plugin.node.folder import DataFolder, sync
from plugin.node.spool import Spool

EVERY_S = 2.0  # for skipped series
EXPIRY_EVERY_S = 60.0  # for the rest, unless its lifetime is shorter
BATCH = 200
HOUR_S, DAY_S = 3600.0, 86400.0


@dataclass
class Housekeeping:
    config: Config
    database: Database
    audit: Audit
    clock: Clock

    def __post_init__(self) -> None:
        self._folder = DataFolder(self.config.data_dir)
        self._expired_at = 0.0

    def sweep(self, spool: Spool) -> None:
        """Before the node starts: remove what a killed one had not yet acknowledged or recorded."""
        images = spool.recover()
        results = {self._folder.root / row[0] for row in self.database.rows("SELECT folder FROM results")}
        folders = [path for path in self._folder.results.iterdir() if path not in results]
        for path in folders:
            shutil.rmtree(path, ignore_errors=True)
        if images or folders:
            self.audit.record("deletion", what="leftovers", images=images, results=len(folders))

    def step(self) -> float:
        now, retention = self.clock(), self.config.retention
        # A series may yet show a second plane, so its pixels wait as long as a late image would.
        skipped = "skipped AND changes = settled AND received_at < ?"
        more = self._delete_series(skipped, now - self.config.completion.late_quiet_s, "skipped")
        images_s, results_s = retention.images_hours * HOUR_S, retention.results_days * DAY_S
        if abs(now - self._expired_at) >= min(EXPIRY_EVERY_S, images_s, results_s):
            finished = (
                "study IN (SELECT study FROM series GROUP BY study"
                " HAVING max(received_at) < ? AND NOT max(changes != settled))"
                " AND study NOT IN (SELECT study FROM scans WHERE state = 'failed')"
            )
            more |= self._delete_series(finished, now - images_s, "expired")
            more |= self._delete_scans(now - results_s)
            self.audit.forget_before(now - retention.audit_days * DAY_S)
            self._expired_at = 0.0 if more else now
        return 0.0 if more else EVERY_S

    def _delete_series(self, condition: str, before: float, why: str) -> bool:
        with self.database.transaction():
            doomed = self.database.rows(f"SELECT id, uid FROM series WHERE {condition} LIMIT {BATCH}", before)
            files = [
                self.database.rows("SELECT file FROM images WHERE series = ?", row["id"]) for row in doomed
            ]
            for series in doomed:
                self.database.rows("DELETE FROM series WHERE id = ?", series["id"])
        for series, names in zip(doomed, files, strict=True):
            for (name,) in names:
                (self._folder.spool / name).unlink(missing_ok=True)
            self.audit.record(
                "deletion", what="images", series=series["uid"][:64], images=len(names), why=why
            )
        if doomed:
            sync(self._folder.spool)  # else a power cut could bring back images whose record has expired
        return len(doomed) == BATCH

    def _delete_scans(self, before: float) -> bool:
        """A record outlives the images of its study, which would otherwise be analysed again."""
        with self.database.transaction():
            doomed = self.database.rows(
                "SELECT id FROM scans INDEXED BY scans_by_age WHERE received_at < ? AND state != 'failed'"
                " AND delivery NOT IN ('pending', 'parked')"
                f" AND NOT EXISTS (SELECT 1 FROM series WHERE series.study = scans.study) LIMIT {BATCH}",
                before,
            )
            folders = [
                self.database.rows("SELECT folder FROM results WHERE scan = ?", row["id"]) for row in doomed
            ]
            for scan in doomed:
                self.database.rows("DELETE FROM scans WHERE id = ?", scan["id"])
        for scan, names in zip(doomed, folders, strict=True):
            for (name,) in names:
                shutil.rmtree(self._folder.root / name, ignore_errors=True)
            self.audit.record("deletion", what="scan", scan=scan["id"], results=len(names), why="expired")
        return len(doomed) == BATCH
