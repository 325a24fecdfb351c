"""Where a random slice lies in a source: plane, field of view, obliquity, scale and warp."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from algorithms.geometry import Floats, Mask, Plane
from algorithms.network.channels import FINE_FIELD_MM, FINE_PIXEL_MM, PIXEL_MM
from algorithms.network.standard_body import DEPTHS_MM
from algorithms.network.views import MAX_ROWS
from algorithms.simulation.canvas import Labels
from plugin.training.network.labelled import Labelled
from plugin.training.network.volumes import Source

MAX_COLUMNS = 128
SMALL_FIELD_MM = 290  # the largest field of view for one joint, the head or the spine
FINE_SHARE = 0.5  # of the cuts that are small enough for fine pixels
_HEAD_SHARE = 0.15  # of the cuts from a real volume with a neck: no part is scanned more often
_SHOULDER_SHARE, _HIP_SHARE = 0.16, 0.3  # of the cuts from a volume that has one
_OFF_CENTRE_SHARE = 0.4  # of the small fields on the trunk, such as those for one hip or one breast
_TRUNK_HALF_WIDTH_MM = 150.0  # a sagittal cut further out may show an arm alone
_MOST_BULGES = 4
_PLANE_SHARES = {"axial": 0.3, "coronal": 0.33, "sagittal": 0.37}
_SUBSAMPLES = np.array([[1, 1, 0.4], [1, -1, -1.2], [-1, 1, 1.2], [-1, -1, -0.4]], np.float32) / 4


@dataclass(frozen=True, eq=False)
class Cut:
    """An axial cut is seen from below or above at any quarter turn; any other has the head up."""

    source: Labelled
    plane: Plane
    codes: Labels  #: (4, rows, columns): four samples within each pixel and the slice's thickness
    parts: Labels | None  #: (rows, columns)
    imaged: Mask
    z_mm: Floats  #: height in the source of each row; one value for an axial cut
    z_scale: float  #: mm in the source for each mm in the image
    backward: tuple[float, float]  #: the back's direction along the rows and columns of the image
    small: bool  #: a field of view for one joint, the head or the spine
    pixel_mm: float
    person_share: float  #: how surely it is to be called a head, trunk or leg
    arm_share: float  #: or an arm


def random_cut(source: Source, rng: np.random.Generator) -> Cut:
    shares = np.array([_PLANE_SHARES[plane] for plane in source.planes])
    plane = source.planes[rng.choice(len(shares), p=shares / shares.sum())]
    anchor = _anchor(source, rng)
    depth = float(source.depth_mm(anchor[2:])[0]) if source.levels_mm else 0.0
    leg, head = depth > DEPTHS_MM["hip"] + 130, depth < DEPTHS_MM["neck"] - 30
    small = bool(rng.random() < (0.85 if source.is_arm else 0.65 if leg or head else 0.38))
    layer = int(np.clip(anchor[2] / source.spacing_mm[2], 0, len(source.centres_mm) - 1))
    middle, centre = np.append(source.centres_mm[layer], anchor[2]), anchor.copy()
    one_leg = (
        leg and small and source.variants[0].shape[2] * source.spacing_mm[0] > 280 and rng.random() < 0.8
    )
    joint = _hip(source, rng) if rng.random() < _HIP_SHARE else None
    if joint is None and rng.random() < _SHOULDER_SHARE:
        joint = _shoulder(source, rng)
    if joint is not None:
        centre, small, one_leg = joint, bool(rng.random() < 0.75), False
    elif not (one_leg or source.is_arm):
        centre = middle + np.append(rng.normal(0, 14, 2), 0)
        if small and not head and rng.random() < _OFF_CENTRE_SHARE:
            centre[:2] += rng.uniform(0.6, 1.1) * (anchor - middle)[:2]
        elif small and not head and rng.random() < 0.6:
            centre[1] += rng.uniform(10, 60)  # on the spine
        normal = {"sagittal": 0, "coronal": 1, "axial": 2}[plane]
        if plane != "axial" and rng.random() < (0.85 if leg else 0.45):
            centre[normal] = anchor[normal]
        elif plane == "coronal":
            centre[1] += rng.normal(0, 20)
        if len(source.planes) == 1:  # a thin slab
            centre[normal] = anchor[normal]
        elif plane == "sagittal" and abs(centre[0] - middle[0]) > _TRUNK_HALF_WIDTH_MM and not leg:
            centre[0] = (centre[0] + middle[0]) / 2
    rolls_degrees = 90 if source.is_arm else 18 if joint is not None else 13 if head or one_leg else 7
    axes = _axes(plane, len(source.planes) == 1, rolls_degrees, rng)
    scale = _scale(source, rng)
    width = (
        rng.uniform(*(110, 260) if source.is_arm else (130, SMALL_FIELD_MM))
        if small
        else rng.uniform(310, 510)
    )
    height = width * rng.uniform(0.75, 1.2)
    if plane != "axial":
        centre[2] += rng.uniform(-0.35, 0.35) * min(height, 300 if joint is None else 100)
        height = rng.uniform(70, 220) if rng.random() < 0.12 else height
    fine = max(width, height) <= FINE_FIELD_MM and rng.random() < FINE_SHARE
    pixel_mm = FINE_PIXEL_MM if fine else PIXEL_MM
    rows, columns = (
        (np.arange(count, dtype=np.float32) - (count - 1) / 2) * pixel_mm
        for count in (min(int(height / pixel_mm), MAX_ROWS), min(int(width / pixel_mm), MAX_COLUMNS))
    )
    pinch = np.float32(rng.uniform(0, 0.25) if rng.random() < 0.15 else 0) * (rows / 230) ** 2
    across = (columns + wave(columns, 3, rng)) * (1 + wave(rows, 0.04, rng) + pinch)[:, None] + wave(
        rows, 4, rng
    )[:, None]
    down = (rows + wave(rows, 4, rng))[:, None] + wave(columns, 3 if plane == "axial" else 1.5, rng)
    bulged = with_bulges(down, across, plane == "axial", rng)
    steps = (axes * scale).astype(np.float32)  # rows: across, down, through
    points = bulged[1] * steps[0][:, None, None] + bulged[0] * steps[1][:, None, None]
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
    return Cut(
        source,
        plane,
        codes,
        parts,
        imaged,
        z,
        float(scale[2]),
        backward,
        small,
        pixel_mm,
        float(source.is_person),
        float(source.is_arm),
    )


def wave(places_mm: Floats, amplitude: float, rng: np.random.Generator) -> Floats:
    """A slow random wave, with which to warp an image."""
    height = np.float32(rng.normal(0, amplitude))
    return height * np.sin(places_mm / rng.uniform(40, 120) + rng.uniform(0, 7))


def with_bulges(down: Floats, across: Floats, axial: bool, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The places of an image's pixels, with a few parts swollen, shrunk or pushed aside, as people differ."""
    rows, columns = down[:, :1], across[:1]
    for _ in range(rng.integers(_MOST_BULGES + 1)):
        reach_mm, (swell, *push) = rng.uniform(14, 50), rng.normal(0, (0.2, 0.17, 0.17)).tolist()
        below, beside = (places - rng.choice(places.ravel()) * np.float32(0.8) for places in (rows, columns))
        near = np.exp(-0.5 * (below / reach_mm) ** 2) * np.exp(-0.5 * (beside / reach_mm) ** 2)
        # Along the body it must stay small, since each row has one level.
        down = down + near * (swell * below + push[0] * reach_mm) * (1 if axial else 0.4)
        across = across + near * (swell * beside + push[1] * reach_mm)
    return down, across


