import math
from collections import Counter

import numpy as np
import pytest

from algorithms.body.model import measure_body
from algorithms.body.surface import surface_mesh
from algorithms.result import Anatomy, Declared, Region
from benchmarks.body_shapes import cylinder, scan_of, sphere
from tests.algorithms.body.mannequin import cropped, measured, whole_scan


def mesh_of(shape):
    anatomy = Anatomy(regions=(Region("abdomen", (-120, 120)),))
    return surface_mesh(measure_body(scan_of(shape, 240, step_mm=5), anatomy, Declared(), 600))


def volume_l(mesh):
    return np.linalg.det(mesh.vertices_mm[mesh.triangles]).sum() / 6e6


def test_a_sphere_has_its_radius_and_its_volume():
    mesh = mesh_of(sphere(100))
    assert np.abs(np.linalg.norm(mesh.vertices_mm, axis=1) - 100).mean() < 0.5
    assert volume_l(mesh) == pytest.approx(4 / 3 * math.pi, rel=0.01)


def test_a_cylinder_has_its_volume_without_the_arm_that_touches_it():
    mesh = mesh_of(lambda x, y, z: np.maximum(cylinder(120)(x, y, z), cylinder(40, 157)(x, y, z)))
    assert volume_l(mesh) == pytest.approx(math.pi * 1.2**2 * 2.4, rel=0.01)
    assert mesh.vertices_mm[:, 0].max() < 130


def test_the_mesh_of_a_body_is_watertight_and_ends_where_the_legs_part():
    mesh = surface_mesh(measured(whole_scan()))
    edges = Counter((a, b) for t in mesh.triangles.tolist() for a, b in zip(t, t[1:] + t[:1], strict=True))
    assert set(edges.values()) == {1}
    assert all((b, a) in edges for a, b in edges)
    assert (mesh.vertices_mm[:, 2].min(), mesh.vertices_mm[:, 2].max()) == pytest.approx((-50, 800))
    expected = math.pi * (80**2 * 180 + 55**2 * 80 + 160 * 105 * 590) / 1e6
    assert volume_l(mesh) == pytest.approx(expected, rel=0.015)


def test_legs_alone_have_no_mesh():
    assert surface_mesh(measured(cropped(whole_scan(), z=(-900, -100)))) is None
