"""A tensor-product surface snake of head and trunk, closed around the body and open along it.

The surface is x, y = Bv P Bu' at each level's z, so that it cannot fold along the body and its ends stay
flat. It takes the same semi-implicit step as the curves in `snakes`. The stiffness is a sum of Kronecker
products, which does not split into one factor for each direction, so the whole sparse matrix is factorised,
once. The force comes from the distance to the outlines at each level.
"""

import math
from dataclasses import replace
from itertools import groupby

import numpy as np
from scipy import ndimage, sparse, spatial
from scipy.sparse.linalg import splu

from algorithms.body.contours import enclosed_area
from algorithms.body.splines import Basis
from algorithms.geometry import Floats
from algorithms.result import Body, Masks, Mesh, Outline

SPANS_AROUND = 32
SAMPLES_AROUND = 96
SPAN_ALONG_MM = 15.0  # short enough to follow the chin and the shoulders
FEWEST_LEVELS = 4
EDGE_POINTS = 400  # of each outline: about 3 mm apart around a trunk
TENSION = 0.001
RIGIDITY = 0.01
STEPS = 5
OFF_CENTRE_MM = 45.0  # an outline further from the one before, and not around its centre, is a limb
WAIST_DEPTHS_MM = (8.0, 16.0, 24.0, 32.0, 40.0)  # half the widths over which an arm may touch the trunk
ARM_DEPTH_RATIO = 0.65  # of the trunk's half thickness: a thicker part is a thigh
LEAST_KEPT_SHARE = 0.3  # of an outline: with less left, the thin part was the head between raised arms


def surface_mesh(body: Body) -> Mesh | None:
    """None where too little of head and trunk is in view. An arm pressed flat to the trunk is part of it."""
    if body.trunk_z_mm is None:
        return None
    step_mm = body.masks.spacing_mm[2]
    low, high = body.trunk_z_mm[0] - step_mm, body.trunk_z_mm[1] + step_mm
    trunk = _trunk(
        [outline for outline in body.outlines if outline.tissue == "body" and low <= outline.z_mm <= high]
    )
    if len(trunk) < FEWEST_LEVELS:
        return None
    rings = fit_surface([_without_arms(outline, body.masks) for outline in trunk])
    half_level = np.array([0, 0, step_mm / 2])
    return _close(np.concatenate([rings[:1] - half_level, rings, rings[-1:] + half_level]))


def _trunk(outlines: list[Outline]) -> list[Outline]:
    """One outline a level: from the largest of all, both ways, for as long as one continues it."""
    solid = [outline for outline in outlines if _area(outline) > 0]
    levels = [list(level) for _, level in groupby(solid, key=lambda outline: outline.z_mm)]
    if not levels:
        return []
    widest = max(range(len(levels)), key=lambda level: max(map(_area, levels[level])))
    start = max(levels[widest], key=_area)
    return [*_follow(start, levels[:widest][::-1])[::-1], start, *_follow(start, levels[widest + 1 :])]


def _follow(last: Outline, levels: list[list[Outline]]) -> list[Outline]:
    followed = []
    for level in levels:
        centre = last.points_mm[:, :2].mean(0)
        continuing = [
            outline
            for outline in level
            if _holds(outline, centre)
            or np.linalg.norm(outline.points_mm[:, :2].mean(0) - centre) < OFF_CENTRE_MM
        ]
        if not continuing:
            break
        last = max(continuing, key=lambda outline: (_holds(outline, centre), _area(outline)))
        followed.append(last)
    return followed


def _without_arms(outline: Outline, masks: Masks) -> Outline:
    """Leaves out the points around each thin part that hangs on the rest by a waist."""
    spacing, origin = np.array(masks.spacing_mm), np.array(masks.origin_mm)
    level = np.pad(masks.body[round((outline.z_mm - origin[2]) / spacing[2])].T, 1)
    depth_mm = ndimage.distance_transform_edt(level, spacing[:2])
    kept = np.ones(len(outline.points_mm), bool)
    for waist_mm in WAIST_DEPTHS_MM:
        cores, count = ndimage.label(depth_mm > waist_mm)
        if count < 2:
            continue
        thin = ~np.isin(cores[cores > 0], cores[depth_mm > max(waist_mm, ARM_DEPTH_RATIO * depth_mm.max())])
        if thin.any():
            centres = spatial.KDTree((np.argwhere(cores) - 1) * spacing[:2] + origin[:2])
            kept &= ~thin[centres.query(outline.points_mm[:, :2])[1]]
    return replace(outline, points_mm=outline.points_mm[kept]) if kept.mean() > LEAST_KEPT_SHARE else outline


