"""The body model for field solvers: its surface as STL and its masks as NIfTI."""

import struct
from pathlib import Path

import numpy as np

from algorithms.body.result import ADVICE, Body, Masks, Mesh
from algorithms.body.surface import surface_mesh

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
    """SimpleITK works in LPS, and writes the RAS that NIfTI wants."""
    import SimpleITK as sitk  # a large library, which the node never needs

    image = sitk.GetImageFromArray(voxels)
    image.SetOrigin(grid.origin_mm)
    image.SetSpacing(grid.spacing_mm)
    image.SetMetaData("ITK_FileNotes", ADVICE)
    sitk.WriteImage(image, path)


def write_stl(path: Path, mesh: Mesh) -> None:
    """Binary STL in mm. "SPACE=LPS" is how 3D Slicer learns the axes."""
    corners = mesh.vertices_mm[mesh.triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    triangles = np.zeros(len(corners), _STL_TRIANGLE)
    triangles["normal"], triangles["corners"] = normals / np.where(lengths > 0, lengths, 1), corners
    header = f"SPACE=LPS {ADVICE}".encode().ljust(_STL_HEADER_BYTES)[:_STL_HEADER_BYTES]
    path.write_bytes(header + struct.pack("<I", len(triangles)) + triangles.tobytes())
