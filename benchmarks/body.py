"""Measure the body model against its targets: python -m benchmarks.body [--shared FOLDER]

Needs the reference data and the `benchmark` extra. docs/sar-model.md explains the figures.
"""

import argparse
import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from statistics import mean, median
from typing import get_args

import contourpy
import numpy as np
from scipy.spatial import KDTree

from algorithms.analysis import analyse
from algorithms.anatomy import Models, load_models
from algorithms.body.figures import lung_levels
from algorithms.body.grid import working_grid
from algorithms.body.model import measure_body
from algorithms.body.sar import power_w_per_m
from algorithms.body.sections import measure_sections
from algorithms.body.segmentation import segment
from algorithms.body.tracking import DEFAULT_METHOD, Method, trace_outlines
from algorithms.geometry import Floats
from algorithms.result import Anatomy, Body, Declared
from algorithms.simulation.patient import simulated_scan
from algorithms.stack import build_stack
from benchmarks.body_cases import Case, prescans
from benchmarks.body_shapes import cylinder, scan_of, sphere
from benchmarks.held_out import HELD_OUT_MODELS
from dicom_io.reading import load_scan
from dicom_io.simulated import mr_datasets, save_datasets
from plugin.training.split import CALIBRATION_SUBJECTS, TEST_SUBJECTS

COIL_MM = 600.0
LEAST_LUNG_L = 0.1  # Dice says little of the last sliver of a lung
OUTLINE_STEP_MM = 30.0  # between the levels at which outlines are compared
FINE_MM = 2.0  # the grid on which the true outline is drawn
POINT_MM = 0.5  # between the points at which two outlines are compared
TIMED_RUNS = 7

Row = tuple[str, str, str]  # figure, measured, target
#: For each figure its values, with the person whom each is from.
Tally = dict[str, list[tuple[str, float]]]


