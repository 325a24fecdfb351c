"""The method as the table moves: slices in, a provisional finding out at any time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from algorithms.geometry import Floats
from algorithms.imaging.averaging import box_average
from algorithms.imaging.tissue import histogram, tissue_threshold
from algorithms.paper.curves import BodyCurves
from algorithms.paper.eigenslices import WINDOW_MM, Eigenslices, thumbnails
from algorithms.paper.finding import Finding, decide
from algorithms.paper.scale import expected_scale
from algorithms.paper.sections import SliceShapes, body_centre_mm, measure
from algorithms.positions import Entry
from algorithms.result import Declared
from algorithms.stack import Stack

PIXEL_MM = 8.0  # for an adult: finer pixels are averaged up to this, which calms the noise
MAX_STEP_MM = 16.0  # sparser slices miss the neck's minimum and the lungs' ends
MIN_SLICES = 8
MIN_SIDE = 8  # pixels
MIN_IMAGED_SHARE = 0.85  # of a stack's usual slice: less is a gap or an oblique corner, and not air


@dataclass(frozen=True)
class Progress:
    """What the slices so far show."""

    finding: Finding
    entry: Entry | None  #: which end of the body came first
    neck_ahead: bool  #: feet first, with the lungs reached and the neck not yet passed


class Tracker:
    """Takes axial slices `[y, x]` on one grid, in order of either rising or falling z.

    Its answer depends only on the slices it was given, and not on how they were split into blocks.
    """

    def __init__(
        self,
        model: Eigenslices,
        origin_mm: tuple[float, float],
        pixel_mm: tuple[float, float],
        declared: Declared | None = None,
    ) -> None:
        """`origin_mm` is x and y of pixel [0, 0]. Of `declared`, only age and weight are read."""
        self._model, self._scale = model, expected_scale(declared or Declared())
        self._merged = np.maximum(1, PIXEL_MM * self._scale.body // np.array(pixel_mm)).astype(int)
        (x, y), (dx, dy) = origin_mm + (self._merged - 1) / 2 * pixel_mm, self._merged * pixel_mm
        self._origin_mm, self._pixel_mm = (x, y), (dx, dy)
        self._z_mm: Floats = np.empty(0)
        self._slices: list[Floats] = []
        self._counts = histogram(np.empty((0, 0)))
        self._measured: tuple[float, SliceShapes] | None = None

    def add(self, pixels: Floats, z_mm: ArrayLike) -> None:
        """One slice and its z, or a block `[slice, y, x]` and the z of each."""
        block, heights = pixels.reshape(-1, *pixels.shape[-2:]), np.append(self._z_mm, z_mm)
        steps = np.diff(heights)
        if len(heights) != len(self._z_mm) + len(block) or not ((steps > 0).all() or (steps < 0).all()):
            raise ValueError("Each slice needs a z of its own, and z must keep rising or keep falling.")
        across, down = self._merged
        merged = box_average(block, (down, across))
        if self._slices and self._slices[0].shape != merged.shape[1:]:
            raise ValueError("All slices must lie on one grid.")
        self._z_mm = heights
        self._slices.extend(merged)
        self._counts += histogram(merged)

    def progress(self) -> Progress:
        curves = self.curves()
        finding = Finding() if curves is None else decide(curves, self._origin_mm)
        if finding.headward is None:
            return Progress(finding, None, False)
        if finding.headward * (self._z_mm[-1] - self._z_mm[0]) < 0:
            return Progress(finding, "head_first", False)
        passed = finding.landmark("neck") or finding.landmark("head_top")
        return Progress(finding, "feet_first", finding.trunk_z_mm is not None and not passed)

    def curves(self) -> BodyCurves | None:
        """The curves so far, by rising z; None while the slices are too few or too far apart."""
        if len(self._slices) < MIN_SLICES or min(self._slices[0].shape) < MIN_SIDE:
            return None
        if np.abs(np.diff(self._z_mm)).max() > MAX_STEP_MM:
            return None
        sections, z_mm = self._sections(), self._z_mm
        if z_mm[0] > z_mm[-1]:
            sections, z_mm = sections.reversed(), z_mm[::-1]
        window_mm = WINDOW_MM * self._scale.head
        images = thumbnails(sections.signal, self._pixel_mm, body_centre_mm(sections), window_mm)
        return BodyCurves(z_mm, sections, self._model.distances(images), self._pixel_mm, self._scale)

    def _sections(self) -> SliceShapes:
        """Only new slices are measured, unless they have moved the threshold."""
        threshold = tissue_threshold(self._counts)
        known = self._measured[1] if self._measured and self._measured[0] == threshold else None
        done = len(known.main) if known else 0
        if known is None or done < len(self._slices):
            new = measure(np.array(self._slices[done:]), threshold, self._pixel_mm)
            known = known.then(new) if known else new
            self._measured = threshold, known
        return known


def track(stack: Stack, model: Eigenslices, declared: Declared | None = None) -> Tracker:
    """A tracker that has seen the longest fully imaged run of an axial stack, and nothing of any other."""
    tracker = Tracker(model, stack.origin_mm[:2], stack.spacing_mm[:2], declared)
    imaged = np.count_nonzero(stack.imaged, (1, 2))
    if stack.plane == "axial" and imaged.any():
        whole = imaged >= MIN_IMAGED_SHARE * np.median(imaged[imaged > 0])
        runs = np.flatnonzero(np.diff(whole, prepend=False, append=False)).reshape(-1, 2)
        run = slice(*runs[np.diff(runs).argmax()])
        tracker.add(stack.voxels[run], stack.axis_mm(2)[run])
    return tracker


def locate(stack: Stack, model: Eigenslices, declared: Declared | None = None) -> Finding:
    """The tracker's finding after the last slice. Empty for a stack that is not axial."""
    return track(stack, model, declared).progress().finding
