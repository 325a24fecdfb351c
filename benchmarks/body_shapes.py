"""Shapes with known answers, imaged as a pre-scan images them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from algorithms.body import standard
from algorithms.body.model import add_body_model
from algorithms.geometry import Floats, vector
from algorithms.proportions import LANDMARK_DEPTHS_MM, LENGTH_MM, REGION_DEPTHS_MM
from algorithms.result import Anatomy, BodyOptions, Declared, Landmark, Mesh, Region, Result
from algorithms.stack import Stack

PIXEL_MM = 500 / 64
SUBSAMPLES = (5, 5, 3)  # of a voxel, along x, y and z
ABDOMEN = Anatomy(regions=(Region("abdomen", (-100, 100)),))  # a place for a shape that has none

#: From x, y and z in mm to the signal, which is about 1 for tissue.
Shape = Callable[[Floats, Floats, Floats], Floats]


def cylinder(radius_mm: float, x_mm: float = 0.0, y_mm: float = 0.0) -> Shape:
    return lambda x, y, z: (np.hypot(x - x_mm, y - y_mm) < radius_mm) + 0.0 * z


def sphere(radius_mm: float) -> Shape:
    return lambda x, y, z: (x * x + y * y + z * z < radius_mm**2) * 1.0


def standard_shape(body: standard.StandardBody) -> Shape:
    """The standard body around z = 0, with its head towards +z."""
    widening = body.area_ratio**0.5

    def shape(x: Floats, y: Floats, z: Floats) -> Floats:
        depth, across, down = LENGTH_MM / 2 - z / body.length_ratio, np.abs(x) / widening, y / widening
        tables = (standard.TRUNK_WIDTH_MM, standard.TRUNK_THICKNESS_MM, standard.ARM_DIAMETER_MM)
        width, thickness, arm = (standard.size_at(table, depth) / 2 for table in tables)
        arm *= depth > standard.ARMPIT_MM
        leg = standard.size_at(standard.LEG_DIAMETER_MM, depth) / 2
        lung = np.sqrt(50 * standard.size_at(standard.LUNG_AREA_CM2, depth) / np.pi)
        trunk = np.hypot(across * thickness, down * width) < width * thickness
        limbs = (np.hypot(across - 240, down) < arm) | (np.hypot(across - 105, down) < leg)
        return (trunk | limbs) - 0.97 * (np.hypot(across - 70, down) < lung)

    return shape


def standard_anatomy(body: standard.StandardBody) -> Anatomy:
    """The landmarks and regions of `standard_shape`."""

    def z_mm(depth_mm: float) -> float:
        return (LENGTH_MM / 2 - depth_mm) * body.length_ratio

    landmarks = [Landmark(name, (0, 0, z_mm(depth)), 10) for name, depth in LANDMARK_DEPTHS_MM.items()]
    regions = [Region(name, (z_mm(bottom), z_mm(top))) for name, (top, bottom) in REGION_DEPTHS_MM.items()]
    return Anatomy(1, (0, 1, 0), tuple(landmarks), tuple(regions))


def modelled(stack: Stack, anatomy: Anatomy = ABDOMEN, coil_mm: float = 600.0, **typed: Any) -> Result:
    """A shape is no person to the detectors, so this gives it to the body model with a known anatomy."""
    located = Result("located", anatomy=anatomy, stack=stack)
    return add_body_model(located, (), Declared(**typed), BodyOptions(coil_mm))


def standard_body_ratios(weight_kg: float, size_m: float) -> list[float | None]:
    """The power of an image of the standard body over its own, at each table position."""
    body = standard.StandardBody(weight_kg, size_m)
    stack = scan_of(standard_shape(body), 1000 * size_m + 80, step_mm=5, field_mm=680)
    found = modelled(stack, standard_anatomy(body), weight_kg=weight_kg, height_m=size_m).body
    return [position.power_vs_standard for position in found.sar.positions] if found else []


def cylinder_ratios(radius_mm: float = 140.0) -> list[tuple[float | None, float]]:
    """The measured and the analytic ratio of a cylinder that lies where the standard body's hips do."""
    body, coil_mm = standard.StandardBody(60, 1.76), 200.0
    anatomy = Anatomy(
        1, landmarks=(Landmark("hip", (0, 0, 0), 10),), regions=(Region("pelvis", (-150, 150)),)
    )
    found = modelled(scan_of(cylinder(radius_mm), 300), anatomy, coil_mm, weight_kg=60, height_m=1.76).body
    moment_mm5 = np.pi * radius_mm**4 / 2 * coil_mm
    return [
        (
            row.power_vs_standard,
            moment_mm5 / body.moment_in_coil_mm5(LANDMARK_DEPTHS_MM["hip"] - row.centre_z_mm, coil_mm),
        )
        for row in (found.sar.positions if found else ())
    ]


def is_watertight(mesh: Mesh) -> bool:
    """Whether each edge runs once each way, with the vertices merged as a reader of STL merges them."""
    _, merged = np.unique(mesh.vertices_mm.astype(np.float32), axis=0, return_inverse=True)
    starts = merged.ravel()[mesh.triangles]
    ends = np.roll(starts, 1, axis=1)
    forward, backward = np.sort(starts << 32 | ends, None), np.sort(ends << 32 | starts, None)
    return bool((forward == backward).all() and np.diff(forward).all() and (starts != ends).all())


def scan_of(
    shape: Shape,
    length_mm: float,
    *,
    step_mm: float = 10.0,
    pixel_mm: float = PIXEL_MM,
    field_mm: float = 500.0,
    noise: float = 0.015,
) -> Stack:
    """A stack around the origin, with partial volume and Rician noise."""
    spacing = np.array([pixel_mm, pixel_mm, step_mm])
    counts = np.rint((field_mm, 500, length_mm) / spacing).astype(int)
    origin = -spacing * (counts - 1) / 2 + (1.3, -2.1, 0)  # no edge falls on the grid by design
    x, y, z = (
        (start + step * ((np.arange(count * fine) + 0.5) / fine - 0.5)).astype(np.float32)
        for start, step, count, fine in zip(origin, spacing, counts, SUBSAMPLES, strict=True)
    )
    blocks = (SUBSAMPLES[2], counts[1], SUBSAMPLES[1], counts[0], SUBSAMPLES[0])
    slabs = z.reshape(-1, SUBSAMPLES[2], 1, 1)
    clean = np.array([shape(x, y[:, None], slab).reshape(blocks).sum((0, 2)).sum(-1) for slab in slabs])
    real, imaginary = np.random.default_rng(0).normal(0, noise, (2, *clean.shape))
    voxels = (1000 * np.hypot(clean / np.prod(SUBSAMPLES) + real, imaginary)).astype(np.float32)
    return Stack(voxels, np.ones(voxels.shape, bool), vector(origin), vector(spacing), "axial", True)
