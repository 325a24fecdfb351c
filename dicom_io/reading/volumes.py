"""NIfTI, NRRD and MetaImage files, and SimpleITK images, as scans.

SimpleITK gives every image in DICOM's patient coordinates (LPS), whichever convention its file has.
"""

import gzip
import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydicom import Dataset

from algorithms.geometry import Slice, vector
from algorithms.result import Declared
from dicom_io.reading.frames import ORIENTATION_TOLERANCE
from dicom_io.reading.limits import PIXEL_SPACING_MM, UnreadableError, check_size, refusing
from dicom_io.reading.loading import naming
from dicom_io.reading.signal import MAX_SIGNAL, reduced, zero_the_air
from dicom_io.scan import Scan

if TYPE_CHECKING:
    import SimpleITK

FEW_SLICES = 16  # no image has so few rows or columns
SQUARE_PIXELS = 0.02  # the relative difference of two spacings that count as equal
_METAIMAGE_HEADER_BYTES = 2**16


def load_volume(source: "Path | SimpleITK.Image") -> Scan:
    """A scan with no typed values. Raises UnreadableError, which names the file and the cause."""
    with naming(source if isinstance(source, Path) else "The image"):
        slices = _slices(_read(source) if isinstance(source, Path) else source)
    return Scan(header=Dataset(), slices=tuple(slices), sources=(), declared=Declared())


def _read(path: Path) -> Any:
    import SimpleITK

    itk: Any = SimpleITK  # its functions carry no types
    os.environ.setdefault("ITK_NIFTI_SFORM_PERMISSIVE", "1")  # real stacks are often sheared
    with refusing("it is damaged, or no NIfTI-1, NRRD or MetaImage volume"):
        with path.open("rb") as file:
            start = file.read(_METAIMAGE_HEADER_BYTES)
        reader = itk.ImageFileReader()
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        _check_shape(reader)
        header = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        kind = reader.GetImageIOFromFileName(str(path))
        if not _is_oriented(kind, header, start):
            raise UnreadableError("it does not say how its axes lie in the patient")
        if kind == "NiftiImageIO":  # SimpleITK fills what a NIfTI file lacks with zeros
            end = int(float(header["vox_offset"])) + math.prod(reader.GetSize()) * int(header["bitpix"]) // 8
            with gzip.open(path) if start.startswith(b"\x1f\x8b") else path.open("rb") as voxels:
                voxels.seek(end - 1)
                if not voxels.read(1):
                    raise UnreadableError("it is truncated")
        image = reader.Execute()
        if header.get("ITK_sform_corrected") == "YES":  # it squares a NIfTI file's axes wrongly
            steps = np.diag([-1, -1, 1]) @ np.array([header[f"srow_{a}"].split()[:3] for a in "xyz"], float)
            image.SetDirection((steps / np.linalg.norm(steps, axis=0)).ravel().tolist())
        return image


def _is_oriented(kind: str, header: dict[str, str], start: bytes) -> bool:
    """Where a file has no orientation SimpleITK assumes one, which would give a wrong position."""
    if kind == "MetaImageIO":
        return bool(re.search(rb"(?m)^(TransformMatrix|Orientation|Rotation)\s*=", start))
    if kind == "NrrdImageIO":
        return header.get("NRRD_space") == "left-posterior-superior"  # into which it turns RAS and LAS
    return any(header.get(key, "0") != "0" for key in ("qform_code", "sform_code"))


def _check_shape(image: Any) -> None:
    """Of an image or of its reader."""
    if image.GetDimension() != 3:
        raise UnreadableError(f"it has {image.GetDimension()} dimensions, not 3")
    check_size("it", max(image.GetSize()), math.prod(image.GetSize()))


def _slices(image: Any) -> list[Slice]:
    import SimpleITK

    _check_shape(image)
    voxels = SimpleITK.GetArrayViewFromImage(image).T  # by x, y and z index, as size and spacing are
    if voxels.ndim > 3 or np.iscomplexobj(voxels):
        raise UnreadableError("its voxels are colours, vectors or complex numbers")
    spacing, directions = np.array(image.GetSpacing()), np.reshape(image.GetDirection(), (3, 3)).T
    through = _slice_axis(voxels.shape, spacing)
    across, down = (axis for axis in range(3) if axis != through)
    along_row, along_column = vector(directions[across]), vector(directions[down])
    if abs(directions[across] @ directions[down]) > ORIENTATION_TOLERANCE:
        raise UnreadableError("its rows and columns are not at right angles")
    if not all(PIXEL_SPACING_MM[0] <= spacing[axis] <= PIXEL_SPACING_MM[1] for axis in (across, down)):
        raise UnreadableError("its voxel size is not that of an MR image in millimetres")
    slices = []
    for index, plane in enumerate(voxels.transpose(through, down, across)):
        pixels = np.array(plane, np.float32, order="C")
        pixels[~(np.abs(pixels) < MAX_SIGNAL)] = 0  # NaN marks what was not imaged
        origin = vector(image.GetOrigin() + index * spacing[through] * directions[through])
        spacing_mm = float(spacing[down]), float(spacing[across])
        found = Slice(pixels, origin, along_row, along_column, spacing_mm, float(spacing[through]))
        slices.append(reduced(found, voxels.size))
    zero_the_air([each.pixels for each in slices], inverted=False)
    return slices


def _slice_axis(size: tuple[int, ...], spacing_mm: Any) -> int:
    """The axis along which the slices were acquired: the last, unless the volume was turned afterwards."""
    if min(size) < FEW_SLICES:
        return int(np.argmin(size))
    square = (axis for axis in (2, 1, 0) if math.isclose(*np.delete(spacing_mm, axis), rel_tol=SQUARE_PIXELS))
    return next(square, int(spacing_mm.argmax()))
