"""What the network says of each view, averaged over its mirror images, in patient coordinates."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from algorithms.geometry import Floats, Vector
from algorithms.network.channels import CELL_PIXELS, channels
from algorithms.network.runtime import Network, Outputs
from algorithms.network.views import View

#: The directions in which the back may lie. The first is the one that the header declares.
BACKS: tuple[Vector, ...] = ((0.0, 1.0, 0.0), (1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (-1.0, 0.0, 0.0))
#: In all views of a scan. With few, both twins of the network read every mirror image; otherwise they share
#: them. With many, two mirror images are enough.
FEW_PIXELS, MANY_PIXELS = 24_000, 100_000
THREADS = 2  # the network runs outside Python's lock, and an alert waits for it
#: The share of an oblique back that the network gives to each direction in the image is this power of its
#: cosine with that direction.
OBLIQUE_POWER = 8
#: Signs of the row and column order. The first two turn the image, so that either end is seen upright.
_FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays have a first index for each row of cells in the view; an axial view has one."""

    axial: bool
    share: float  #: as in `View`
    row_mm: float  #: from one row of cells to the next
    z_mm: Floats
    visible: Floats  #: probability that some body shows
    depth: Floats  #: (rows, bins): probabilities
    #: (rows, landmarks): distance towards -z; for an axial view, towards the feet
    offset_mm: Floats
    spread_mm: Floats  #: (rows, landmarks)
    centre_mm: Floats  #: (rows, 3): of the body within the view
    across: Floats  #: unit vector along the rows
    area_mm2: float  #: of the body within the view
    field_mm: float  #: the view's longer side
    # These have a first index for each mirror image, since their scatter tells how sure the network is.
    person: Floats  #: logit
    arm: Floats  #: logit
    upright: Floats  #: logit that the head lies towards +z
    back: Floats  #: (mirror images, 4): log probability of each of BACKS


def gather_evidence(views: Sequence[View], network: Network) -> list[Evidence]:
    pixels = sum(view.pixels.size for view in views)
    flips = 2 * _FLIPS if pixels <= FEW_PIXELS else _FLIPS if pixels <= MANY_PIXELS else _FLIPS[:2]
    with ThreadPoolExecutor(THREADS) as pool:
        return _with_both_sizes(list(pool.map(lambda view: _evidence(view, network, flips), views)))


def _with_both_sizes(evidence: Sequence[Evidence]) -> list[Evidence]:
    """The two views of a slice that was read twice get each other's directions, which should agree too."""
    joined, halves = list(evidence), [index for index, view in enumerate(evidence) if view.share < 1]
    for pair in zip(halves[::2], halves[1::2], strict=True):
        upright = np.concatenate([evidence[index].upright for index in pair])
        back = np.concatenate([evidence[index].back for index in pair])
        for index in pair:
            joined[index] = replace(evidence[index], upright=upright, back=back)
    return joined


def _evidence(view: View, network: Network, flips: Sequence[tuple[int, int]]) -> Evidence:
    # Padding to whole cells first keeps the cells of all mirror images on one grid.
    height, width = (-(-size // CELL_PIXELS) for size in view.pixels.shape)
    image = channels(view.pixels, view.imaged, view.axial, view.pixel_mm)
    images = np.zeros((len(flips), *image.shape), np.float32)
    used = (slice(None), slice(height * CELL_PIXELS), slice(width * CELL_PIXELS))
    for flipped, (rows, columns) in zip(images, flips, strict=True):
        flipped[used] = image[used][:, ::rows, ::columns]
    pairs = list(zip(network.read(list(images), view.axial), flips, strict=True))
    readings = [_unflipped(reading, height, width, flip, view.axial) for reading, flip in pairs]

    body = np.mean([expit(reading.parts[0]) for reading in readings], 0) + 1e-6
    cell_rows, cell_columns = (np.indices(body.shape) + 0.5) * CELL_PIXELS - 0.5
    along = None if view.axial else 1
    row, column = (np.atleast_1d(np.average(cells, along, body)) for cells in (cell_rows, cell_columns))
    centres = view.origin_mm + row[:, None] * view.down_mm + column[:, None] * view.across_mm
    offsets = np.array([reading.offset_mm for reading in readings])
    spreads = np.array([reading.spread_mm for reading in readings])
    offset = np.average(offsets, 0, spreads**-2)
    return Evidence(
        axial=view.axial,
        share=view.share,
        row_mm=CELL_PIXELS * view.pixel_mm,
        z_mm=centres[:, 2],
        visible=np.mean([expit(reading.visible) for reading in readings], 0),
        depth=np.mean([softmax(reading.depth, 1) for reading in readings], 0),
        offset_mm=offset,
        spread_mm=np.hypot(spreads.mean(0), offsets.std(0)),
        centre_mm=centres,
        across=view.across_mm / view.pixel_mm,
        area_mm2=float(body.sum()) * (CELL_PIXELS * view.pixel_mm) ** 2,
        field_mm=max(view.pixels.shape) * view.pixel_mm,
        person=np.array([reading.person for reading in readings]),
        arm=np.array([reading.arm for reading in readings]),
        upright=np.array([0.0 if view.axial else reading.upright for reading in readings]),
        back=np.log([_back(view, softmax(reading.back.astype(float))) for reading in readings]),
    )


def _unflipped(reading: Outputs, height: int, width: int, flip: tuple[int, int], axial: bool) -> Outputs:
    rows, columns = flip

    def in_order(values: Floats) -> Floats:
        return values if axial else values[:height][::rows]

    order = [1 - columns, 2 - rows, 1 + columns, 2 + rows, 4]
    return Outputs(
        depth=in_order(reading.depth),
        offset_mm=in_order(reading.offset_mm) * (1 if axial else rows),
        spread_mm=in_order(reading.spread_mm),
        visible=in_order(reading.visible),
        person=reading.person,
        arm=reading.arm,
        upright=reading.upright * rows,
        back=reading.back[order],
        parts=reading.parts[:, :height, :width][:, ::rows, ::columns],
    )


def _back(view: View, shares: Floats) -> Floats:
    """From directions in the image to BACKS. Across the plane of a view, either way is as likely."""
    right, down = (np.array(BACKS) @ step / view.pixel_mm for step in (view.across_mm, view.down_mm))
    if view.axial:
        fits = np.maximum([right, down, -right, -down], 0) ** OBLIQUE_POWER
        likelihood = shares[:4] @ (fits / fits.sum(0))
    else:
        along, through = np.abs(right) ** OBLIQUE_POWER, np.maximum(1 - right**2, 0) ** (OBLIQUE_POWER / 2)
        likelihood = (np.where(right > 0, shares[0], shares[2]) * along + shares[4] / 2 * through) / (
            along + through
        )
    return np.asarray(likelihood / likelihood.sum() + 1e-9)
