"""The body model for field solvers: its surface as STL and its masks as NIfTI."""

import struct
from pathlib import Path
from typing import Any, cast

import numpy as np

from algorithms.body.surface import surface_mesh
from algorithms.result import ADVICE, Body, Masks, Mesh

_STL_HEADER_BYTES = 80
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


def write_body_files(body: Body, folder: Path) -> tuple[Path, ...]:
    paths = [folder / "body-mask.nii.gz", folder / "lung-mask.nii.gz"]
    for path, mask in zip(paths, (body.masks.body, body.masks.lung), strict=True):
        _write_nifti(path, mask.astype(np.uint8), body.masks)
    if mesh := surface_mesh(body):
        paths.append(folder / "body-surface.stl")
        write_stl(paths[-1], mesh)
    return tuple(paths)


def _write_nifti(path: Path, voxels: np.typing.NDArray[np.uint8], grid: Masks) -> None:
    import nibabel  # slow to import, and the node never needs it

    lps = np.diag([*grid.spacing_mm, 1.0])
    lps[:3, 3] = grid.origin_mm
    image = cast(Any, nibabel).Nifti1Image(voxels.T, np.diag([-1, -1, 1, 1]) @ lps)  # NIfTI is RAS
    image.set_qform(image.affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = ADVICE
    image.to_filename(path)


def write_stl(path: Path, mesh: Mesh) -> None:
    """Binary STL in mm. "SPACE=LPS" is how 3D Slicer learns the axes."""
    corners = mesh.vertices_mm[mesh.triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    triangles = np.zeros(len(corners), _STL_TRIANGLE)
    triangles["normal"], triangles["corners"] = normals / np.where(lengths > 0, lengths, 1), corners
    header = f"SPACE=LPS {ADVICE}".encode().ljust(_STL_HEADER_BYTES)[:_STL_HEADER_BYTES]
    path.write_bytes(header + struct.pack("<I", len(triangles)) + triangles.tobytes())
