"""The grid on which the body is measured."""

import math
from dataclasses import replace

import numpy as np

from algorithms.geometry import vector
from algorithms.imaging.averaging import average_between
from algorithms.stack import Stack

#: Finer voxels are merged. The skin then falls within one voxel or two, as partial volume assumes, and the
#: noise falls.
FINEST_VOXEL_MM = 4.0


def working_grid(stack: Stack) -> Stack:
    """The stack with fine voxels merged, inside a frame of one voxel that was not imaged."""
    voxels, seen = stack.voxels, stack.imaged
    origin, spacing = np.array(stack.origin_mm), np.array(stack.spacing_mm)
    if spacing.min() < FINEST_VOXEL_MM:
        share = seen.astype(np.float32)
        for axis in range(3):
            count = voxels.shape[2 - axis]
            factor = min(math.ceil(FINEST_VOXEL_MM / spacing[axis]), count)
            # Whole voxels keep the skin sharp. Along z they are stretched, so that no slice is dropped.
            width = count / (count // factor) if axis == 2 else factor
            edges = width * np.arange(count // factor + 1)
            voxels, share = (average_between(values, edges, 2 - axis) for values in (voxels, share))
            origin[axis] += spacing[axis] * (width - 1) / 2
            spacing[axis] *= width
        seen = share > 0.5
        voxels = np.divide(voxels, share, out=np.zeros_like(voxels), where=seen)
    return replace(
        stack,
        voxels=np.pad(voxels.astype(np.float32, copy=False), 1),
        imaged=np.pad(seen, 1),
        origin_mm=vector(origin - spacing),
        spacing_mm=vector(spacing),
    )
