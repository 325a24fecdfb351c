"""Deleting the rows of what is finished with. Each method returns the files that may then go."""

from dataclasses import dataclass

from plugin.node.store.database import Database

BATCH = 200


@dataclass(frozen=True)
class ExpiredSeries:
    uid: str
    files: list[str]


@dataclass(frozen=True)
class ExpiredScan:
    id: int
    folders: list[str]


@dataclass(frozen=True)
class Expiry:
    _database: Database

    def skipped_series(self, before: float) -> list[ExpiredSeries]:
        return self._series("skipped AND series.received_at < ?", before)

    def series(self, before: float) -> list[ExpiredSeries]:
        """Those of exams whose last image came before a moment. A failed scan keeps its exam's images."""
        return self._series(
            "last_image_at < ? AND exam NOT IN (SELECT exam FROM scans WHERE state = 'failed')", before
        )

    def scans(self, before: float) -> list[ExpiredScan]:
        """Those of whole exams. An exam outlives its images, which would otherwise be analysed again."""
        database, expired = self._database, []
        with database.transaction():
            for exam_id in database.column(
                "SELECT id FROM exams WHERE key IS NOT NULL AND last_image_at < ? AND NOT unseen"
                " AND delivery NOT IN ('pending', 'parked')"
                f" AND NOT EXISTS (SELECT 1 FROM series WHERE exam = exams.id) LIMIT {BATCH}",
                before,
            ):
                query = "SELECT json_extract(files, '$.folder') FROM results WHERE scan = ?"
                scan_ids = database.column("SELECT id FROM scans WHERE exam = ?", exam_id)
                expired += [ExpiredScan(scan_id, database.column(query, scan_id)) for scan_id in scan_ids]
                database.rows("DELETE FROM scans WHERE exam = ?", exam_id)
                database.rows("DELETE FROM alerts WHERE exam = ?", exam_id)
                database.update("exams", exam_id, key=None, scan=None, accession_number="", alarm=None)
                database.rows("DELETE FROM exams WHERE id = ? AND counted_verdict IS NULL", exam_id)
        return expired

    def scrub(self) -> bool:
        """Leave no trace of deleted rows on disk. False if that must be tried again."""
        return self._database.empty_log()

    def last_run_at(self) -> float | None:
        return next(iter(self._database.column("SELECT last_run_at FROM housekeeping")), None)

    def note_run(self, now: float) -> None:
        self._database.rows("REPLACE INTO housekeeping VALUES (1, ?)", now)

    def _series(self, condition: str, before: float) -> list[ExpiredSeries]:
        database, expired = self._database, []
        with database.transaction():
            for series_id, uid in database.rows(
                "SELECT series.id, uid FROM series JOIN exams ON exams.id = exam"
                f" WHERE NOT unseen AND {condition} LIMIT {BATCH}",
                before,
            ):
                files = database.column("SELECT file FROM images WHERE series = ? AND file != ''", series_id)
                expired.append(ExpiredSeries(uid, files))
                database.rows("DELETE FROM series WHERE id = ?", series_id)
        return expired
