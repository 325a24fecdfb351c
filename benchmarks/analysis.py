"""From the files of a 360-slice pre-scan to finished results, beside pydicom reading and decoding them.

    python benchmarks/analysis.py [--rounds N] [FOLDER]

FOLDER holds one scan; without it a patient is simulated. The targets: 5 times pydicom's time, and 500 MB.
"""

import argparse
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pydicom

from algorithms.analysis import analyse
from algorithms.anatomy import load_models
from algorithms.simulation.patient import simulated_scan
from dicom_io.reading import load_scan
from dicom_io.reading.files import find_files
from dicom_io.reading.sorting import sort_files
from dicom_io.simulated import mr_datasets, save_datasets
from dicom_io.writing import Options, write_outputs

SLICES = 360
COIL_LENGTH_MM = 600.0
PYDICOM = """
import pathlib, pydicom, sys
[pydicom.dcmread(path).pixel_array for path in pathlib.Path(sys.argv[1]).iterdir()]
"""
#: Reports its own high-water mark: a child's `ru_maxrss` starts at its parent's size.
LOCATE = """
import atexit, re, sys
from plugin.cli import app
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
app(["locate", sys.argv[1], "--json", "--out", sys.argv[2]])
"""

seconds: dict[str, list[float]] = defaultdict(list)


@contextmanager
def timed(stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage].append(time.perf_counter() - start)


def measure(folder: Path, out: Path, rounds: int) -> None:
    models, paths = load_models(), sorted(folder.iterdir())
    for _ in range(rounds):
        with timed("pydicom"):
            for path in paths:
                _ = pydicom.dcmread(path).pixel_array
        with timed("Files to finished results"):
            with timed("  read, group, decode"):
                [group] = sort_files(find_files([folder])).groups
                scan = load_scan(group)
            with timed("  analyse"):
                result = analyse(scan.slices, scan.declared, models, COIL_LENGTH_MM)
            with timed("  write reports, captures, PNGs, JSON"):
                options = Options(simple_report=True)
                write_outputs(scan, result, out, model_fingerprint=models.fingerprint, options=options)
        with timed("pydicom, as a new process"):
            subprocess.run([sys.executable, "-c", PYDICOM, folder], check=True)
        with timed("`locate --out`, as a new process"):
            done = subprocess.run(
                [sys.executable, "-c", LOCATE, folder, out], check=True, stdout=subprocess.PIPE
            )
    found = f"{len(result.anatomy.landmarks)} landmarks, {'a' if result.body else 'no'} body model"
    print(f"{len(scan.slices)} slices: {result.status}, {found}. Medians of {rounds} rounds.\n")
    print("| Stage | Seconds | Times pydicom | Share |\n|---|---|---|---|")
    whole = median(seconds["Files to finished results"])
    for stage, times in seconds.items():
        peer = median(seconds["pydicom, as a new process" if "new process" in stage else "pydicom"])
        share = f"{median(times) / whole:.0%}" if stage.startswith(" ") else ""
        print(f"| {stage.strip()} | {median(times):.2f} | {median(times) / peer:.2f} | {share} |")
    print(f"\nPeak memory of `locate --out`: {int(done.stdout.split()[-1]) * 1024 / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch, "in")
        if not arguments.folder:
            slices = simulated_scan("prescan").slices
            start = max(0, len(slices) - SLICES) // 2  # only air is dropped
            save_datasets(mr_datasets(slices[start : start + SLICES]), folder)
        measure(folder, Path(scratch, "out"), arguments.rounds)


if __name__ == "__main__":
    main()
