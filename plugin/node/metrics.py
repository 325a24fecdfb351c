"""The node's figures for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from plugin.node.audit import Clock
from plugin.node.records import Records


class Metrics(Collector):
    """Counters since the start, and the queues as they are when `registry` is read."""

    def __init__(self, records: Records, clock: Clock) -> None:
        self._records, self._clock = records, clock
        self.registry = CollectorRegistry()
        self.registry.register(self)
        self.associations = self._counter("associations", "Associations, by how they ended", "outcome")
        self.objects = self._counter("received_objects", "C-STORE requests, by their fate", "outcome")
        self.scans = self._counter("analyses", "Scans finished, by their state", "state")
        self.deliveries = self._counter("deliveries", "Attempts to send an object", "destination", "state")
        self.latency = Histogram(
            "scoutmark_result_seconds",
            "From a scan's last image to its result in the outbox",
            buckets=(2.5, 3, 4, 6, 10, 20, 60, 300),
            registry=self.registry,
        )

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"scoutmark_{name}", meaning, labels, registry=self.registry)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        scans = GaugeMetricFamily("scoutmark_scans", "Scans on record", labels=["state"])
        for state, count in self._records.scan_counts().items():
            scans.add_metric([state], count)
        outbox = GaugeMetricFamily("scoutmark_outbox_objects", "Undelivered", labels=["destination", "state"])
        age = GaugeMetricFamily(
            "scoutmark_outbox_age_seconds", "Of the oldest pending", labels=["destination"]
        )
        now = self._clock()
        for queue in self._records.queues():
            outbox.add_metric([queue.destination, "pending"], queue.pending)
            outbox.add_metric([queue.destination, "parked"], queue.parked)
            age.add_metric([queue.destination], now - (queue.oldest_pending_at or now))
        yield from (scans, outbox, age)
