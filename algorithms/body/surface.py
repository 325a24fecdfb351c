"""Closed surfaces of the body and the lungs for field solvers, by marching cubes."""

from typing import Any

import numpy as np

from algorithms.geometry import Floats, Vector
from algorithms.result import Mesh

CLEARANCE = 0.02  # of each voxel's share from a half: nearer, the vertices of several edges would coincide
VOLUME_ERROR_RATIO = 0.01  # flat facets cut corners, which costs a small lung more than this
LARGEST_SHIFT = 2.0  # the natural logarithm of the weight that moves a vertex most of the way along its edge


def surface_mesh(shares: Floats, origin_mm: Vector, spacing_mm: Vector) -> Mesh | None:
    """The surface around the voxels of `shares[z, y, x]` that are more than half full, with their volume.

    `origin_mm` is the centre of voxel [0, 0, 0]. It and `spacing_mm` are x, y, z. None without such voxels.
    """
    from scipy import optimize  # both are slow to import, and only an export needs them
    from skimage import measure

    excess = np.pad(shares, 1) - np.float32(0.5)
    inside, distance = excess > 0, np.maximum(np.abs(excess), CLEARANCE)
    if not inside.any():
        return None
    marching_cubes: Any = measure.marching_cubes  # it carries no types

    def mesh_at(shift: float) -> Mesh:
        # The default method lets two cubes put triangles on their common face, which is not watertight.
        field = np.where(inside, distance * np.float32(np.exp(shift)), -distance)
        indices, triangles, *_ = marching_cubes(field, 0.0, method="lorensen")
        return Mesh((indices[:, ::-1] - 1.0) * spacing_mm + origin_mm, triangles.astype(np.intp))

    def error(mesh: Mesh) -> float:
        return abs(enclosed_volume_l(mesh) / float(inside.sum() * np.prod(spacing_mm) / 1e6) - 1)

    if error(mesh := mesh_at(0.0)) <= VOLUME_ERROR_RATIO:
        return mesh
    bounds = (-LARGEST_SHIFT, LARGEST_SHIFT)
    best = optimize.minimize_scalar(
        lambda shift: error(mesh_at(shift)), bounds=bounds, options={"xatol": 0.05}
    )
    return mesh_at(best.x)


def enclosed_volume_l(mesh: Mesh) -> float:
    """The volume inside a closed mesh: negative if it is inside out."""
    return float(np.linalg.det(mesh.vertices_mm[mesh.triangles]).sum()) / 6e6
