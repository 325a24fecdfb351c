"""Deciding when a scan is complete, and what becomes of it then.

Everything follows from the database, so a restart resumes by looking again. A series is open from the
arrival of an image until every scan that it is part of has an outcome for exactly the images now held.
"""

import math
import shutil
import sqlite3
import threading
from collections import defaultdict
from dataclasses import dataclass, field

from plugin.config import Config
from plugin.node.audit import Clock, log
from plugin.node.candidates import Candidate, read_study, skip_reason, sort_study
from plugin.node.folder import DataFolder, fresh_name
from plugin.node.job import Answer, Job, NoResult, Outcome
from plugin.node.ledger import History, Ledger
from plugin.node.service import describe

#: After this share of the quiet time the analysis starts, and its result is held until the rest has passed.
HEAD_START_RATIO = 0.2
MAX_DOUBLINGS = 4  # of the wait after a late image: 15 s grows to 4 minutes
POSTPONE_S = 5.0  # after a fault of the machine


@dataclass
class _Study:
    """What is worth remembering while a study has open series. None of it need survive a restart."""

    seen: dict[int, int] = field(default_factory=dict)  #: `changes` of each series at the last look
    look_at: float = math.inf  #: even if nothing changes
    busy: bool = False
    drafts: dict[frozenset[str], tuple[Job, Outcome]] = field(default_factory=dict)  #: by input files
    hasty: bool = True  #: until a head start has been wasted on it
    fault: str | None = None


