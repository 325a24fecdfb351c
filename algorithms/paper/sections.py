"""What one axial slice shows: area, hull, enclosed air and connected components (paper, section 2).

Every function takes a block `[slice, y, x]` and treats each slice on its own.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy import ndimage

from algorithms.geometry import Floats, Mask

#: Four neighbours, within the slice.
IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))
SPECK_MM2 = 200.0  # smaller parts are noise, and a finger is no loss
ALIKE_RATIO = 0.65  # of two parts' areas; an arm has at most half of a head's
FULL_SIGNAL = 3.0  # times the threshold: a brighter pixel is all tissue, a darker one on the skin partly air


@dataclass(frozen=True, eq=False)
class Sections:
    """One row per slice. `main` is the largest connected part of the hull, which leaves free arms out."""

    hull_mm2: Floats  #: of all parts
    main_mm2: Floats
    second_mm2: Floats  #: of the next largest part
    centre_mm: Floats  #: x, y of the whole hull, from the first pixel
    main_centre_mm: Floats
    moments_mm2: Floats  #: the main part's variances and covariance: xx, yy, xy
    main: Mask
    levels: Floats  #: the pixels, in thresholds: air is at most 1

    @property
    def paired(self) -> Mask:
        """Two parts of like area, as legs and feet are."""
        return self.second_mm2 > ALIKE_RATIO * self.main_mm2

    def inner(self, slices: Mask) -> Mask:
        """The main part of these slices without its skin, whose pixels are partly air."""
        return ~grown(~self.main[slices])

    def then(self, later: "Sections") -> "Sections":
        names = [field.name for field in fields(self)]
        return Sections(*(np.concatenate([getattr(self, name), getattr(later, name)]) for name in names))

    def reversed(self) -> "Sections":
        return Sections(*(getattr(self, field.name)[::-1] for field in fields(self)))


def hull(tissue: Mask) -> Mask:
    """All that the background cannot reach when it grows from the edge of the slice.

    Where the field of view cuts the body, the edge between its tissue is a wall: a cut lung stays inside.
    """
    walled = np.pad(tissue, ((0, 0), (1, 1), (1, 1)))
    for turns in range(4):
        edge, behind = np.rot90(walled, turns, (1, 2)).swapaxes(0, 1)[1:3]
        cut = edge & behind  # two pixels deep, which noise is not
        edge |= np.logical_or.accumulate(cut, 1) & np.logical_or.accumulate(cut[:, ::-1], 1)[:, ::-1]
    labels, _ = ndimage.label(~walled, IN_PLANE)
    return np.asarray(labels[:, 1:-1, 1:-1] != labels[:, :1, :1])


def grown(mask: Mask) -> Mask:
    """One pixel wider within each slice; many times faster than scipy's dilation on such small images."""
    wider = mask.copy()
    wider[..., 1:] |= mask[..., :-1]
    wider[..., :-1] |= mask[..., 1:]
    wider[..., 1:, :] |= mask[..., :-1, :]
    wider[..., :-1, :] |= mask[..., 1:, :]
    return wider


def measure(pixels: Floats, threshold: float, pixel_mm: tuple[float, float]) -> Sections:
    """`pixel_mm` is along x and y."""
    count = len(pixels)
    levels = pixels / np.float32(threshold)
    inside = hull(levels > 1)
    labels, parts = ndimage.label(inside, IN_PLANE)
    where = np.flatnonzero(inside)
    layer, row, column = np.unravel_index(where, pixels.shape)
    part, signal = labels.ravel()[where], levels.ravel()[where]
    on_skin = grown(~inside).ravel()[where]
    area = np.where(on_skin, np.clip(signal / FULL_SIGNAL, 0, 1), 1) * pixel_mm[0] * pixel_mm[1]
    x, y = column * pixel_mm[0], row * pixel_mm[1]
    sums = np.column_stack([
        np.bincount(part, area * term, parts + 1) for term in (1, x, y, x * x, y * y, x * y)
    ]).astype(float)  # fmt: skip
    sums[sums[:, 0] < SPECK_MM2] = 0

    layer_of = np.zeros(parts + 1, int)
    layer_of[part] = layer
    largest, second = np.zeros((2, count), int)  # label 0, the background, has no area
    for label in np.flatnonzero(sums[:, 0])[np.argsort(sums[sums[:, 0] > 0, 0])]:
        second[layer_of[label]], largest[layer_of[label]] = largest[layer_of[label]], label
    whole = np.zeros((count, 3))
    np.add.at(whole, layer_of, sums[:, :3])
    _, mean_x, mean_y, xx, yy, xy = sums[largest].T / np.maximum(sums[largest, 0], 1)
    return Sections(
        hull_mm2=whole[:, 0],
        main_mm2=sums[largest, 0],
        second_mm2=sums[second, 0],
        centre_mm=whole[:, 1:] / np.maximum(whole[:, :1], 1),
        main_centre_mm=np.column_stack([mean_x, mean_y]),
        moments_mm2=np.column_stack([xx - mean_x**2, yy - mean_y**2, xy - mean_x * mean_y]),
        main=inside & (labels == largest[:, None, None]),
        levels=levels,
    )


def principal_axes(moments_mm2: Floats) -> tuple[Floats, Floats, Floats]:
    """Length and width in mm of the ellipse with these moments, and its long axis as an angle from x."""
    xx, yy, xy = moments_mm2.T
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    length, width = 4 * np.sqrt(np.maximum([mean + spread, mean - spread], 1.0))
    return length, width, np.arctan2(2 * xy, xx - yy) / 2


def body_centre_mm(sections: Sections) -> Floats:
    """The centre of the body as a whole. Centring each slice would hide where on the table a part lies."""
    return np.asarray(sections.hull_mm2 @ sections.centre_mm / max(sections.hull_mm2.sum(), 1.0))