def _area(outline: Outline) -> float:
    return float(enclosed_area(outline.points_mm.T[:2]))


def _holds(outline: Outline, point: Floats) -> bool:
    """By the winding number."""
    rays = (outline.points_mm[:, :2] - point) @ (1, 1j)
    return bool(np.angle(np.roll(rays, -1) * rays.conj()).sum() > math.pi)


def fit_surface(outlines: list[Outline]) -> Floats:
    """The surface's points at the levels of `outlines`, which ascend. Shape (levels, around, 3)."""
    z_mm = np.array([outline.z_mm for outline in outlines])
    around = Basis(SPANS_AROUND)
    along = Basis(max(1, min(round(np.ptp(z_mm) / SPAN_ALONG_MM), len(z_mm) - 3)), closed=False)
    u = around.at(np.arange(SAMPLES_AROUND) * SPANS_AROUND / SAMPLES_AROUND)
    v = along.at((z_mm - z_mm[0]) / np.ptp(z_mm) * along.spans)
    weight = SPANS_AROUND / SAMPLES_AROUND * along.spans / len(z_mm)
    terms = {(1, 0): TENSION, (0, 1): TENSION, (2, 0): RIGIDITY, (1, 1): 2 * RIGIDITY, (0, 2): RIGIDITY}
    matrix = weight * sparse.kron(sparse.csr_array(v.T @ v), sparse.csr_array(u.T @ u))
    for (dv, du), factor in terms.items():
        matrix += factor * sparse.kron(sparse.csr_array(along.gram(dv)), sparse.csr_array(around.gram(du)))
    factors = splu(sparse.csc_matrix(matrix), permc_spec="NATURAL")  # banded as it stands

    def fit(targets: Floats) -> Floats:
        spread = weight * v.T @ (np.ascontiguousarray(np.moveaxis(targets, -1, 0)) @ u)
        controls = factors.solve(spread.reshape(2, -1).T).T.reshape(spread.shape)
        return np.asarray(np.moveaxis(v @ np.ascontiguousarray(controls) @ u.T, 0, -1))

    edges = [spatial.KDTree(_resample(outline, EDGE_POINTS)) for outline in outlines]
    points = fit(_aligned([_resample(outline, SAMPLES_AROUND) for outline in outlines]))
    for _ in range(STEPS):
        points = fit(
            np.array([edge.data[edge.query(ring)[1]] for edge, ring in zip(edges, points, strict=True)])
        )
    return np.dstack([points, np.broadcast_to(z_mm[:, None], points.shape[:2])])


def _resample(outline: Outline, count: int) -> Floats:
    loop = np.concatenate([outline.points_mm[:, :2], outline.points_mm[:1, :2]])
    travelled = np.concatenate([[0], np.linalg.norm(np.diff(loop, axis=0), axis=1).cumsum()])
    wanted = np.arange(count) * travelled[-1] / count
    return np.column_stack([np.interp(wanted, travelled, axis) for axis in loop.T])


def _aligned(rings: list[Floats]) -> Floats:
    """Each ring with its points shifted to lie nearest to those of the one before, so that none twists."""
    shifts = np.add.outer(np.arange(SAMPLES_AROUND), np.arange(SAMPLES_AROUND)) % SAMPLES_AROUND
    aligned = rings[:1]
    for ring in rings[1:]:
        aligned.append(ring[shifts[((ring[shifts] - aligned[-1]) ** 2).sum((1, 2)).argmin()]])
    return np.array(aligned)


def _close(rings: Floats) -> Mesh:
    """Two triangles for each cell between the rings, and a fan at either end."""
    here = np.arange(rings.size // 3).reshape(rings.shape[:2])
    beside = np.roll(here, -1, axis=1)
    bottom, top = (np.full_like(here[0], here.size + end) for end in (0, 1))
    corners = [
        (here[:-1], beside[:-1], beside[1:]),
        (here[:-1], beside[1:], here[1:]),
        (bottom, beside[0], here[0]),
        (top, here[-1], beside[-1]),
    ]
    triangles = np.concatenate([np.stack(triangle, -1).reshape(-1, 3) for triangle in corners])
    return Mesh(np.concatenate([rings.reshape(-1, 3), rings[[0, -1]].mean(1)]), triangles)
