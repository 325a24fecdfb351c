import csv
import io
import json
from datetime import date, datetime

import pytest

from algorithms.result import Verdict
from plugin.trial.formats import as_csv, as_json, as_text
from plugin.trial.table import Counts, Period, TrialExam, parse_day, tabulate

CONFIRMED, CONTRADICTED, UNCHECKED = Verdict
JANUARY = Period(date(2026, 1, 1), date(2026, 1, 31))
EXAMS = [
    TrialExam(5, datetime(2026, 1, 9, 8), "MR2", "", CONTRADICTED, "A5", "CHECK WEIGHT. 8 kg.", False),
    TrialExam(1, datetime(2026, 1, 2, 8), "MR1", "KNEE", CONFIRMED),
    TrialExam(2, datetime(2026, 1, 3, 8), "MR1", "Knee ", CONTRADICTED, "A2", "CHECK POSITION. Prone.", True),
    TrialExam(3, datetime(2026, 1, 4, 8), "MR1", "HEAD", UNCHECKED, mark=False),  # its alarm was withdrawn
    TrialExam(4, datetime(2026, 1, 5, 8), "MR1", "KNEE", CONTRADICTED, "A4", "CHECK POSITION. Prone."),
]


def test_counts_by_scanner_and_body_part():
    trial = tabulate(iter(EXAMS), JANUARY)
    assert [(row.scanner, row.body_part, row.counts) for row in trial.rows] == [
        ("MR1", "HEAD", Counts(1, 0, 0, 1, 0, 0, 0)),
        ("MR1", "KNEE", Counts(3, 1, 2, 0, 1, 0, 1)),
        ("MR2", "", Counts(1, 0, 1, 0, 0, 1, 0)),
    ]
    assert trial.total == Counts(5, 1, 3, 1, 1, 1, 1)
    assert [alarm.id for alarm in trial.alarms] == [2, 4, 5]


def test_text():
    assert as_text(tabulate(EXAMS[:3], JANUARY)).splitlines() == [
        "Exams from 2026-01-01 to 2026-01-31",
        "",
        "Scanner  Body part  Exams  Confirmed  Contradicted  Unchecked  True  False  Unmarked",
        "MR1      KNEE           2          1             1          0     1      0         0",
        "MR2      not given      1          0             1          0     0      1         0",
        "All                     3          1             2          0     1      1         0",
        "",
        "True, False and Unmarked count these alarms:",
        "",
        "Exam  Time                 Scanner  Body part  Accession  Mark   Alarm",
        "   2  2026-01-03 08:00:00  MR1      Knee       A2         true   CHECK POSITION. Prone.",
        "   5  2026-01-09 08:00:00  MR2                 A5         false  CHECK WEIGHT. 8 kg.",
    ]
    assert as_text(tabulate([], Period())) == "There are no exams on record.\n"


def test_text_holds_no_terminal_escape():
    text = as_text(tabulate([TrialExam(None, None, "MR\x1b[2J\n1", "", CONTRADICTED)], Period()))
    assert text.count("MR [2J 1") == 2
    assert "None" not in text


def test_json_and_csv_say_the_same():
    trial = tabulate(EXAMS, JANUARY)
    report = json.loads(as_json(trial))
    records = list(csv.DictReader(io.StringIO(as_csv(trial))))
    assert (report["from"], report["to"], report["total"]["exams"]) == ("2026-01-01", "2026-01-31", 5)
    for row, record in zip(report["rows"], records[:3], strict=True):
        assert {key: str(value) for key, value in row.items()}.items() <= record.items()
    assert [alarm["mark"] for alarm in report["alarms"]] == [True, None, False]
    assert [(record["record"], record["accession"], record["mark"]) for record in records[3:]] == [
        ("alarm", "A2", "true"),
        ("alarm", "A4", "unmarked"),
        ("alarm", "A5", "false"),
    ]


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \r=1", "a;=1", 'a;"=1', 'a",=1', "a\n=1"]
)
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula(text, delimiter):
    written = as_csv(tabulate([TrialExam(1, None, text, text, CONTRADICTED, text, text)], Period()))
    cells = [cell for line in csv.reader(io.StringIO(written), delimiter=delimiter) for cell in line]
    assert any("1" in cell for cell in cells)
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_csv_keeps_ordinary_names():
    written = as_csv(tabulate([TrialExam(1, None, "MR-1, Süd", "C-SPINE", CONFIRMED)], Period()))
    assert written.startswith("\ufeffrecord,")
    assert 'counts,"MR-1, Süd",C-SPINE,1,1,0,0' in written


def test_a_period_holds_both_its_days():
    start_s, end_s = JANUARY.seconds
    assert start_s == datetime(2026, 1, 1).timestamp()
    assert datetime(2026, 1, 31, 23, 59, 59).timestamp() < end_s < datetime(2026, 2, 1).timestamp()
    start_s, end_s = Period(date.min, date.max).seconds
    assert start_s < JANUARY.seconds[0] < end_s
    with pytest.raises(ValueError, match="before it starts"):
        Period(JANUARY.last, JANUARY.first)


def test_days_as_people_and_dicom_write_them():
    assert parse_day("2026-01-31") == parse_day("20260131") == JANUARY.last
    with pytest.raises(ValueError, match="is no date"):
        parse_day("01/02/2026")
