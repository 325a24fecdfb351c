"""`scoutmark review` of past studies in Orthanc, beside sending the same studies to a node.

python -m benchmarks.review [--studies 200]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.plugin.review.past import (
    PERIOD,
    archive_of,
    content_of,
    counts_of,
    past_study,
    report_of,
    scoutmark,
)

VERDICTS = "confirmed", "contradicted", "unchecked"


def _row(name, counts, *cells):
    totals = [counts[1][key] for key in ("exams", *VERDICTS)]
    print("|", " | ".join(map(str, [name, *totals, *cells])), "|", flush=True)


def compare(folder, count):
    def studies():
        return map(past_study, range(count))

    print("| Way | Exams | Confirmed | Contradicted | Unchecked | Same as the node | Orthanc | Studies/min |")
    print("|---" * 8 + "|")
    reported = counts_of(report_of(studies(), folder / "node"))
    _row("Sent to the node", reported, "", "", "")
    with archive_of(studies(), folder / "orthanc") as orthanc:
        before = content_of(orthanc)
        for way, options in orthanc.ways.items():
            start = time.monotonic()
            done = scoutmark("review", *PERIOD, *options, "--rate", 1e6, "--state", way, "--json", cwd=folder)
            rate = count / (time.monotonic() - start) * 60
            assert done.returncode == 0, done.stderr
            counts = counts_of(done.stdout)
            state = "unchanged" if content_of(orthanc) == before else "CHANGED"
            _row(way, counts, "yes" if counts == reported else "NO", state, f"{rate:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    with TemporaryDirectory() as folder:
        compare(Path(folder), parser.parse_args().studies)


if __name__ == "__main__":
    main()
