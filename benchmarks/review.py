"""`scoutmark review` of past studies in Orthanc, beside sending the same studies to a node.

python -m benchmarks.review [--studies 200]
"""

import argparse
import logging
import time
from concurrent.futures import ThreadPoolExecutor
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


def _review(options, state, count):
    """The counts by one protocol, and the studies a minute."""
    start = time.monotonic()
    done = scoutmark("review", *PERIOD, *options, "--rate", 1e6, "--state", state, "--json", cwd=state.parent)
    assert done.returncode == 0, done.stderr
    return counts_of(done.stdout), count / (time.monotonic() - start) * 60


def compare(folder, count):
    """The node works beside the reviews, on a core of its own."""
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(report_of, map(past_study, range(count)), folder / "node")
        with archive_of(map(past_study, range(count)), folder / "orthanc") as orthanc:
            before, reviews = content_of(orthanc), []
            for way, options in orthanc.ways.items():
                reviews.append((way, *_review(options, folder / way, count), content_of(orthanc) == before))
    reported = counts_of(report.result())
    print("| Way | Exams | Confirmed | Contradicted | Unchecked | Same as the node | Orthanc | Studies/min |")
    print("|---" * 8 + "|")
    _row("Sent to the node", reported, "", "", "")
    for way, counts, rate, unchanged in reviews:
        same = "yes" if counts == reported else "NO"
        _row(way, counts, same, "unchanged" if unchanged else "CHANGED", f"{rate:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    logging.getLogger("scoutmark").setLevel(logging.ERROR)  # no line for each alarm
    with TemporaryDirectory() as folder:
        compare(Path(folder), parser.parse_args().studies)


if __name__ == "__main__":
    main()
