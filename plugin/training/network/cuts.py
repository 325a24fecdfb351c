"""Where a random slice lies in a source: plane, field of view, obliquity, scale and warp."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from algorithms.geometry import Floats, Mask, Plane
from algorithms.network.channels import PIXEL_MM
from algorithms.network.standard_body import DEPTHS_MM
from algorithms.network.views import MAX_ROWS
from algorithms.simulation.canvas import Labels
from plugin.training.network.sources import Source

MAX_COLUMNS = 128
_PLANE_SHARES = {"axial": 0.3, "coronal": 0.33, "sagittal": 0.37}
_SUBSAMPLES = np.array([[1, 1, 0.4], [1, -1, -1.2], [-1, 1, 1.2], [-1, -1, -0.4]], np.float32) / 4


@dataclass(frozen=True, eq=False)
class Cut:
    """An axial cut is seen from below or above at any quarter turn; any other has the head up."""

    source: Source
    plane: Plane
    codes: Labels  #: (4, rows, columns): four samples within each pixel and the slice's thickness
    parts: Labels | None  #: (rows, columns)
    imaged: Mask
    z_mm: Floats  #: height in the source of each row; one value for an axial cut
    z_scale: float  #: mm in the source for each mm in the image
    backward: tuple[float, float]  #: the back's direction along the rows and columns of the image
    small: bool  #: a field of view for one joint, the head or the spine


def random_cut(source: Source, rng: np.random.Generator) -> Cut:
    shares = np.array([_PLANE_SHARES[plane] for plane in source.planes])
    plane = source.planes[rng.choice(len(shares), p=shares / shares.sum())]
    anchor = _anchor(source, rng)
    depth = float(source.depth_mm(anchor[2:])[0]) if source.levels_mm else 0.0
    leg, head = depth > DEPTHS_MM["hip"] + 130, depth < DEPTHS_MM["neck"] - 30
    small = bool(rng.random() < (0.6 if leg or head else 0.3))
    layer = int(np.clip(anchor[2] / source.spacing_mm[2], 0, len(source.centres_mm) - 1))
    middle, centre = np.append(source.centres_mm[layer], anchor[2]), anchor.copy()
    one_leg = (
        leg and small and source.variants[0].shape[2] * source.spacing_mm[0] > 280 and rng.random() < 0.8
    )
    if not one_leg:
        centre = middle + np.append(rng.normal(0, 14, 2), 0)
        if small and not head and rng.random() < 0.5:
            centre[1] += rng.uniform(10, 60)  # on the spine
        normal = {"sagittal": 0, "coronal": 1, "axial": 2}[plane]
        if plane != "axial" and rng.random() < (0.85 if leg else 0.45):
            centre[normal] = anchor[normal]
        elif plane == "coronal":
            centre[1] += rng.normal(0, 20)
        if len(source.planes) == 1:  # a thin slab
            centre[normal] = anchor[normal]
    axes = _axes(plane, len(source.planes) == 1, head or one_leg, rng)
    scale = _scale(source, rng)
    width = rng.uniform(170, 300) if small else rng.uniform(330, 510)
    height = width * rng.uniform(0.75, 1.2)
    if plane != "axial":
        centre[2] += rng.uniform(-0.35, 0.35) * min(height, 300)
        height = rng.uniform(70, 220) if rng.random() < 0.12 else height
    rows, columns = (
        (np.arange(count, dtype=np.float32) - (count - 1) / 2) * PIXEL_MM
        for count in (min(int(height / PIXEL_MM), MAX_ROWS), min(int(width / PIXEL_MM), MAX_COLUMNS))
    )

    def wave(values: Floats, amplitude: float) -> Floats:
        return np.float32(rng.normal(0, amplitude)) * np.sin(
            values / rng.uniform(50, 120) + rng.uniform(0, 7)
        )

    pinch = np.float32(rng.uniform(0, 0.25) if rng.random() < 0.15 else 0) * (rows / 230) ** 2
    across = (columns + wave(columns, 3)) * (1 + wave(rows, 0.04) + pinch)[:, None] + wave(rows, 4)[:, None]
    down = (rows + wave(rows, 4))[:, None] + wave(columns, 3 if plane == "axial" else 1.5)
    steps = (axes * scale).astype(np.float32)  # rows: across, down, through
    points = across * steps[0][:, None, None] + down * steps[1][:, None, None]
    points += centre.astype(np.float32)[:, None, None]
    offsets = (_SUBSAMPLES * np.array([PIXEL_MM, PIXEL_MM, rng.uniform(3, 12)], np.float32)) @ steps
    codes, parts, imaged = _look_up(source, points, offsets, rng)
    if one_leg:
        other = (points[0] - middle[0]) * np.sign(anchor[0] - middle[0]) < 0
        codes[:, other] = 0
        if parts is not None:
            parts[other] = 0
    tissue = (codes[0] > 60 if parts is None else parts > 0) + 1e-4
    along = None if plane == "axial" else 1
    z = np.atleast_1d((points[2] * tissue).sum(along) / tissue.sum(along))
    backward = (float(axes[1, 1]) if plane == "axial" else 0.0, float(axes[0, 1]))
    return Cut(source, plane, codes, parts, imaged, z, float(scale[2]), backward, small)


def _anchor(source: Source, rng: np.random.Generator) -> Floats:
    """A point in the body, more often near a landmark; in a simulated one, where real people are few."""
    anchors = source.anchors_mm[rng.integers(len(source.anchors_mm), size=64)]
    names = [name for name in source.levels_mm if name not in source.rough]
    if source.kind in ("simulated", "mesh"):
        names += [name for name in ("knee", "knee", "head_top") if name in names]
    if names and rng.random() < 0.5:
        wanted = source.levels_mm[names[rng.integers(len(names))]] + rng.normal(0, 35)
        return np.array(anchors[np.abs(anchors[:, 2] - wanted).argmin()])
    return np.array(anchors[0])


def _axes(plane: Plane, slab: bool, rolls: bool, rng: np.random.Generator) -> Floats:
    """Rows: across, down and through the image. Off the axial plane, each row keeps one height."""
    oblique = not slab and rng.random() < 0.15
    roll = rng.normal(0, 3 if slab else 13 if rolls else 7)
    if plane == "axial":
        angles = [roll + 90 * rng.integers(4), *rng.normal(0, 14 if oblique else 3.5, 2)]
        axes = Rotation.from_euler("zxy", angles, degrees=True).as_matrix().T
    else:
        roll += (90 if plane == "sagittal" else 0) + (rng.uniform(-40, 40) if oblique else 0)
        axes = np.array([[1, 0, 0], [0, np.clip(rng.normal(0, 0.3), -0.7, 0.7) * oblique, -1], [0, 1, 0]])
        angles = [roll, *rng.normal(0, [7, 4] if rolls else [3.5, 2.5])]
        axes = Rotation.from_euler("zxy", angles, degrees=True).apply(axes)
    axes[0] *= rng.choice([-1, 1])
    return np.asarray(axes)


def _scale(source: Source, rng: np.random.Generator) -> Floats:
    """Millimetres in the source for each one in the image, along x, y and z."""
    scale = np.exp(rng.normal(0, 0.05) + rng.normal(0, [0.05, 0.06, 0.035]))
    draw = rng.random()
    if source.kind != "simulated" and draw < 0.04:
        scale *= rng.uniform(1.15, 1.6)  # a child
    elif draw > 0.94:
        scale[:2] /= rng.uniform(1.1, 1.3)  # a very large patient
    return np.asarray(scale)


def _look_up(
    source: Source, points: Floats, offsets: Floats, rng: np.random.Generator
) -> tuple[Labels, Labels | None, Mask]:
    volume = source.variants[rng.integers(len(source.variants))]
    spacing = np.array(source.spacing_mm, np.float32)
    flat = np.zeros((len(offsets), *points.shape[1:]), np.int32)
    within = []
    for axis in (2, 1, 0):
        size = volume.shape[2 - axis]
        index = np.rint((points[axis] + offsets[:, axis, None, None]) / spacing[axis]).astype(np.int32)
        clipped = np.clip(index, 0, size - 1)
        within.append(index == clipped)
        flat = flat * size + clipped
    inside = within[0] & within[1] & within[2]
    # Where a volume ends the body goes on, so what lies beyond was not imaged; past head and feet it is air.
    imaged = within[0].all(0)
    if not source.levels_mm:
        imaged[:] = True
    for name, beyond in (("head_top", points[2] > spacing[2] * 2), ("foot_end", points[2] < spacing[2] * 2)):
        if name in source.levels_mm.keys() - source.rough:
            imaged |= beyond
    if source.ramp == "mr" and rng.random() < 0.7:
        imaged &= (within[1] & within[2]).all(0)
    parts = None if source.parts is None else source.parts.ravel()[flat[0]] * inside[0]
    return volume.ravel()[flat] * inside, parts, imaged
