"""Real localizers as thin volumes to train on, since the reference volumes show little knee or spine MR."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from algorithms.result import LandmarkName
from algorithms.stack import parallel_families, stack_of
from dicom_io.reading import load_scan
from plugin.training.bodies import Entry, Volume

#: The series that take part, with model-labelled levels along their header's z; none for a test object.
#: All other series stay out of every training.
ROUGH_LEVELS_Z_MM: dict[str, dict[LandmarkName, float]] = {
    "siemens-essenza-knee-ffs-jpegll": {"knee": 2},
    "x-hitachi-airis-lumbar-jis": {"lung_base": 165, "hip": -155},
    "ge-premier-phantom-hfs": {},
}


def read_localizers(folder: Path) -> Iterator[Volume]:
    """A volume for each plane of each series."""
    for name, levels in ROUGH_LEVELS_Z_MM.items():
        for family in parallel_families(load_scan(sorted((folder / name).iterdir())).slices):
            stack = stack_of(family)
            layers = np.flatnonzero(stack.voxels.any((1, 2)))
            voxels, bottom = stack.voxels[layers[0] : layers[-1] + 1], stack.axis_mm(2)[layers[0]]
            rough = {landmark: z - bottom for landmark, z in levels.items()}
            entry = Entry(id=name, subject=name, kind="mr", rough_levels_mm=rough, planes=(stack.plane,))
            yield Volume(entry, voxels * (1000 / np.percentile(voxels, 99.5)), None, stack.spacing_mm)
