"""One foot or both, from the calf down, in the detail and the poses that an exam of the ankle shows."""

import numpy as np

from algorithms.simulation import limbs
from algorithms.simulation.canvas import Canvas, Frame, box, ellipsoid, rod
from algorithms.simulation.figure import Figure
from algorithms.simulation.tissues import SOFT, Tissue

# A foot runs along -z from its heel, with the sole towards +y and the great toe towards -x.
_BALL_MM = -158  # where the toes begin
_TOES = ((-28, 12.5, 46), (-8, 8.5, 44), (7, 8, 36), (21, 7.5, 26), (33, 7.5, 14))  # x, radius and length
_MIDFOOT = ((-8, 22, -42), (17, 42, -40), (-17, 29, -66), (-2, 26, -65), (12, 31, -63))


def simulate_feet(rng: np.random.Generator, voxel_mm: float = 2.0) -> Figure:
    both, size = rng.random() < 0.6, rng.uniform(0.82, 1.08)
    half_width = 220 if both else 135
    canvas = Canvas((-half_width, -220, -220), (half_width, 110, rng.uniform(90, 230)), voxel_mm)
    point, apart_mm, fat_mm = rng.uniform(0, 62), rng.uniform(38, 85), rng.uniform(2, 25)
    outward, inversion = rng.normal(0, 18), rng.normal(10, 14)
    for side in (-1, 1) if both else (rng.choice([-1, 1]),):
        wide = size * rng.uniform(0.95, 1.18)
        ankle = Frame().at((side * apart_mm * both, 0, 0), scale=(side * wide, wide, size))
        ankle = ankle.at((0, 0, 0), (rng.normal(0, 3), rng.normal(0, 2), outward + rng.normal(0, 5)))
        shank = ankle.at((0, 0, limbs.SHANK_MM))
        foot = ankle.at((0, 0, 0), (point + rng.normal(0, 4) - 90, 0, inversion))
        limbs.paint_leg_outline(canvas, shank, shank, foot, fat_mm)
        limbs.paint_leg(canvas, shank, shank, foot, rng)
        _paint_details(canvas, foot, rng)
    lowest = canvas.z_mm()[canvas.labels.any((1, 2))][0] - voxel_mm / 2
    floor = float(canvas.low_mm[2])
    return Figure(canvas.labels, voxel_mm, {"ankle": -floor, "foot_end": float(lowest) - floor})


def _paint_details(canvas: Canvas, foot: Frame, rng: np.random.Generator) -> None:
    """The arch, the muscles of the sole, the small bones and the toes."""
    canvas.paint(foot, ellipsoid((-26, 76, -55), (34, rng.uniform(10, 24), 62)), Tissue.AIR, SOFT)
    canvas.paint(foot, box((0, 50, _BALL_MM - 30), (46, 22, 30)), Tissue.AIR)
    canvas.paint(foot, ellipsoid((0, 44, -112), (35, 12, 42)), Tissue.MUSCLE, [Tissue.FAT])
    for x in (-14, 11):
        canvas.paint(foot, rod((x * 0.6, 52, 5), (x, 54, -140), rng.uniform(1, 3)), Tissue.FAT, SOFT)
    for centre in _MIDFOOT:
        radii = rng.uniform(0.85, 1.15, 3) * (9, 11, 10)
        canvas.paint(foot, ellipsoid(centre, radii + 2), Tissue.CORTEX)
        canvas.paint(foot, ellipsoid(centre, radii), Tissue.MARROW)
    bend = rng.normal(0, 15)
    for x, radius, length in _TOES:
        toe = foot.at((x, 51, _BALL_MM + 8), (bend + rng.normal(0, 6), 0, 0))
        canvas.paint(toe, rod((0, 0, 0), (0, 0, -length), radius), Tissue.FAT, [Tissue.AIR])
        limbs.paint_bone(canvas, toe, (0, -1, -3), (0, -1, -length), radius * 0.55)
        canvas.paint(toe, ellipsoid((0, -1, 8), radius * 0.8), Tissue.MARROW)
