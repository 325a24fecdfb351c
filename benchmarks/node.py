"""The node beside dcmtk's storescp and Orthanc, all on loopback. Each part prints its rows of one table.

python -m benchmarks.node [--quick] [--only receiving latency exams size load kills]

On two cores, `kills` takes ten minutes and each other part at most three.
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.node_bench import NO_DELAY, SLICES, send, warm_bench, write_prescan, write_three_planes
from benchmarks.node_exams import whole_exams
from benchmarks.node_kills import kills
from tests.integration.peers import Orthanc
from tests.integration.tools import storescp

SENDERS = 10
SHARED = Path(__file__).parents[2] / "shared"
TRICKLE_S = 5.0


def _race(folder, bench, repeats, environment):
    """The node's time as a share of Orthanc's, with the medians. The receivers take turns."""
    times = {"node": [], "Orthanc": [], "storescp, which syncs nothing,": []}
    with (
        patch.dict(os.environ, environment),
        storescp(folder / "storescp") as port,
        Orthanc(folder / "orthanc", Plugins=[]) as orthanc,
    ):
        for _ in range(repeats):
            scan = write_prescan(folder)
            for each, receiver in zip(times.values(), (bench.node.port, orthanc.port, port), strict=True):
                os.sync()
                each.append(send(receiver, scan))
                bench.await_idle()
    medians = ", ".join(f"{name} {median(values):.2f} s" for name, values in times.items())
    ratio = median(times["node"]) / median(times["Orthanc"])
    return f"{ratio:.2f} of Orthanc's time ({medians}; median of {repeats})"


def receiving(folder, repeats):
    with warm_bench(folder) as bench:
        # The peers get the switch as well, or they would wait on their own side.
        yield (
            f"Receiving {SLICES} slices durably, with TCP_NODELAY",
            _race(folder / "a", bench, repeats, NO_DELAY),
        )
        # Once is enough: the peers' half minute is all timers.
        yield "The same from storescu as Debian ships it", _race(folder / "b", bench, 1, {})


def _spread(seconds):
    return f"median {median(seconds):.2f} s, longest {max(seconds):.2f} s of {len(seconds)}"


def latency(folder, repeats):
    def timed(scan):
        """From the last image's Success to the alert, if one comes, and to the whole result."""
        send(bench.node.port, scan, NO_DELAY)
        sent_at = time.time()
        result_s = bench.await_result(scan) - sent_at
        bench.await_idle()
        return [at - sent_at for at in bench.alerts_for(scan)], result_s

    with warm_bench(folder) as bench:
        wrong = [timed(write_three_planes(folder, "FFS")) for _ in range(repeats)]
        right = [timed(write_three_planes(folder, "HFS")) for _ in range(repeats)]
        alerts = [seconds for found, _ in wrong for seconds in found]
        others = sum(len(found) for found, _ in right)
        yield "Last image to the alert, wrongly typed three planes", f"{_spread(alerts)}; {repeats} were sent"
        yield "Alerts for rightly typed ones", f"{others} of {repeats}"
        yield (
            "Last image to the whole result, three planes",
            _spread([seconds for _, seconds in wrong + right]),
        )
        pre_scans = [timed(write_prescan(folder))[1] for _ in range(repeats)]
        yield f"The same for a pre-scan of {SLICES} slices", _spread(pre_scans)
        scan = write_three_planes(folder)
        for path in scan.paths:
            time.sleep(TRICKLE_S)
            send(bench.node.port, replace(scan, paths=[path]), NO_DELAY)
        sent_at = time.time()
        seconds, [exam] = bench.await_result(scan) - sent_at, bench.store.listing.exams(limit=1)
        yield (
            f"Three planes, one image every {TRICKLE_S:.0f} s",
            f"{exam.scan.revision} report, on all images, {seconds:.1f} s after the last",
        )


def size(folder, repeats):
    """The fixed quiet time flatters the total, so receiving and processor time are compared as well."""

    def measure(count):
        scan = write_prescan(folder, count)
        os.sync()
        cpu_s, start = bench.cpu_s(), time.time()
        seconds = send(bench.node.port, scan, NO_DELAY), bench.await_result(scan) - start
        bench.await_idle()
        return *seconds, bench.cpu_s() - cpu_s

    with warm_bench(folder) as bench:
        runs = [(measure(SLICES), measure(5 * SLICES)) for _ in range(repeats)]
    usual, large = (
        [median(values) for values in zip(*each, strict=True)] for each in zip(*runs, strict=True)
    )
    pairs = list(zip(("receiving", "first image to result", "processor time"), usual, large, strict=True))
    text = "; ".join(f"{name} {b / a:.1f} times ({a:.1f} s, {b:.1f} s)" for name, a, b in pairs)
    yield "A series five times the usual size", text


def load(folder, count):
    scans, samples = [write_prescan(folder / "scans") for _ in range(count)], []
    os.sync()
    with warm_bench(folder) as bench, ThreadPoolExecutor(SENDERS) as pool:
        start = time.time()
        sent = pool.map(lambda scan: send(bench.node.port, scan), scans)
        while time.time() < start + 60 + 10 * count:
            samples.append(bench.memory_mb())
            exams = bench.store.listing.exams(delivery="delivered", limit=2 * count)
            records = [exam.scan for exam in exams if exam.id > 1]
            if (delivered := sum(each.image_count == SLICES for each in records)) == count:
                break
            time.sleep(0.5)
        seconds = time.time() - start
        list(sent)
    half = max(1, len(samples) // 2)
    early, late = (
        [max(each) for each in zip(*part, strict=True)] for part in (samples[:half], samples[-half:])
    )
    yield (
        f"{SENDERS} senders at once, {count} scans",
        f"{delivered} delivered, {sum(each.revision - 1 for each in records)} revised; "
        f"{count / seconds * 3600:,.0f} scans an hour; peak memory in the first and second half: "
        f"node {early[0]:.0f} and {late[0]:.0f} MB, worker {early[1]:.0f} and {late[1]:.0f} MB",
    )


def main():
    parts = {
        "receiving": (receiving, 7, 1),
        "latency": (latency, 7, 1),
        "exams": (whole_exams, SHARED, SHARED),
        "size": (size, 3, 1),
        "load": (load, 50, 10),
        "kills": (kills, 1000, 30),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small trial of the benchmark itself")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    print("| Figure | Measured |\n|---|---|")
    for name in arguments.only:
        measure, full, quick = parts[name]
        with TemporaryDirectory() as folder:  # on a real disk, or syncing costs nothing: see TMPDIR
            for figure, measured in measure(Path(folder), quick if arguments.quick else full):
                print(f"| {figure} | {measured} |", flush=True)


if __name__ == "__main__":
    main()
