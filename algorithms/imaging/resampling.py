"""Images on another grid, resampled by SimpleITK in patient coordinates (LPS, mm)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from algorithms.geometry import Floats, Mask, Slice, Vector
from algorithms.imaging.averaging import moving_average

#: A slice counts as this thick, so that a grid which is slightly tilted against it takes its nearest points.
_ANY_DEPTH_MM = 1e5


@dataclass(frozen=True, eq=False)
class Grid:
    """Where the voxels of an array `[level, row, column]` lie."""

    origin_mm: Floats  #: x, y, z of the centre of voxel [0, 0, 0]
    steps_mm: Floats  #: (3, 3): the steps in x, y, z to the next column, the next row and the next level
    shape: tuple[int, ...]  #: levels, rows, columns


def resample_volume(voxels: NDArray[Any], source: Grid, target: Grid, *, nearest: bool = False) -> Floats:
    """The voxels on the target grid as float32, and NaN beyond their outer borders.

    Interpolation is linear, unless `nearest` asks for the nearest voxel.
    """
    import SimpleITK as sitk  # 95 MB, which a process that only receives or serves results does not need

    def place(grid: Grid) -> tuple[list[float], list[float], list[float]]:
        spacing = np.linalg.norm(grid.steps_mm, axis=1)
        return grid.origin_mm.tolist(), spacing.tolist(), (grid.steps_mm.T / spacing).ravel().tolist()

    itk: Any = sitk  # its functions carry no types
    image = itk.GetImageFromArray(voxels.astype(np.float32, copy=False))
    image["origin"], image["spacing"], image["direction"] = place(source)
    resampler = itk.ResampleImageFilter()
    resampler.SetNumberOfWorkUnits(1)  # scans are analysed side by side, each on one core
    resampler.SetInterpolator(itk.sitkNearestNeighbor if nearest else itk.sitkLinear)
    resampler.SetDefaultPixelValue(np.nan)
    resampler.SetSize([int(count) for count in target.shape[::-1]])
    origin, spacing, direction = place(target)
    resampler.SetOutputOrigin(origin)
    resampler.SetOutputSpacing(spacing)
    resampler.SetOutputDirection(direction)
    return np.asarray(itk.GetArrayFromImage(resampler.Execute(image)))


def resample(
    image: Slice, start_mm: Floats, across_mm: Floats, down_mm: Floats, shape: tuple[int, int]
) -> tuple[Floats, Mask]:
    """A slice on another grid in its own plane, averaged first where that grid is coarser.

    `start_mm` is the centre of the new pixel [0, 0], and `across_mm` and `down_mm` are the steps to the next
    column and the next row, all as x, y, z. `shape` is rows and columns. The result is the new pixels, and
    where they were imaged; elsewhere they are 0.

    >>> ramp = Slice(np.array([[0, 10, 20]], "f4"), (0, 0, 0), (1, 0, 0), (0, 1, 0), (2.0, 2.0))
    >>> start, across, down = np.array([(1, 0, 0), (2.5, 0, 0), (0, 2, 0)])
    >>> pixels, imaged = resample(ramp, start, across, down, (1, 3))
    >>> pixels.tolist(), imaged.tolist()
    ([[5.0, 17.5, 0.0]], [[True, True, False]])
    """
    start, down, across = image.to_indices([start_mm, start_mm + down_mm, start_mm + across_mm])[:, :2]
    steps = np.column_stack([down - start, across - start])
    if image.pixels.shape == shape and np.abs(steps - np.eye(2)).max() < 1e-4 and np.abs(start).max() < 0.01:
        return image.pixels, np.ones(shape, bool)
    widths = np.clip(np.rint(np.linalg.norm(steps, axis=1)), 1, image.pixels.shape).astype(int)
    pixels = image.pixels
    if widths.max() > 1:
        pixels = moving_average(np.pad(pixels, widths[:, None] // 2, mode="edge"), widths.tolist())
    first = image.to_patient(*np.where(widths % 2, 0, -0.5))  # an even box is centred between two pixels
    own_steps = np.array([image.across, image.down]) * np.array(image.spacing_mm)[::-1, None]
    source = Grid(first, np.vstack([own_steps, image.normal * _ANY_DEPTH_MM]), (1, *pixels.shape))
    target = Grid(np.asarray(start_mm, float), np.array([across_mm, down_mm, image.normal]), (1, *shape))
    values = resample_volume(pixels[None], source, target)[0]
    imaged = ~np.isnan(values)
    return np.where(imaged, values, np.float32(0)), imaged


def sample(voxels: Floats | Mask, origin_mm: Vector, spacing_mm: Vector, points_mm: Floats) -> Floats:
    """A volume `[z, y, x]` on the patient's axes at points `(..., 3)` that lie on no grid, and 0 outside it.

    `origin_mm` is the centre of voxel [0, 0, 0]. It, `spacing_mm` and the points are x, y, z.
    """
    indices = np.moveaxis((points_mm - origin_mm) / spacing_mm, -1, 0)[::-1]
    return np.asarray(ndimage.map_coordinates(voxels, indices, np.float32, order=1, mode="grid-constant"))
