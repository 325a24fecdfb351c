"""A slice in patient coordinates (LPS, mm), as the header declares them."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algorithms.suppression import Suppression

Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Vector: TypeAlias = tuple[float, float, float]
Plane: TypeAlias = Literal["sagittal", "coronal", "axial"]

#: Indexed by the axis (x, y, z) that a plane's normal is nearest to.
PLANES: tuple[Plane, Plane, Plane] = ("sagittal", "coronal", "axial")


def vector(values: ArrayLike) -> Vector:
    """Three numbers as plain floats.

    >>> vector(np.arange(3))
    (0.0, 1.0, 2.0)
    """
    x, y, z = np.asarray(values, float)
    return float(x), float(y), float(z)


@dataclass(frozen=True, eq=False)
class Slice:
    """One image. `pixels[row, column]` is float32, finite, and larger where there is more signal.

    In patient coordinates x grows towards the left, y towards the back and z towards the head. Down a coronal
    slice, z therefore falls. Here rows lie 2 mm apart, and columns 3 mm:

    >>> coronal = Slice(np.zeros((4, 6), "f4"), (10, 20, 30), (1, 0, 0), (0, 0, -1), spacing_mm=(2, 3))
    >>> coronal.plane, coronal.normal.round().astype(int).tolist()
    ('coronal', [0, 1, 0])
    >>> coronal.to_patient(rows=1, columns=2).tolist()
    [16.0, 20.0, 28.0]
    >>> coronal.to_indices((16, 25, 28)).tolist()  # 5 mm behind that pixel
    [1.0, 2.0, 5.0]
    >>> coronal.centre_mm.tolist()
    [17.5, 20.0, 27.0]
    """

    pixels: Floats
    origin_mm: Vector  #: centre of pixel [0, 0]
    across: Vector  #: unit vector in which the column index grows
    down: Vector  #: unit vector in which the row index grows
    spacing_mm: tuple[float, float]  #: between rows, between columns
    thickness_mm: float | None = None
    suppression: Suppression = Suppression.NONE  #: what its header says that the sequence leaves dark

    @property
    def normal(self) -> Floats:
        """The unit vector `across` x `down`."""
        (ax, ay, az), (dx, dy, dz) = self.across, self.down
        return np.array([ay * dz - az * dy, az * dx - ax * dz, ax * dy - ay * dx], float)

    @property
    def plane(self) -> Plane:
        """The nearest of the three planes, in the header's coordinates."""
        return PLANES[int(np.abs(self.normal).argmax())]

    @property
    def corners_mm(self) -> Floats:
        """Centres of the four corner pixels, shape (4, 3)."""
        last_row, last_column = np.subtract(self.pixels.shape, 1)
        return self.to_patient([0, 0, last_row, last_row], [0, last_column, 0, last_column])

    @property
    def centre_mm(self) -> Floats:
        """The middle of the image."""
        return self.to_patient(*np.subtract(self.pixels.shape, 1) / 2)

    @property
    def level_axes(self) -> tuple[Floats, Floats]:
        """Within a slice that is not axial: the unit vector along which z stays, and the step to z - 1.

        In a coronal slice that leans, that step is longer than a millimetre:

        >>> leaning = Slice(np.zeros((4, 4), "f4"), (0, 0, 0), (1, 0, 0), (0, 0.6, -0.8), (1, 1))
        >>> np.allclose(leaning.level_axes, [(1, 0, 0), (0, 0.75, -1)])
        True
        """
        across = np.cross(self.normal, (0, 0, 1))
        across /= np.linalg.norm(across) * np.sign(across[np.abs(across).argmax()])
        down = np.cross(self.normal, across)
        return across, down / -down[2]

    def to_patient(self, rows: ArrayLike, columns: ArrayLike) -> Floats:
        """Patient coordinates, shape (..., 3), of fractional indices, which are whole at a pixel's centre."""
        down = np.multiply.outer(np.multiply(rows, self.spacing_mm[0]), self.down)
        across = np.multiply.outer(np.multiply(columns, self.spacing_mm[1]), self.across)
        return np.asarray(self.origin_mm + down + across, float)

    def to_indices(self, points_mm: ArrayLike) -> Floats:
        """Row, column and signed distance from the plane in mm, shape (..., 3), of patient points."""
        axes = [np.divide(self.down, self.spacing_mm[0]), np.divide(self.across, self.spacing_mm[1])]
        return np.asarray(np.subtract(points_mm, self.origin_mm) @ np.column_stack([*axes, self.normal]))
