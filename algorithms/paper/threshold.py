"""Moved to algorithms.imaging.tissue."""

from algorithms.imaging.tissue import histogram, tissue_threshold

__all__ = ["histogram", "tissue_threshold"]
