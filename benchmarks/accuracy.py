"""Accuracy on the test people, by the independent renderer and scorer of the reference data.

python -m benchmarks.accuracy ../shared [--models DIR] [--repeats N] [--seed N]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path

from plugin.training.bodies import Entry, read_entries
from plugin.training.split import TEST_SUBJECTS

SCOUTMARK = Path(sys.executable).with_name("scoutmark")


def test_entries(shared: Path) -> list[Entry]:
    return [e for e in read_entries(shared / "bodies/bodies.jsonl") if e.subject in TEST_SUBJECTS]


def render(shared: Path, out: Path, bodies: Collection[str], repeats: int, seed: int) -> None:
    command = [sys.executable, "-B", shared / "scoring/render.py", shared / "bodies", out, "--only", *bodies]
    subprocess.run([*command, f"--repeats={repeats}", f"--seed={seed}"], check=True, capture_output=True)


def locate(cases: Path, models: Path | None) -> Path:
    """The file of what `scoutmark locate` prints for rendered cases."""
    command = [SCOUTMARK, "locate", cases / "dicom", "--json", *(["--models", models] if models else [])]
    with (cases / "results.jsonl").open("w") as results:
        subprocess.run(command, check=True, stdout=results)
    return Path(results.name)


def score(shared: Path, cases: Path, models: Path | None, *options: str) -> str:
    """What the scorer prints of `scoutmark locate` on rendered cases."""
    marked = [cases / "truth.json", locate(cases, models)]
    command = [sys.executable, "-B", shared / "scoring/score.py", *marked, *options]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    entries = test_entries(args.shared)
    with tempfile.TemporaryDirectory() as name:
        cases = Path(name)
        render(args.shared, cases, [entry.id for entry in entries], args.repeats, args.seed)
        count = len(json.loads((cases / "truth.json").read_text()))
        print(f"{count} cases from {len(entries)} volumes of {len({e.subject for e in entries})} people")
        print(score(args.shared, cases, args.models, "--faults"))


if __name__ == "__main__":
    main()
