"""Stored values as signal: zero in air, and larger where there is more."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algorithms.geometry import Floats
from dicom_io.reading.frames import Frame
from dicom_io.reading.limits import UnreadableError

MAX_SIGNAL = 1e15  # its square, summed over a scan, still fits float32
PADDING_GAP = 0.1  # of the range: noise leaves no such gap above the lowest value, and padding does
NEGATIVE_AIR = 0.1  # of the pixels: interpolation makes far fewer negative, and air is more of any image


def to_signal(stored: NDArray[Any], frame: Frame, inverted: bool) -> Floats:
    """Rescaled float32 values. A MONOCHROME1 frame is negated, for `zero_the_air` to lift."""
    if max(abs(frame.slope) * 2.0 ** (8 * stored.itemsize), abs(frame.intercept)) > MAX_SIGNAL:
        raise UnreadableError("its Rescale Slope or Rescale Intercept is out of range")
    values = stored.astype(np.float32)
    if frame.slope != 1 or frame.intercept:
        values *= frame.slope
        values += frame.intercept
    return np.negative(values, out=values) if inverted else values


def zero_the_air(frames: Sequence[Floats], inverted: bool) -> None:
    """Leave no negative value in the frames of one series, which are changed in place.

    A magnitude is never negative. Where much of a series is, an offset or an inversion has moved it all,
    and it is moved back. Other negative values are padding or ringing, and become zero.
    """
    floor = min(frame.min() for frame in frames)
    if floor >= 0 and not inverted:
        return
    if not inverted:
        top = max(frame.max() for frame in frames)
        above = min(frame[frame > floor].min(initial=top) for frame in frames)
        if above - floor > PADDING_GAP * (top - floor):
            floor = above
        if np.mean([((floor <= frame) & (frame < 0)).mean() for frame in frames]) < NEGATIVE_AIR:
            floor = 0
    for frame in frames:
        np.maximum(frame - floor, 0, out=frame)
