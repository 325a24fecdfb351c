"""Which images the summary shows: real coronal and sagittal slices, or else cuts through the stack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from contourpy import contour_generator
from scipy import ndimage

from algorithms.geometry import Floats, Mask, Plane, Slice, vector
from algorithms.imaging.resampling import resample, sample
from algorithms.imaging.tissue import histogram, tissue_threshold
from algorithms.result import Anatomy, Body, Tissue
from algorithms.stack import PARALLEL_COSINE, Stack
from dicom_io.writing.pictures.orientation import Orientation

LONGER_RATIO = 1.3  # a stack this much longer than the real slices shows anatomy that they lack
MIN_CUT_WIDTH_MM = 120.0  # a cut across a thinner slab shows no shape that one would know
STATION_STEP_MM = 50.0  # a slice that reaches this far beyond the others is another station
MAX_MOSAIC_PIXELS = 1000  # along the body: more than any page shows
GAP_RATIO = 0.3  # a midline with less tissue than this part of the most runs between the legs
LEG_GAP_RATIO = 0.85  # the same where legs were found: thighs touch
BEND_SMOOTHING_MM = 30.0
OUTLINE_SAMPLES = 128  # across a slice: the masks are no finer
_LONG_PLANES: tuple[Plane, Plane] = ("coronal", "sagittal")

Outlines = dict[Tissue, list[Floats]]  #: curves of patient points, each of shape (n, 3)


@dataclass(frozen=True, eq=False)
class View:
    image: Slice  #: upright
    plane: Plane  #: of the body
    slice_indices: tuple[int, ...] = ()  #: none for a cut through the stack
    bend_mm: Floats | None = None  #: for a cut, how far each row lies off the plane; shape (rows, 3)

    @property
    def size_mm(self) -> Floats:
        """Height and width."""
        return np.asarray(np.multiply(self.image.pixels.shape, self.image.spacing_mm))

    def points_mm(self, step: int = 1) -> Floats:
        """The centres of every `step`th pixel, shape (rows, columns, 3)."""
        rows, columns = (np.arange(0, size, step) for size in self.image.pixels.shape)
        points = self.image.to_patient(rows[:, None], columns[None])
        return points if self.bend_mm is None else points + self.bend_mm[rows, None]

    def outlines(self, body: Body | None, tissues: Sequence[Tissue]) -> Outlines:
        """The curves of each tissue that the view cuts."""
        return {tissue: curves for tissue in tissues if body and (curves := self._curves(body, tissue))}

    def _curves(self, body: Body, tissue: Tissue) -> list[Floats]:
        """The model's own curves on an axial slice, and the edges of its masks elsewhere."""
        image, masks = self.image, body.masks
        if np.ptp(image.corners_mm[:, 2]) <= masks.spacing_mm[2]:
            rings = [each.points_mm for each in body.outlines_at(image.origin_mm[2]) if each.tissue == tissue]
            return [np.vstack([points, points[:1]]) for points in rings]
        step = max(1, image.pixels.shape[1] // OUTLINE_SAMPLES)
        inside = sample(getattr(masks, tissue), masks.origin_mm, masks.spacing_mm, self.points_mm(step))
        edges = contour_generator(z=inside, line_type="Separate").lines(0.5) if min(inside.shape) > 1 else []
        return [image.to_patient(*(np.asarray(edge).T[::-1] * step)) for edge in edges]


def slice_view(slices: Sequence[Slice], index: int, orientation: Orientation) -> View:
    return View(orientation.upright(slices[index]), orientation.plane_of(slices[index].normal), (index,))


def summary_views(
    slices: Sequence[Slice], stack: Stack | None, anatomy: Anatomy, orientation: Orientation
) -> list[View]:
    """One or two views, coronal first. Axial slices stand in where a long view is missing."""
    planes = [orientation.plane_of(image.normal) for image in slices]
    by_plane = {plane: [i for i, its in enumerate(planes) if its == plane] for plane in set(planes)}
    views = {p: _real_view(slices, by_plane[p], anatomy, orientation) for p in _LONG_PLANES if p in by_plane}
    length_mm = np.ptp([image.origin_mm[2] for image in slices])
    wanting = [p for p in _LONG_PLANES if p not in views or length_mm > LONGER_RATIO * views[p].size_mm[0]]
    if wanting and stack:
        tissue = stack.voxels > tissue_threshold(histogram(stack.voxels[::2]))
        for plane in wanting:
            cut = _cut(stack, tissue, plane, anatomy, orientation)
            longer = plane not in views or cut.size_mm[0] > LONGER_RATIO * views[plane].size_mm[0]
            if longer and cut.size_mm[1] >= MIN_CUT_WIDTH_MM:
                views[plane] = cut
    chosen = [views[plane] for plane in _LONG_PLANES if plane in views]
    axial = _telling_axials(slices, by_plane.get("axial", []), anatomy, 2 - len(chosen))
    return chosen + [slice_view(slices, index, orientation) for index in axial]


def _real_view(
    slices: Sequence[Slice], indices: list[int], anatomy: Anatomy, orientation: Orientation
) -> View:
    """The slice nearest to the body's centre, continued by those of other stations."""
    corners = np.array([slices[index].corners_mm for index in indices])
    normals = np.array([slices[index].normal for index in indices])
    centre = np.mean([landmark.point_mm for landmark in anatomy.landmarks] or corners.mean(1), axis=0)
    distances = np.abs(((centre - corners[:, 0]) * normals).sum(1))
    signal = np.array([_signal(slices[index]) for index in indices])
    order = np.lexsort((-signal, distances.round(), signal < signal.max() / 2))  # some slices hold only noise
    lows, highs = corners[..., 2].min(1), corners[..., 2].max(1)
    chosen = [order[0]]
    for other in order[1:]:
        levels = np.linspace(lows[other], highs[other], 32)[:, None]
        new = ((levels < lows[chosen]) | (levels > highs[chosen])).all(1).mean() * (
            highs[other] - lows[other]
        )
        if new > STATION_STEP_MM and abs(normals[other] @ normals[order[0]]) > PARALLEL_COSINE:
            chosen.append(other)
    view = slice_view(slices, indices[chosen[0]], orientation)
    if len(chosen) == 1:
        return view
    stations = tuple(indices[station] for station in chosen)
    return View(_mosaic(view.image, [slices[index] for index in stations]), view.plane, stations)


def _signal(image: Slice) -> float:
    return float(image.pixels[::4, ::4].std())


def _mosaic(first: Slice, stations: list[Slice]) -> Slice:
    """All stations in the plane of `first`. In an overlap the brighter wins: signal fades at the ends."""
    reach = np.concatenate([first.to_indices(image.corners_mm)[:, :2] for image in stations])
    start_mm, size_mm = first.to_patient(*reach.min(0)), np.ptp(reach, axis=0) * first.spacing_mm
    pixel_mm = max(min(first.spacing_mm), float(size_mm.max()) / MAX_MOSAIC_PIXELS)
    rows, columns = (size_mm / pixel_mm + 1).astype(int)
    across, down = np.multiply(first.across, pixel_mm), np.multiply(first.down, pixel_mm)
    pixels = np.max(
        [resample(image, start_mm, across, down, (rows, columns))[0] for image in stations], axis=0
    )
    return replace(first, pixels=pixels, origin_mm=vector(start_mm), spacing_mm=(pixel_mm, pixel_mm))


def _cut(stack: Stack, tissue: Mask, plane: Plane, anatomy: Anatomy, orientation: Orientation) -> View:
    """A cut that follows the middle of the body, since a flat one misses the neck or the legs."""
    across = int(np.abs(orientation.screen_axes(plane)[0]).argmax())
    through = 1 - across
    z_mm = stack.axis_mm(2)
    gap_ratios = np.full(len(z_mm), GAP_RATIO if plane == "sagittal" else 0.0)
    for region in anatomy.regions:
        if plane == "sagittal" and region.name in ("thigh", "lower_leg", "foot"):
            gap_ratios[(z_mm >= region.z_mm[0]) & (z_mm <= region.z_mm[1])] = LEG_GAP_RATIO
    depths = _middle(tissue.sum(2 - across), gap_ratios)
    depths = ndimage.gaussian_filter1d(depths, BEND_SMOOTHING_MM / stack.spacing_mm[2], mode="nearest")
    shape = stack.voxels.shape[0], stack.voxels.shape[2 - across]
    spacing = stack.spacing_mm[2], stack.spacing_mm[across]
    flat = Slice(np.zeros(shape, np.float32), stack.origin_mm, vector(np.eye(3)[across]), (0, 0, 1), spacing)
    image = orientation.upright(flat)
    bend_mm = np.outer(depths[:: round(image.down[2])], np.eye(3)[through] * stack.spacing_mm[through])
    points_mm = View(image, plane, (), bend_mm).points_mm()
    pixels = sample(stack.voxels, stack.origin_mm, stack.spacing_mm, points_mm)
    return View(replace(image, pixels=pixels), plane, (), bend_mm)


def _middle(tissue: Floats, gap_ratios: Floats) -> Floats:
    """For each level, the index to cut at, given how much tissue lies at each index."""
    levels, places = np.flatnonzero(tissue.any(1)), np.arange(tissue.shape[1])
    if not len(levels):
        return np.full(len(tissue), places.mean())
    filled = tissue[levels].astype(float)
    middle = filled @ places / filled.sum(1)
    in_gap = filled[range(len(filled)), middle.round().astype(int)] < gap_ratios[levels] * filled.max(1)
    one_side = filled * (places <= middle[:, None] + 0.5)
    middle = np.where(in_gap, one_side @ places / one_side.sum(1), middle)
    return np.asarray(np.interp(np.arange(len(tissue)), levels, middle))


def _telling_axials(slices: Sequence[Slice], indices: list[int], anatomy: Anatomy, count: int) -> list[int]:
    """Up to `count` slices, head first: those at landmarks, then those that divide the rest evenly."""
    if not indices or not count:
        return []
    levels = np.array([slices[index].corners_mm[:, 2].mean() for index in indices])
    wanted = [landmark.point_mm[2] for landmark in anatomy.landmarks]
    wanted += [*np.quantile(levels, (np.arange(count) + 0.5) / count), levels.min(), levels.max()]
    nearest = list(dict.fromkeys(int(np.abs(levels - z).argmin()) for z in wanted))[:count]
    return [indices[i] for i in sorted(nearest, key=lambda i: -levels[i] * (anatomy.headward or 1))]
