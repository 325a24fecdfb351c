"""Accuracy on real MR of every body part, by the independent scorer of the reference data.

    python -m benchmarks.real_cases ../shared [--models DIR] [--use train]

The people marked "check" are scored together, and in their two halves: those who set the thresholds, and
those who are only measured.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path

from benchmarks.accuracy import locate
from plugin.training.cases import read_labels
from plugin.training.split import threshold_subjects


def _scorer(shared: Path, *arguments: str | Path) -> str:
    command = [sys.executable, "-B", shared / "scoring/real.py", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def render(shared: Path, out: Path, ids: Collection[str]) -> None:
    """Each case as DICOM, typed rightly and wrongly."""
    _scorer(shared, "render", shared / "real", out, "--only", *ids)


def score(shared: Path, cases: Path, results: Path, subjects: Collection[str], *options: str) -> str:
    truth = [case for case in json.loads((cases / "truth.json").read_text()) if case["subject"] in subjects]
    (chosen := cases / "chosen.json").write_text(json.dumps(truth))
    return _scorer(shared, "score", chosen, results, *options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--use", choices=["check", "train"], default="check")
    args = parser.parse_args()
    labels = [label for label in read_labels(args.shared / "real") if label.use == args.use]
    everyone, half = {label.subject for label in labels}, threshold_subjects(labels)
    groups = {"Everyone": everyone} | (
        {"Set the thresholds": half, "Only measured": everyone - half} if half else {}
    )
    with tempfile.TemporaryDirectory() as name:
        render(args.shared, cases := Path(name), [label.id for label in labels])
        results = locate(cases, args.models)
        for title, subjects in groups.items():
            print(f"{title}: {len(subjects)}\n{score(args.shared, cases, results, subjects, '--faults')}")


if __name__ == "__main__":
    main()
