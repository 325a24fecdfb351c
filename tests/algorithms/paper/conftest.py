from functools import cache

import pytest

from algorithms.anatomy import SHIPPED_MODELS
from algorithms.paper import eigenslices
from algorithms.simulation.patient import simulated_scan
from algorithms.stack import build_stack


@pytest.fixture(scope="session")
def model():
    return eigenslices.load(SHIPPED_MODELS / eigenslices.FILE_NAME)


@pytest.fixture(scope="session")
def prescan():
    """A simulated patient's stack, head towards +z, and its true levels."""

    @cache
    def simulate(**options):
        scan = simulated_scan("prescan", **options)
        return build_stack(scan.slices), scan.levels_z_mm

    return simulate
