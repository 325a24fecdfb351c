"""The trial that a node has on record."""

from datetime import datetime

from plugin.node.store import Store
from plugin.node.store.records import TrialRecord
from plugin.trial.table import Period, Trial, TrialExam, alarm_text, tabulate


def recorded_trial(store: Store, period: Period) -> Trial:
    """Total the exams whose first image came in a period, even if their pictures have expired."""
    return tabulate(map(_exam, store.listing.trial(*period.seconds)), period)


def _exam(record: TrialRecord) -> TrialExam:
    return TrialExam(
        id=record.exam_id,
        at=datetime.fromtimestamp(record.received_at),
        scanner=record.scanner,
        body_part=record.body_part,
        verdict=record.verdict,
        accession=record.accession_number,
        alarm=alarm_text(record.alarm),
        mark=record.mark,
    )