class Scheduler:
    def __init__(self, config: Config, ledger: Ledger, clock: Clock) -> None:
        self._config, self._ledger, self._database, self._clock = config, ledger, ledger.database, clock
        self._folder = DataFolder(config.data_dir)
        self._head_start_s = HEAD_START_RATIO * config.completion.quiet_s
        self._started_at = self._asked_at = clock()
        self._studies: dict[str, _Study] = defaultdict(_Study)
        self._lock = threading.Lock()

    def faults(self) -> set[str]:
        return {study.fault for study in list(self._studies.values()) if study.fault}

    def next_job(self) -> tuple[str, Job] | None:
        """The study that has waited longest, and its job, which must be handed to `finish`."""
        with self._lock:
            self._follow_the_clock()
            query = "SELECT id, study, changes, received_at FROM series WHERE changes != settled"
            rows = sorted(self._database.rows(query), key=lambda row: row["received_at"])
            for row in rows:
                study, now = self._studies[row["study"]], self._clock()
                fresh = study.seen.get(row["id"]) != row["changes"]
                resting = self._quiet_since(row["received_at"]) + self._head_start_s <= now
                wanted = (fresh and resting) or (study.look_at <= now and not fresh)
                if wanted and not study.busy and (job := self._look(row["study"], may_start=True)):
                    study.busy = True
                    return row["study"], job
            return None

    def finish(self, key: str, job: Job, outcome: Outcome) -> None:
        with self._lock:
            study = self._studies[key]
            study.busy = False
            if isinstance(outcome, NoResult) and outcome.state == "postponed":
                shutil.rmtree(job.folder, ignore_errors=True)
                self._postpone(study, f"An analysis cannot be finished: {outcome.reason}")
            else:
                study.drafts[frozenset(path.name for path in job.files)] = job, outcome
                self._look(key, may_start=False)

    def _follow_the_clock(self) -> None:
        before, self._asked_at = self._asked_at, self._clock()
        if self._asked_at < before:  # it was set back: wait anew, as after a restart
            self._started_at = self._asked_at
            for study in self._studies.values():
                study.look_at = 0

    def _quiet_since(self, received_at: float) -> float:
        """Time without a node is no quiet. A time in the future means that the clock was set back."""
        return self._started_at if received_at > self._clock() else max(received_at, self._started_at)

    def _postpone(self, study: _Study, fault: str) -> None:
        if fault != study.fault:
            log.error("%s", fault)
        study.look_at, study.fault = self._clock() + POSTPONE_S, fault

    def _look(self, key: str, *, may_start: bool) -> Job | None:
        study = self._studies[key]
        try:
            return self._review(key, study, may_start)
        except Exception as error:  # one study's trouble must not hold up the others
            self._postpone(study, f"A study cannot be finished: {describe(error)}")
            return None

    def _review(self, key: str, study: _Study, may_start: bool) -> Job | None:
        """Record each outcome that is due, and close the series that need nothing more."""
        all_series, images = read_study(self._database, key)
        study.seen, study.look_at = {series["id"]: series["changes"] for series in all_series}, math.inf
        candidates = sort_study(images, self._config.localizers)
        self._drop_stale_drafts(study, candidates)
        job, unfinished = None, set()
        for candidate in candidates:
            history = self._ledger.history(candidate)
            start_at = self._advance(study, candidate, history)
            if start_at is not None:
                unfinished |= {series["id"] for series in candidate.series}
                study.look_at = min(study.look_at, start_at)
                due = start_at <= self._clock() and self._needs_job(study, candidate)
                if due and may_start and job is None:
                    job = self._job(candidate, history)
        self._settle(all_series, candidates, unfinished)
        if not unfinished:
            del self._studies[key]
        elif job is None:
            study.fault = None
        return job

    def _settle(
        self, all_series: list[sqlite3.Row], candidates: list[Candidate], unfinished: set[int]
    ) -> None:
        kept = {series["id"] for each in candidates if each.is_localizer for series in each.series}
        with self._database.transaction():
            for series in all_series:
                # A late series can regroup the others, which opens them again.
                settled = series["changes"] - (series["id"] in unfinished)
                if (series["settled"] == series["changes"]) != (settled == series["changes"]):
                    self._database.update(
                        "series", series["id"], settled=settled, skipped=series["id"] not in kept
                    )

    def _advance(self, study: _Study, candidate: Candidate, history: History) -> float | None:
        """None when the scan has its outcome; else the time at which the next step may be taken."""
        if history.scan and history.scan["input_digest"] == candidate.input_digest:
            self._ledger.serve_new_callers(candidate, history)
            return None
        if history.result and candidate.image_count < history.result["image_count"]:
            return None  # the other images have expired, and a part never replaces the whole
        since, late = self._quiet_since(candidate.received_at), history.revision > 0
        wait_s = self._config.completion.quiet_s
        if late:
            wait_s = self._config.completion.late_quiet_s * 2 ** min(history.revision - 1, MAX_DOUBLINGS)
        if self._needs_job(study, candidate):
            return since + (self._head_start_s if study.hasty and not late else wait_s)
        if self._clock() < since + wait_s:
            return since + wait_s
        if not candidate.is_localizer:
            reason = skip_reason(candidate, self._config.localizers)
            self._ledger.record_no_result(candidate, history, NoResult("skipped", reason))
        elif candidate.refusal:
            self._ledger.record_no_result(candidate, history, NoResult("refused", f"{candidate.refusal}."))
        else:
            self._publish(study, candidate, history)
        return None

    def _publish(self, study: _Study, candidate: Candidate, history: History) -> None:
        job, outcome = study.drafts[_files(candidate)]
        if isinstance(outcome, Answer):
            self._ledger.record_answer(candidate, history, outcome, job.folder.relative_to(self._folder.root))
        else:
            shutil.rmtree(job.folder, ignore_errors=True)
            self._ledger.record_no_result(candidate, history, outcome)
            self._ledger.serve_new_callers(candidate, history)
        del study.drafts[_files(candidate)]

    def _needs_job(self, study: _Study, candidate: Candidate) -> bool:
        return candidate.is_localizer and not candidate.refusal and _files(candidate) not in study.drafts

    def _drop_stale_drafts(self, study: _Study, candidates: list[Candidate]) -> None:
        """Those whose scan has gained or changed an image, or has had another result since."""
        current = {_files(each): each for each in candidates} if study.drafts else {}
        for files, (job, _) in list(study.drafts.items()):
            if files not in current or self._ledger.history(current[files]).revision + 1 != job.revision:
                shutil.rmtree(job.folder, ignore_errors=True)
                del study.drafts[files]
                study.hasty = False

    def _job(self, candidate: Candidate, history: History) -> Job:
        last = history.result
        return Job(
            files=tuple(self._folder.spool / image.file for image in candidate.images),
            folder=self._folder.results / fresh_name(),
            image_count=candidate.image_count,
            revision=history.revision + 1,
            predecessor=(last["report_series_uid"], last["report_sop_uid"]) if last else None,
            known_digest=last["digest"] if last and last["image_count"] == candidate.image_count else None,
        )


def _files(candidate: Candidate) -> frozenset[str]:
    return frozenset(image.file for image in candidate.images)
