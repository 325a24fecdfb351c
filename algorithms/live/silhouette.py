"""The body as it has arrived, level by level, for a page to draw."""

from algorithms.imaging.tissue import histogram, tissue_threshold
from algorithms.live.progress import Level
from algorithms.result import Anatomy
from algorithms.stack import Stack

STEP_MM = 10.0
MIN_TISSUE_VOXELS = 3  # in a column of the image; noise has fewer


class Silhouette:
    """Levels at even steps from the first slice. A later look at a level replaces the earlier one."""

    def __init__(self) -> None:
        self._levels: dict[int, Level] = {}

    @property
    def levels(self) -> tuple[Level, ...]:
        return tuple(sorted(self._levels.values(), key=lambda level: level.travel_mm))

    def draw(self, stack: Stack, anatomy: Anatomy, first_z_mm: float) -> None:
        """Take the outline from a look's stack, and the regions from its anatomy."""
        if not (self._levels or anatomy.regions):
            return  # without a body, any threshold would draw the noise
        tissue = stack.voxels > tissue_threshold(histogram(stack.voxels))
        columns, x_mm = tissue.sum(1) >= MIN_TISSUE_VOXELS, stack.axis_mm(0)
        for z_mm, filled in zip(stack.axis_mm(2).tolist(), columns, strict=True):
            step = round((z_mm - first_z_mm) / STEP_MM)
            known = self._levels[step].region if step in self._levels else None
            seen = (region.name for region in anatomy.regions if region.z_mm[0] <= z_mm <= region.z_mm[1])
            span = (float(x_mm[filled][0]), float(x_mm[filled][-1])) if filled.any() else None
            self._levels[step] = Level(abs(step) * STEP_MM, span, next(seen, known))
