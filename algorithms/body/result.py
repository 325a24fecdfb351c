"""Figures of the body model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Body:
    imaged_volume_l: float