def lung_dice(case: Case, body: Body | None) -> float | None:
    """On the scan's own voxels; 0 without a body model, and None where hardly any lung is in view."""
    stack = build_stack(case.scan.slices)
    assert stack is not None
    x, y = (
        np.add.outer(stack.axis_mm(a), np.array([-0.25, 0.25]) * stack.spacing_mm[a]).ravel() for a in (0, 1)
    )
    shares = np.array([case.shares("lung", x, y, z) for z in stack.axis_mm(2)])
    true = shares.reshape(len(shares), len(y) // 2, 2, -1, 2).mean((2, 4)) > 0.5
    if true.sum() * np.prod(stack.spacing_mm) / 1e6 < LEAST_LUNG_L:
        return None
    found = body.masks.lung if body else np.zeros_like(true)
    return float(2 * (true & found).sum() / (true.sum() + found.sum()))


def outline_errors(case: Case, anatomy: Anatomy) -> Iterator[tuple[str, float]]:
    """For each tissue and method, the mean distance from the outlines to the mask's and back, in mm."""
    stack = build_stack(case.scan.slices)
    assert stack is not None
    grid = working_grid(stack)
    found = segment(grid, lung_levels(anatomy, grid.axis_mm(2)))
    assert found is not None
    x, y = (
        np.arange(*(grid.axis_mm(a)[[0, -1]] + np.array([0.5, -0.5]) * grid.spacing_mm[a]), FINE_MM)
        for a in (0, 1)
    )
    for tissue, shares in (("body", found.body), ("lung", found.lung)):
        outlines = {method: trace_outlines(grid, shares, tissue, method) for method in get_args(Method)}
        distances = defaultdict(list)
        for z in grid.axis_mm(2)[2 : -2 : round(OUTLINE_STEP_MM / grid.spacing_mm[2])]:
            curves = {m: [o.points_mm[:, :2] for o in outlines[m] if o.z_mm == z] for m in outlines}
            if not all(curves.values()):
                continue
            lines = contourpy.contour_generator(z=np.pad(case.shares(tissue, x, y, z), 1)).lines(0.5)
            if not lines:
                continue
            true = _densely([(line - 1) * FINE_MM + (x[0], y[0]) for line in lines])
            for method in curves:
                drawn = _densely(curves[method])
                distances[method] += [drawn.query(true.data)[0], true.query(drawn.data)[0]]
        yield from ((f"{tissue} {m}", float(np.concatenate(d).mean())) for m, d in distances.items())


def _densely(curves: Sequence[Floats]) -> KDTree:
    points = []
    for curve in curves:
        loop = np.concatenate([curve, curve[:1]]) @ (1, 1j)
        travelled = np.concatenate([[0], np.abs(np.diff(loop)).cumsum()])
        points.append(np.interp(np.arange(0, travelled[-1] + 1e-9, POINT_MM), travelled, loop))
    joined = np.concatenate(points)
    return KDTree(np.column_stack([joined.real, joined.imag]), balanced_tree=False)


def score_people(cases: Iterator[Case], models: Models) -> Tally:
    tally: Tally = defaultdict(list)
    for case in cases:
        result = analyse(case.scan.slices, case.scan.declared, models, COIL_MM)
        body, figures = result.body, {"answered": float(result.body is not None)}
        if case.masks and (dice := lung_dice(case, body)) is not None:
            figures["dice"] = dice
        if case.masks and body:
            figures["volume"] = abs(body.imaged_volume_l / case.truth["volume_l"] - 1)
            figures.update(outline_errors(case, result.anatomy))
        for name, value in figures.items():
            tally[name].append((case.entry["subject"], value))
    return tally


def people_rows(cases: Iterator[Case], models: Models) -> Iterator[Row]:
    tally = score_people(cases, models)

    def summary(name: str, form: str) -> str:
        if not tally[name]:
            return "none"
        people, values = zip(*tally[name], strict=True)
        return f"{form.format(mean(values))} ({len(values)} scans of {len(set(people))} people)"

    yield "Pre-scans that get a volume", summary("answered", "{:.1%}"), "at least 90 %"
    yield "Volume error", summary("volume", "{:.2%}"), "at most 3 %"
    yield "Lung Dice", summary("dice", "{:.3f}"), "at least 0.92"
    for tissue in ("body", "lung"):
        for method in get_args(Method):
            note = "the default" if method == DEFAULT_METHOD else ""
            yield f"Outline error, {tissue}, {method}", summary(f"{tissue} {method}", "{:.3f} mm"), note


def height_rows(cases: Iterator[Case], models: Models) -> Iterator[Row]:
    errors_mm, count = [], 0
    for case in cases:
        count += 1
        body, levels = (
            analyse(case.scan.slices, case.scan.declared, models, COIL_MM).body,
            case.entry["levels_mm"],
        )
        if body and body.height_m:
            errors_mm.append(abs(1000 * body.height_m.value - (levels["head_top"] - levels["foot_end"])))
    worst = f"{max(errors_mm):.1f} mm off at worst, " if errors_mm else ""
    measured = f"{worst}given for {len(errors_mm)} of {count} scans"
    yield "Height of `xcat_mesh50`", measured, "at most 15 mm"


def shape_rows() -> Iterator[Row]:
    """A test object is no person, so `analyse` gives it no body: these go to the body model itself."""
    radius, length, sigma, omega, field = 0.1, 0.4, 0.5, 2 * math.pi * 64e6, 1e-6  # SI units
    scans = scan_of(cylinder(1000 * radius), 1000 * length), scan_of(sphere(1000 * radius), 1000 * length)
    volumes = math.pi * radius**2 * length, 4 / 3 * math.pi * radius**3
    for name, scan, volume in zip(("Cylinder", "Sphere"), scans, volumes, strict=True):
        body = measure_body(scan, Anatomy(), Declared(), COIL_MM)
        assert body is not None
        yield f"{name}'s volume", f"{body.imaged_volume_l / 1000 / volume - 1:+.2%}", "within 1 %"
    grid = working_grid(scans[0])
    found = segment(grid, np.zeros(len(grid.voxels), bool))
    assert found is not None
    sections = measure_sections(found)
    power = (
        power_w_per_m(sections.moment_mm4, sigma, omega / 2 / math.pi, field).sum() * sections.step_mm / 1000
    )
    yield (
        "Cylinder's power",
        f"{power / (sigma * (omega * field * radius) ** 2 / 4 * volumes[0]) - 1:+.2%}",
        "within 1 %",
    )


def time_rows(models: Models) -> Iterator[Row]:
    """CPU time, as the median of runs that take turns."""
    slices = simulated_scan("prescan").slices
    stack, result = build_stack(slices), analyse(slices, Declared("HFS"), models, COIL_MM)
    if stack is None or result.body is None:
        raise SystemExit(f"The simulated pre-scan got no body model to time: {result.reason}")
    with tempfile.TemporaryDirectory() as scratch:
        files = save_datasets(mr_datasets(slices, position="HFS"), Path(scratch))
        jobs: list[Callable[[], object]] = [
            lambda: load_scan(files),
            lambda: analyse(slices, Declared("HFS"), models, COIL_MM),
            lambda: measure_body(stack, result.anatomy, Declared("HFS"), COIL_MM),
        ]
        runs = [[_seconds(job) for job in jobs] for _ in range(TIMED_RUNS)]
    reading, analysis, body = map(median, zip(*runs, strict=True))
    for name, rest in (("analysing", analysis - body), ("reading and analysing", reading + analysis - body)):
        measured = f"{body / rest:.0%} ({body:.2f} s on {rest:.2f} s)"
        yield f"Time added to {name} {len(slices)} slices", measured, "at most 50 %"


def _seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--people", choices=["test", "calibration"], default="test")
    parser.add_argument("--repeats", type=int, default=3, help="pre-scans of each volume")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not (args.shared / "bodies").is_dir():
        parser.error(f"no reference data in {args.shared}")
    models, people = (
        load_models(HELD_OUT_MODELS),
        TEST_SUBJECTS if args.people == "test" else CALIBRATION_SUBJECTS,
    )
    held_out = prescans(args.shared, lambda entry: entry["subject"] in people, args.repeats, args.seed)
    phantom = prescans(args.shared, lambda entry: entry["id"] == "xcat_mesh50", args.repeats, args.seed)
    header = [("Figure", "Measured", "Target"), ("---", "---", "---")]
    parts = people_rows(held_out, models), height_rows(phantom, models), shape_rows(), time_rows(models)
    for row in chain(header, *parts):
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
