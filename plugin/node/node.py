"""The parts of the node, started and stopped in order."""

import time
from contextlib import ExitStack, closing
from functools import partial
from typing import Protocol, Self

from plugin.config import Config, ConfigError
from plugin.node.audit import Audit, Clock
from plugin.node.database import Database
from plugin.node.deliver.transports import Sender, sender_for
from plugin.node.folder import DataFolder
from plugin.node.housekeeping import Housekeeping
from plugin.node.job import NoResult, Outcome
from plugin.node.ledger import Ledger
from plugin.node.metrics import Metrics
from plugin.node.outbox import Outbox
from plugin.node.receive import Listener, Visit
from plugin.node.records import Records
from plugin.node.scheduler import Scheduler
from plugin.node.service import Service, describe
from plugin.node.spool import Spool
from plugin.node.worker import AnalyserFactory, Worker, load_analyser

LOOK_S = 0.1  # between looks at the open series, while there is no job
FINISH_S = 10.0  # when stopping: for running analyses, and again for sending


class Page(Protocol):
    @property
    def url(self) -> str: ...

    @property
    def port(self) -> int: ...

    def stop(self) -> None: ...


def make_senders(config: Config) -> list[Sender]:
    return [
        sender_for(destination, config.listen.ae_title, f"destinations[{number}]")
        for number, destination in enumerate(config.destinations, 1)
    ]


def check_models(config: Config) -> None:
    from algorithms.analysis import load_models  # slow to import, and otherwise needed only in the worker

    folder = config.analysis.models_dir
    try:
        load_models(folder)
    except ValueError as error:
        raise ConfigError(
            f"{'analysis.models_dir' if folder else 'The installation is damaged'}: {error}"
        ) from None


class Node:
    """Runs in threads and worker processes of its own between `start` and `stop`, or in a `with` block.

    The workers are spawned, so a script that starts a node needs an `if __name__ == "__main__"` guard.
    """

    port: int
    records: Records
    metrics: Metrics

    def __init__(
        self, config: Config, *, clock: Clock = time.time, analyser: AnalyserFactory = load_analyser
    ) -> None:
        self.config, self._clock, self._analyser = config, clock, analyser
        self.web: Page | None = None
        self._services: list[Service] = []
        self._outboxes: list[Outbox] = []
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Returns once it listens. After a ConfigError, DataFolderError or OSError, nothing runs."""
        config, clock, folder = self.config, self._clock, DataFolder(self.config.data_dir)
        senders = make_senders(config)
        if config.analysis.models_dir:
            check_models(config)
        with ExitStack() as stack:
            stack.enter_context(folder.claim())
            database = stack.enter_context(closing(Database(folder.database)))
            self.records = stack.enter_context(closing(Records(config, clock)))
            self.metrics, audit = Metrics(self.records, clock), Audit(folder.audit, clock)
            housekeeping = Housekeeping(config, database, audit, clock)
            self._spool = Spool(folder.spool, database, config.limits, clock)
            housekeeping.sweep(self._spool)
            self._outboxes = [
                Outbox(destination, sender, folder.root, database, audit, self.metrics, clock)
                for destination, sender in zip(config.destinations, senders, strict=True)
            ]
            ledger = Ledger(database, config.destinations, audit, self.metrics, clock, self._wake_outboxes)
            self._scheduler = Scheduler(config, ledger, clock)
            workers = [Worker(config.analysis, self._analyser) for _ in range(config.analysis.workers)]
            analysts = [Service("Analysis", partial(self._analyse, worker)) for worker in workers]
            keeper = Service("Housekeeping", housekeeping.step)
            self._services = [keeper, *analysts, *(outbox.service for outbox in self._outboxes)]
            stack.callback(keeper.stop)
            stack.callback(self._stop_sending)
            stack.callback(_stop_analysing, analysts, workers)
            self._listener = Listener(
                config.listen, config.limits, self._spool.receive, partial(self._record, audit)
            )
            stack.callback(self._listener.stop)
            self.port = self._listener.port
            if config.web:
                from plugin import web  # it imports this module

                self.web = web.start(self)
                stack.callback(self.web.stop)
            for service in self._services:
                service.start()
            self._running = stack.pop_all()

    def stop(self) -> None:
        """Finishes what is under way. What has not been begun is on disk for the next start."""
        self._running.close()

    def problems(self) -> list[str]:
        """What keeps the node itself from working. A destination that is down shows in `records.queues()`."""
        found = [f"{service.name} fails: {service.fault}." for service in self._services if service.fault]
        found += sorted(f"{fault}." for fault in self._scheduler.faults())
        if not self._listener.thread.is_alive():
            found.append("The node is not listening.")
        if not self._spool.has_room():
            found.append("The disk is nearly full, so images are refused.")
        return found

    def _record(self, audit: Audit, visit: Visit) -> None:
        self.metrics.associations.labels(visit.ending).inc()
        for fate, count in visit.objects.items():
            self.metrics.objects.labels(fate).inc(count)
        facts: dict[str, object] = {"direction": "in", "address": visit.address}
        if visit.calling_ae_title is not None:
            facts |= {"calling": visit.calling_ae_title, "called": visit.called_ae_title}
        facts |= {"outcome": visit.ending, **{fate.value: count for fate, count in visit.objects.items()}}
        audit.record("association", **facts, **({"detail": visit.detail} if visit.detail else {}))

    def _analyse(self, worker: Worker) -> float:
        worker.warm_up()
        task = self._scheduler.next_job()
        if task is None:
            return LOOK_S
        try:
            outcome: Outcome = worker.run(task[1])
        except Exception as error:
            outcome = NoResult("postponed", describe(error))
        self._scheduler.finish(*task, outcome)
        return 0

    def _wake_outboxes(self) -> None:
        for outbox in self._outboxes:
            outbox.service.wake()

    def _stop_sending(self) -> None:
        end = time.monotonic() + FINISH_S
        while time.monotonic() < end and any(box.service.running and box.due() for box in self._outboxes):
            time.sleep(LOOK_S)
        for outbox in self._outboxes:
            outbox.service.stopping.set()
        for outbox in self._outboxes:
            outbox.service.stop(max(0.0, end - time.monotonic()))


def _stop_analysing(analysts: list[Service], workers: list[Worker]) -> None:
    end = time.monotonic() + FINISH_S
    for analyst in analysts:
        analyst.stopping.set()
    for analyst, worker in zip(analysts, workers, strict=True):
        analyst.stop(max(0.0, end - time.monotonic()) if worker.ready else 0)
        worker.interrupt()
        analyst.stop()
        worker.close()
