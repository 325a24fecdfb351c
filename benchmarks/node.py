"""The node beside dcmtk's storescp and Orthanc, all on loopback. Takes about 15 minutes on two cores.

python -m benchmarks.node [--quick] [--only receiving size load kills]
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.node_bench import NO_DELAY, SLICES, send, warm_bench, write_prescan
from benchmarks.node_kills import kills
from tests.integration.peers import Orthanc
from tests.integration.tools import storescp

SENDERS = 10
FLAT_RATIO = 1.1  # of peak memory in the second half of a run to that in the first


def _race(folder, bench, repeats, peer_repeats, environment):
    """Median seconds for each receiver, which take turns; and the node's times from last image to result."""
    times, latencies = {"node": [], "storescp": [], "Orthanc": []}, []
    with (
        patch.dict(os.environ, environment),
        storescp(folder / "storescp") as port,
        Orthanc(folder / "orthanc", Plugins=[]) as orthanc,
    ):
        for turn in range(repeats):
            scan = write_prescan(folder)
            os.sync()
            times["node"].append(send(bench.node.port, scan))
            sent_at = time.time()
            latencies.append(bench.await_result(scan) - sent_at)
            if turn < peer_repeats:
                times["Orthanc"].append(send(orthanc.port, scan))
                times["storescp"].append(send(port, scan))
    medians = {name: median(values) for name, values in times.items()}
    return medians, ", ".join(f"{name} {value:.2f} s" for name, value in medians.items()), latencies


def receiving(folder, repeats):
    with warm_bench(folder) as bench:
        # The peers run once: their half minute is all timers.
        plain, plain_text, latencies = _race(folder / "plain", bench, repeats, 1, {})
        # The peers get the switch as well, or they would wait on their own side.
        quick, quick_text, more = _race(folder / "quick", bench, repeats, repeats, NO_DELAY)
    ratio = min(plain["storescp"], plain["Orthanc"]) / plain["node"]
    yield (
        "Receiving from storescu as Debian ships it",
        f"{ratio:.1f} times as fast ({plain_text})",
        "at least 8",
        ratio >= 8,
    )
    ratio = quick["node"] / quick["Orthanc"]
    text = f"{ratio:.2f} times Orthanc's time ({quick_text}; storescp syncs nothing)"
    yield "Receiving with TCP_NODELAY, durably", text, "at most 1.5", ratio <= 1.5
    latencies += more
    text = f"median {median(latencies):.2f} s, longest {max(latencies):.2f} s of {len(latencies)}"
    yield "Last image to the whole result at the destination", text, "at most 4 s", max(latencies) <= 4


def size(folder, repeats):
    """The fixed quiet time flatters the total, so receiving and processor time are compared as well."""

    def measure(count):
        scan = write_prescan(folder, count)
        os.sync()
        cpu_s, start = bench.cpu_s(), time.time()
        return send(bench.node.port, scan, NO_DELAY), bench.await_result(scan) - start, bench.cpu_s() - cpu_s

    with warm_bench(folder) as bench:
        runs = [(measure(SLICES), measure(10 * SLICES)) for _ in range(repeats)]
    usual, large = (
        [median(values) for values in zip(*each, strict=True)] for each in zip(*runs, strict=True)
    )
    pairs = list(zip(("receiving", "first image to result", "processor time"), usual, large, strict=True))
    text = "; ".join(f"{name} {b / a:.1f} times ({a:.1f} s, {b:.1f} s)" for name, a, b in pairs)
    yield "A series ten times the usual size", text, "at most 12", all(b <= 12 * a for _, a, b in pairs)


def load(folder, count):
    scans, samples = [write_prescan(folder / "scans") for _ in range(count)], []
    os.sync()
    with warm_bench(folder) as bench, ThreadPoolExecutor(SENDERS) as pool:
        start = time.time()
        sent = pool.map(lambda scan: send(bench.node.port, scan), scans)
        while time.time() < start + 60 + 10 * count:
            samples.append(bench.memory_mb())
            records = bench.records.scans(delivery="delivered", limit=2 * count)[:-1]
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
        "all delivered; memory flat",
        delivered == count and sum(late) <= FLAT_RATIO * sum(early),
    )


def main():
    parts = {
        "receiving": (receiving, 5, 1),
        "size": (size, 3, 1),
        "load": (load, 200, 10),
        "kills": (kills, 100, 5),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small trial of the benchmark itself")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    print("| Figure | Measured | Target | Met |\n|---|---|---|---|")
    for name in arguments.only:
        measure, full, quick = parts[name]
        with TemporaryDirectory() as folder:  # on a real disk, or syncing costs nothing: see TMPDIR
            for *cells, met in measure(Path(folder), quick if arguments.quick else full):
                print("|", " | ".join([*cells, "yes" if met else "NO"]), "|", flush=True)


if __name__ == "__main__":
    main()