def _hip(source: Source, rng: np.random.Generator) -> Floats | None:
    """A point near the head of one femur; None if the volume shows no hips."""
    level = source.levels_mm.get("hip", np.inf)
    near = source.anchors_mm[np.abs(source.anchors_mm[:, 2] - level) < 20]
    if len(near) < 30 or len(source.planes) == 1 or np.ptp(near[:, 0]) < 260:
        return None
    return np.asarray(near.mean(0) + rng.normal((rng.choice([-85, 85]), -8, 0), (20, 14, 16)))


def _shoulder(source: Source, rng: np.random.Generator) -> Floats | None:
    """A point near the head of one humerus; None if the volume does not show both shoulders."""
    if (
        "lung_apex" not in source.levels_mm
        or len(source.planes) == 1
        or source.kind in ("pregnant", "breasts")
    ):
        return None
    near = source.anchors_mm[np.abs(source.anchors_mm[:, 2] - source.levels_mm["lung_apex"] + 30) < 20]
    if len(near) < 30 or np.ptp(near[:, 0]) < 320:
        return None
    side = rng.choice([-1, 1])
    outer = near[side * near[:, 0] > (side * near[:, 0]).max() - 70]
    return np.asarray(outer.mean(0) + rng.normal((-side * 18, 0, 0), (18, 12, 16)))


def _anchor(source: Source, rng: np.random.Generator) -> Floats:
    """A point in the body, more often near a landmark; in a simulated one, where real people are few."""
    anchors = source.anchors_mm[rng.integers(len(source.anchors_mm), size=64)]
    names = [name for name in source.levels_mm if name not in source.rough]
    if source.kind in ("simulated", "mesh"):
        names += [name for name in ("knee", "knee", "head_top") if name in names]
    if source.kind in ("ct", "mr") and "neck" in source.levels_mm and rng.random() < _HEAD_SHARE:
        return np.array(
            anchors[np.abs(anchors[:, 2] - source.levels_mm["neck"] - rng.uniform(60, 170)).argmin()]
        )
    if names and rng.random() < 0.5:
        wanted = source.levels_mm[names[rng.integers(len(names))]] + rng.normal(0, 35)
        return np.array(anchors[np.abs(anchors[:, 2] - wanted).argmin()])
    return np.array(anchors[0])


def _axes(plane: Plane, slab: bool, rolls_degrees: float, rng: np.random.Generator) -> Floats:
    """Rows: across, down and through the image. Off the axial plane, each row keeps one height."""
    oblique = not slab and rng.random() < 0.15
    roll = rng.normal(0, 3 if slab else rolls_degrees)
    if plane == "axial":
        angles = [roll + 90 * rng.integers(4), *rng.normal(0, 14 if oblique else 3.5, 2)]
        axes = Rotation.from_euler("zxy", angles, degrees=True).as_matrix().T
    else:
        roll += (90 if plane == "sagittal" else 0) + (rng.uniform(-40, 40) if oblique else 0)
        axes = np.array([[1, 0, 0], [0, np.clip(rng.normal(0, 0.3), -0.7, 0.7) * oblique, -1], [0, 1, 0]])
        angles = [roll, *rng.normal(0, min(rolls_degrees, 22) * np.array([0.5, 0.33]))]
        axes = Rotation.from_euler("zxy", angles, degrees=True).apply(axes)
    axes[0] *= rng.choice([-1, 1])
    return np.asarray(axes)


def _scale(source: Source, rng: np.random.Generator) -> Floats:
    """Millimetres in the source for each one in the image, along x, y and z."""
    scale = np.exp(rng.normal(0, 0.05) + rng.normal(0, [0.05, 0.06, 0.035]))
    draw = rng.random()
    if source.kind in ("ct", "mr", "mesh") and draw < 0.04:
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
