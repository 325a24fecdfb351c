"""Whole real exams, rebuilt with the pixels of a simulated patient, sent to a node with its defaults."""

from collections import Counter
from functools import partial

import numpy as np
import pydicom
from scipy import ndimage

from algorithms.simulation.figure import Build, simulate_figure
from algorithms.simulation.patient import VOXEL_MM
from algorithms.simulation.tissues import signals
from benchmarks.node_bench import warm_bench
from tests.integration.exams import read_exams, rebuild
from tests.integration.harness import evidence, reports
from tests.integration.peers import RawSender

#: By the first word of an exam's name: the landmark near the isocentre, and the offset along x and z in mm.
CENTRES = {
    "ankle": ("ankle", 90, 0),
    "both": ("knee", 90, 0),
    "breast": ("lung_base", 0, 80),
    "elbow": ("lung_base", 220, -50),
    "head": ("head_top", 0, -100),
    "hip": ("hip", 0, 0),
    "knee": ("knee", 90, 0),
    "lumbar": ("hip", 0, 180),
    "prostate": ("hip", 0, 0),
    "shoulder": ("lung_apex", 150, 0),
    "spine": ("lung_base", 0, 100),
}
COARSER = 4  # the figure is sampled at every fourth pixel, which is still finer than its voxels


def _paint(volume, centre, image):
    rows, columns = np.indices([-(-side // COARSER) for side in image.pixels.shape]) * COARSER
    indices = image.to_patient(rows, columns)[..., ::-1] / VOXEL_MM + centre
    coarse = ndimage.map_coordinates(volume, np.moveaxis(indices, -1, 0), order=1)
    coarse = np.hypot(coarse, np.random.default_rng(0).normal(0, 0.02, coarse.shape))
    return 1000 * np.kron(coarse, np.ones((COARSER, COARSER)))[: len(image.pixels), : image.pixels.shape[1]]


def whole_exams(folder, shared):
    figure = simulate_figure(Build(), np.random.default_rng(0), VOXEL_MM)
    volume, exams = signals("gradient_echo")[figure.labels], read_exams(shared)
    _, middle_y, middle_x = ndimage.center_of_mass(figure.labels > 0)
    with warm_bench(folder) as bench:
        for path in bench.pacs.iterdir():
            path.unlink()
        for exam in exams:
            landmark, x_mm, z_mm = CENTRES[exam["id"].split("-")[0]]
            centre = (figure.levels_mm[landmark] + z_mm) / VOXEL_MM, middle_y, middle_x + x_mm / VOXEL_MM
            with RawSender(bench.node.port) as sender:
                assert {
                    sender.store(data).Status for data in rebuild(exam, partial(_paint, volume, centre))
                } == {0}
        bench.await_idle()
        alarms = len(bench.hooks)
    received = {path: pydicom.dcmread(path, stop_before_pixels=True) for path in bench.pacs.iterdir()}
    sizes, right, cited = Counter(), 0, 0
    for path, dataset in received.items():
        sizes[dataset.PatientID] += path.stat().st_size
    for exam in exams:
        own = [report for report in reports(received.values()) if report.PatientID == exam["id"]]
        scouts = {entry["number"] for entry in exam["series"] if entry["localizer"]}
        right += len(own) == bool(scouts) or (exam["id"] == "both-knees-ge" and len(own) == 2)
        cited += len({int(uid.split(".")[-2]) for report in own for uid in evidence(report)} - scouts)
    yield (
        f"{len(exams)} whole exams, with simulated pixels",
        f"{right} got one result (or none, without a scout); {len(reports(received.values()))} reports; "
        f"{cited} diagnostic series cited; {alarms} alerts; at most {max(sizes.values()) / 1e6:.2f} MB each",
    )
