"""A trial as text for a terminal, as JSON, and as CSV for a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, astuple, fields
from typing import Any

from plugin.trial.table import Counts, Period, Row, Trial, TrialExam

NOT_GIVEN = "not given"
COUNT_TITLES = ("Exams", "Confirmed", "Contradicted", "Unchecked", "True", "False", "Unmarked")
MARKS = {"true": True, "false": False, "unmarked": None}
_MARK_WORDS = {mark: word for word, mark in MARKS.items()}
_CSV_COLUMNS = (
    *("record", "scanner", "body_part"),
    *(field.name for field in fields(Counts)),
    *("exam", "time", "accession", "alarm", "mark"),
)
#: Where a spreadsheet could see a formula begin. In much of Europe it starts a new cell at a semicolon.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def as_text(trial: Trial) -> str:
    period = period_words(trial.period)
    if not trial.rows:
        return f"There are no exams {period}.\n"
    counts = [(row.scanner, row.body_part or NOT_GIVEN, *astuple(row.counts)) for row in trial.rows]
    total = ("All", "", *astuple(trial.total))
    lines = [f"Exams {period}", "", *_columns(("Scanner", "Body part", *COUNT_TITLES), [*counts, total])]
    if trial.alarms:
        titles = ("Exam", "Time", "Scanner", "Body part", "Accession", "Mark", "Alarm")
        alarms = [
            (
                exam.id,
                _time(exam),
                exam.scanner,
                exam.body_part,
                exam.accession,
                _MARK_WORDS[exam.mark],
                exam.alarm,
            )
            for exam in trial.alarms
        ]
        lines += ["", "True, False and Unmarked count these alarms:", "", *_columns(titles, alarms)]
    return "\n".join([*lines, ""])


def as_json(trial: Trial) -> str:
    report = {
        "from": trial.period.first and trial.period.first.isoformat(),
        "to": trial.period.last and trial.period.last.isoformat(),
        "rows": [_row(row) for row in trial.rows],
        "total": asdict(trial.total),
        "alarms": [_alarm(exam) for exam in trial.alarms],
    }
    return json.dumps(report) + "\n"


def as_csv(trial: Trial) -> str:
    """One table: the counts, then the alarms, told apart by the column `record`. No cell is a formula."""
    records = [{"record": "counts", **_row(row)} for row in trial.rows]
    records += [{"record": "alarm", **_alarm(exam), "mark": _MARK_WORDS[exam.mark]} for exam in trial.alarms]
    file = io.StringIO()
    writer = csv.DictWriter(file, _CSV_COLUMNS)
    writer.writeheader()
    writer.writerows({column: _inert(value) for column, value in record.items()} for record in records)
    text = file.getvalue()
    return text if text.isascii() else f"\ufeff{text}"  # Excel reads UTF-8 only after this mark


def period_words(period: Period) -> str:
    if period.first and period.last:
        return (
            f"on {period.first}" if period.first == period.last else f"from {period.first} to {period.last}"
        )
    if period.first:
        return f"since {period.first}"
    return f"up to {period.last}" if period.last else "on record"


def _row(row: Row) -> dict[str, Any]:
    return {"scanner": row.scanner, "body_part": row.body_part, **asdict(row.counts)}


def _alarm(exam: TrialExam) -> dict[str, Any]:
    return {
        "exam": exam.id,
        "time": _time(exam),
        "scanner": exam.scanner,
        "body_part": exam.body_part,
        "accession": exam.accession,
        "alarm": exam.alarm,
        "mark": exam.mark,
    }


def _time(exam: TrialExam) -> str | None:
    return exam.at.isoformat(" ", "seconds") if exam.at else None


def _columns(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Lines in aligned columns, with numbers to the right. A column without a value is left out."""
    columns = []
    for title, values in zip(titles, zip(*rows, strict=True), strict=True):
        cells = ["" if value is None else _printable(str(value)) for value in values]
        if any(cells):
            width = max(map(len, (title, *cells)))
            align = str.rjust if isinstance(values[0], int) else str.ljust
            columns.append([align(cell, width) for cell in (title, *cells)])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]


def _inert(value: object) -> object:
    return _FORMULA.sub(r"\1'", _printable(value)) if isinstance(value, str) else value


def _printable(text: str) -> str:
    """A header's control characters must neither steer a terminal nor start a cell."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
