"""Where each frame of an MR image lies, and how its stored values become signal."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from algorithms.geometry import PLANES, Plane, Vector, vector
from dicom_io.reading.elements import Elements
from dicom_io.reading.header import Place
from dicom_io.reading.limits import MAX_COORDINATE_MM, PIXEL_SPACING_MM, UnreadableError

ORIENTATION_TOLERANCE = 0.02  # cosines rounded to two decimals are still unit and square within this
#: Image Type values of phase, real and imaginary images, in which air is not dark.
_NOT_MAGNITUDE = frozenset({"P", "PHASE", "PHASE MAP", "R", "REAL", "I", "IMAGINARY"})


@dataclass(frozen=True, slots=True)
class Frame:
    origin_mm: Vector
    across: Vector
    down: Vector
    plane: Plane
    spacing_mm: tuple[float, float]
    thickness_mm: float | None
    slope: float
    intercept: float
    magnitude: bool

    @property
    def place(self) -> Place:
        (a, b, c), (d, e, f), (x, y, z) = self.across, self.down, self.origin_mm
        normal = round(b * f - c * e, 3), round(c * d - a * f, 3), round(a * e - b * d, 3)
        return round(x, 1), round(y, 1), round(z, 1), *normal

    def z_range_mm(self, rows: int, columns: int) -> tuple[float, float]:
        down = self.down[2] * self.spacing_mm[0] * (rows - 1)
        across = self.across[2] * self.spacing_mm[1] * (columns - 1)
        z = self.origin_mm[2]
        return z + min(down, 0) + min(across, 0), z + max(down, 0) + max(across, 0)


class _Groups:
    """A frame's attributes: its own functional groups, else the shared ones, else the top level."""

    def __init__(self, top: Elements, shared: Elements) -> None:
        self._top, self._shared = top, shared
        self._common: dict[str, Elements] = {}

    def find(self, own: Elements | None, keyword: str) -> Elements:
        if own and (group := own.item(keyword)):
            return group
        if keyword not in self._common:
            self._common[keyword] = self._shared.item(keyword) or self._top
        return self._common[keyword]


def read_frames(top: Elements, count: int) -> tuple[Frame, ...]:
    if "MOSAIC" in top.text("ImageType"):
        raise UnreadableError("it is a mosaic of several slices, whose geometry is private to the scanner")
    groups = _Groups(top, top.item("SharedFunctionalGroupsSequence") or Elements())
    own = top.items("PerFrameFunctionalGroupsSequence")
    if count == 1 and not own:
        return (_frame(top, groups, None),)
    if len(own) != count:
        raise UnreadableError(f"it has {count} frames, and the geometry of {len(own)}")
    return tuple(_frame(top, groups, item) for item in own)


def _frame(top: Elements, groups: _Groups, own: Elements | None) -> Frame:
    measures = groups.find(own, "PixelMeasuresSequence")
    origin = groups.find(own, "PlanePositionSequence").numbers("ImagePositionPatient", 3)
    cosines = groups.find(own, "PlaneOrientationSequence").numbers("ImageOrientationPatient", 6)
    spacing = measures.numbers("PixelSpacing", 2)
    if origin is None or max(map(abs, origin)) > MAX_COORDINATE_MM:
        raise UnreadableError("its geometry lacks a valid Image Position (Patient) (0020,0032)")
    if cosines is None or (directions := _directions(cosines)) is None:
        raise UnreadableError("its geometry lacks a valid Image Orientation (Patient) (0020,0037)")
    if spacing is None or min(spacing) < PIXEL_SPACING_MM[0] or max(spacing) > PIXEL_SPACING_MM[1]:
        raise UnreadableError("its geometry lacks a valid Pixel Spacing (0028,0030)")
    thickness = measures.number("SliceThickness")
    rescale = groups.find(own, "PixelValueTransformationSequence")
    component = groups.find(own, "MRImageFrameTypeSequence").text("ComplexImageComponent")
    return Frame(
        (origin[0], origin[1], origin[2]),
        *directions,
        spacing_mm=(spacing[0], spacing[1]),
        thickness_mm=thickness if thickness and 0 < thickness < MAX_COORDINATE_MM else None,
        slope=rescale.number("RescaleSlope") or 1.0,
        intercept=rescale.number("RescaleIntercept") or 0.0,
        magnitude=_NOT_MAGNITUDE.isdisjoint([component, *top.text("ImageType").split("\\")[2:]]),
    )


@lru_cache(maxsize=256)
def _directions(cosines: tuple[float, ...]) -> tuple[Vector, Vector, Plane] | None:
    """Two exactly orthonormal directions and their plane, or None where the header's are far from that."""
    if max(abs(math.hypot(*cosines[:3]) - 1), abs(math.hypot(*cosines[3:]) - 1)) > ORIENTATION_TOLERANCE:
        return None
    across, down = np.reshape(cosines, (2, 3))
    if abs(across @ down) > ORIENTATION_TOLERANCE:
        return None
    across = across / np.linalg.norm(across)
    down = down - across * (across @ down)
    plane = PLANES[int(np.abs(np.cross(across, down)).argmax())]
    return vector(across), vector(down / np.linalg.norm(down)), plane
