"""Emptying the queue of one `[[alerts]]` table, in order."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from plugin.node.audit import log
from plugin.node.deliver.alert_transports import AlertMessage, AlertSender
from plugin.node.deliver.replies import Disposition
from plugin.node.metrics import Metrics
from plugin.node.service import POLL_S, Service
from plugin.node.store import Store
from plugin.node.store.peers import Attempt
from plugin.node.store.records import Notice, Trouble

LATE_S = 10.0  # after the image; `cleared` waits for up to 6.5 s of quiet
LATE_ENOUGH_FOR_MINUTES_S = 120.0


def message_for(alert_id: int, notice: Notice, now: float, page_url: str | None) -> AlertMessage:
    delay_s, sentences = max(0.0, now - notice.at), list(notice.sentences)
    if late := delay_s > LATE_S:
        ago = (
            f"{delay_s:.0f} seconds" if delay_s < LATE_ENOUGH_FOR_MINUTES_S else f"{delay_s / 60:.0f} minutes"
        )
        sentences.insert(0, f"This alert is late: the images came {ago} ago.")
    details = {
        "event": notice.event,
        "id": alert_id,
        "time": _iso(notice.at),
        "scanner": notice.scanner,
        "accession": notice.accession_number,
        "exam": notice.exam_id,
        "checks": notice.checks,
        "entry": notice.entry,
        "link": page_url and f"{page_url}/exams/{notice.exam_id}",
        "late": late,
        "delay_s": round(delay_s, 1),
    }
    return _message(notice.headline, sentences, details)


def trial_message(now: float, page_url: str | None) -> AlertMessage:
    """What `scoutmark check --test-alert` sends."""
    details = {"event": "test", "time": _iso(now), "link": page_url, "late": False}
    return _message("TEST", ["This is a test alert from Scoutmark. It concerns no patient."], details)


def _message(headline: str, sentences: list[str], details: Mapping[str, object]) -> AlertMessage:
    title = f"{headline} on {details['scanner']}" if details.get("scanner") else headline
    facts = [
        f"{key.capitalize()}: {details[key]}" for key in ("accession", "time", "link") if details.get(key)
    ]
    text = "\n".join([" ".join(sentences), *facts])
    payload = {**details, "headline": headline, "sentences": sentences, "text": f"{title}\n{text}"}
    return AlertMessage(payload, title, text)


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


@dataclass(eq=False)
class AlertOutbox:
    name: str
    sender: AlertSender
    store: Store
    metrics: Metrics
    page_url: str | None

    def __post_init__(self) -> None:
        self.service = Service(f"Alerting {self.name}", self.step)
        self._alerts = self.store.alerts
        self._unrecorded: tuple[int, Attempt] | None = None

    def has_work(self) -> bool:
        return self._alerts.due(self.name) is not None

    def step(self) -> float:
        self._record()  # until the disk takes that, nothing is sent, so nothing is sent twice
        if not (due := self._alerts.due(self.name)):
            return POLL_S
        alert_id, notice = due
        reply = self.sender.send(message_for(alert_id, notice, self.store.clock(), self.page_url))
        if reply.disposition is Disposition.DELIVERED:
            outcome, attempt = "delivered", Attempt(delivered=True)
        elif reply.disposition is Disposition.REFUSED:  # it must not hold up the next one for ever
            outcome, attempt = "refused", Attempt(False, Trouble.REFUSED, reply.cause or "")
            log.error("%s refused the alert for exam %d: %s", self.name, notice.exam_id, reply.summary)
        else:
            outcome = "pending"
            attempt = Attempt(False, Trouble.UNREACHABLE, reply.cause or "", True, reply.retry_after_s)
        self.metrics.alerts.labels(self.name, outcome).inc()
        facts = {"to": self.name, "kind": notice.event, "exam": notice.exam_id, "outcome": outcome}
        self.store.audit.record("alert", **facts, **({"detail": reply.summary} if reply.summary else {}))
        self._unrecorded = alert_id, attempt
        self._record()
        return 0

    def _record(self) -> None:
        if self._unrecorded:
            alert_id, attempt = self._unrecorded
            with self.store.transaction():
                self._alerts.peers.record(self.name, attempt)
                if not attempt.holds_queue:
                    self._alerts.remove(alert_id)
            self._unrecorded = None
