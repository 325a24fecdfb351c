"""The thread that waits on one worker process, so that the planner never does."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from plugin.node.analyse.jobs import Glimpse, Job, Outcome, Postponed
from plugin.node.analyse.worker import Worker
from plugin.node.service import POLL_S, Service, describe

Report: TypeAlias = Callable[[Job, Outcome | Glimpse], None]


class Analyst:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._task: tuple[Job, Report] | None = None
        self.service = Service("Analysis", self._step)

    @property
    def is_free(self) -> bool:
        return self._worker.ready and self._task is None and not self.service.stopping.is_set()

    def take(self, job: Job, report: Report) -> None:
        """Begin a job. `report` is called from this analyst's thread with any glimpse, and the outcome."""
        self._task = job, report
        self.service.wake()

    def stop(self, within_s: float) -> None:
        """Give a running job some time, and then end the process."""
        self.service.stop(within_s if self._worker.ready else 0)
        self._worker.interrupt()
        self.service.stop()
        self._worker.close()

    def _step(self) -> float:
        if self._task is None:
            self._worker.warm_up()
            return POLL_S
        job, report = self._task
        try:
            outcome = self._worker.run(job, partial(report, job))
        except Exception as error:
            outcome = Postponed(describe(error))
        self._task = None
        report(job, outcome)
        return 0
