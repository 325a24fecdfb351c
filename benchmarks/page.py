"""How long the web page takes with 100,000 scans on record, beside the same page with 100.

The times are CPU time of client and server together.

    python benchmarks/page.py
"""

import random
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from plugin.config import Config, Listen, Web
from plugin.node.database import Database
from plugin.node.folder import DataFolder
from plugin.node.node import Node

SIZES = (100, 100_000)
ROUNDS = 21
PATHS = (
    "/",
    "/?before=60",
    "/?scanner=MR3",
    "/?state=mismatch",
    "/?accession=A7",
    "/?scanner=MR3&state=parked",  # matches nothing, the worst case for an index
    "/?scanner=retired&state=delivered",
    "/scans/7",
    "/queues",
    "/metrics",
)


def fill(database: Database, numbers: range) -> None:
    rng = random.Random(0)
    with database.transaction():
        for number in numbers:
            database.insert(
                "scans",
                state="located",
                received_at=time.time(),
                acquired_at="2026-01-01T08:00:00",
                scanner=f"MR{rng.randrange(8)}",
                accession_number=f"A{number}",
                series_description="localizer",
                verdict="CHECK POSITION" if rng.random() < 0.01 else "POSITION MATCHES",
                declared_position="HFS",
                entry="head_first",
                posture="supine",
                folder="results/none",
                delivery="delivered",
            )


def milliseconds(connection: HTTPConnection, path: str) -> float:
    start = time.process_time()
    connection.request("GET", path)
    response = connection.getresponse()
    response.read()
    assert response.status == 200, path
    return 1000 * (time.process_time() - start)


def main() -> None:
    columns = []
    with TemporaryDirectory() as scratch:
        config = Config(data_dir=Path(scratch), listen=Listen(port=0), web=Web(port=0))
        with Node(config) as node, closing(Database(DataFolder(config.data_dir).database)) as database:
            assert node.web
            time.sleep(5)  # the worker is loading its models
            for start, end in zip((0, *SIZES), SIZES, strict=False):
                fill(database, range(start, end))
                with closing(HTTPConnection("127.0.0.1", node.web.port)) as connection:
                    columns.append(
                        [median(milliseconds(connection, p) for _ in range(ROUNDS)) for p in PATHS]
                    )
    print(f"| Address | {' | '.join(f'{size:,} scans, ms' for size in SIZES)} |\n|---|---|---|")
    for path, few, many in zip(PATHS, *columns, strict=True):
        print(f"| `{path}` | {few:.1f} | {many:.1f} |")


if __name__ == "__main__":
    main()
