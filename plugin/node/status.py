"""What `scoutmark status` prints."""

import json
from collections import Counter
from dataclasses import asdict
from datetime import datetime
from typing import Any

from plugin.node.records import Queue, Records, ScanRecord

RECENT = 10
ATTENTION = 50


def status_json(records: Records, running: bool) -> str:
    listed: dict[str, list[Any]] = {
        "queues": records.queues(),
        "parked": records.parked(),
        "failed": records.scans(state="failed", limit=ATTENTION),
        "recent": _recent(records),
    }
    parts = {name: [asdict(item) for item in items] for name, items in listed.items()}
    return json.dumps({"running": running, "scans": records.scan_counts(), **parts}, default=str)


def status_text(records: Records, running: bool, now: float) -> str:
    counts = records.scan_counts()
    waiting = counts.pop("waiting")
    scans = ", ".join(f"{count} {state}" for state, count in counts.items()) or "none"
    lines = [
        f"The node is {'running' if running else 'not running'}. Scans: {scans}. Series waiting: {waiting}."
    ]
    parked = Counter((each.scan_id, each.destination, each.error) for each in records.parked())
    sections = {
        "Destinations": [_queue_line(queue, now) for queue in records.queues()],
        "Parked (`retry` or `discard` them)": [
            f"scan {scan}, {count} for {destination}: {error}"
            for (scan, destination, error), count in parked.items()
        ],
        "Failed (`retry` or `discard` them)": [
            _scan_line(s) for s in records.scans(state="failed", limit=ATTENTION)
        ],
        "Recent scans": [_scan_line(scan) for scan in _recent(records)],
    }
    for title, entries in sections.items():
        if entries:
            lines += ["", title, *(f"  {_printable(entry)}" for entry in entries[:ATTENTION])]
            lines += [f"  and {len(entries) - ATTENTION} more"] * (len(entries) > ATTENTION)
    return "\n".join(lines)


def _recent(records: Records) -> list[ScanRecord]:
    both = records.scans(limit=RECENT) + records.scans(state="skipped", limit=RECENT)
    return sorted(both, key=lambda scan: -scan.id)


def _queue_line(queue: Queue, now: float) -> str:
    parts = [f"{queue.destination}: {queue.pending} pending, {queue.parked} parked"]
    if queue.address is None:
        parts.append("no longer configured")
    if queue.oldest_pending_at:
        parts.append(f"waiting since {_moment(queue.oldest_pending_at)}")
    if queue.error and queue.pending:
        parts.append(queue.error)
    if queue.next_attempt_at and queue.pending:
        parts.append(f"next try in {max(0, queue.next_attempt_at - now):.0f} s")
    if queue.delivered_at:
        parts.append(f"last delivery {_moment(queue.delivered_at)}")
    return "; ".join(parts)


def _scan_line(scan: ScanRecord) -> str:
    facts = f'scan {scan.id}, {_moment(scan.received_at)}, {scan.scanner}, "{scan.series_description}"'
    if scan.state in ("located", "undetermined"):
        delivery = "kept here" if scan.delivery == "none" else scan.delivery
        return f"{facts}: {scan.verdict}, {delivery}, in {scan.folder}"
    return f"{facts}: {scan.state}. {scan.reason}"


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"


def _printable(text: str) -> str:
    """A header's control characters must not reach the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
