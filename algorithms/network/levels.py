"""Landmarks from a fit: where each lies along z, how surely, and the body's centre there."""

from collections.abc import Sequence

import numpy as np

from algorithms.geometry import Floats, Vector, vector
from algorithms.network.evidence import Evidence
from algorithms.network.fit import Fit, Rows
from algorithms.network.standard_body import DEPTHS_MM
from algorithms.result import LANDMARKS, Landmark

NEAR_MM = 60.0  # rows this far from a landmark count half as much as those on it
MAX_MM = 120.0  # and beyond this, not at all
MAX_SHIFT_MM = 45.0  # between the fit's level and the rows' own
LEAST_ERROR_MM = 2.0  # half a pixel, however sure the rows are
LONE_VIEW_RATIO = 0.35  # more error, where no other view averages it out
MIN_VIEW_WEIGHT = 0.1
_CENTRE_MM = 25.0


def estimate_landmarks(evidence: Sequence[Evidence], rows: Rows, fit: Fit, widening: float) -> list[Landmark]:
    """Every landmark near some row, in view or not. `widening` is the calibration's uncertainty ratio."""
    towards_feet = np.concatenate([np.full(len(e.z_mm), fit.headward if e.axial else 1) for e in evidence])
    levels = rows.z_mm[:, None] - towards_feet[:, None] * np.concatenate([e.offset_mm for e in evidence])
    spreads = np.concatenate([e.spread_mm for e in evidence])
    trust = rows.weight * fit.agreement(rows)
    shares, found = np.array([view.share for view in evidence]), []
    for name, level, spread in zip(LANDMARKS, levels.T, spreads.T, strict=True):
        fitted = fit.z_at(DEPTHS_MM[name])
        distance = np.abs(rows.z_mm - fitted)
        near = trust / (1 + (distance / NEAR_MM) ** 2) * (distance < MAX_MM)
        views = shares @ (np.bincount(rows.view, near) > MIN_VIEW_WEIGHT * shares)
        if near.sum() < 0.5 or not views:
            continue
        z, error = _consensus(level, spread, near)
        error *= 1 + LONE_VIEW_RATIO / max(views, 1) ** 2
        if abs(z - fitted) <= MAX_SHIFT_MM:
            inside = z + {"head_top": -40, "foot_end": 40}.get(name, 0) * fit.headward
            uncertainty = widening * float(np.hypot(LEAST_ERROR_MM, error))
            found.append(Landmark(name, _centre(evidence, rows, inside, z), uncertainty))
    return found


def _consensus(levels: Floats, spreads: Floats, near: Floats) -> tuple[float, float]:
    """A robust mean of the rows' levels, and its expected error: their errors are far from independent."""
    precision = near / spreads**3
    z = float(np.quantile(levels, 0.5, weights=precision, method="inverted_cdf"))
    for _ in range(3):
        z = float(np.average(levels, weights=precision / (1 + ((levels - z) / (2 * spreads)) ** 2)))
    spread, scatter = (np.average(values, weights=precision) for values in (spreads, np.abs(levels - z)))
    return z, float(np.hypot(spread, scatter))


def _centre(evidence: Sequence[Evidence], rows: Rows, at_mm: float, z_mm: float) -> Vector:
    """Least squares over the views: an axial one gives x and y, any other the place along its rows."""
    weights = rows.weight / (1 + ((rows.z_mm - at_mm) / _CENTRE_MM) ** 4)
    normal, target = np.zeros((2, 2)), np.zeros(2)
    for index, view in enumerate(evidence):
        weight = weights[rows.view == index]
        along = np.outer(view.across[:2], view.across[:2])
        certainty = np.eye(2) if view.axial else along + 0.01 * np.eye(2)
        normal += weight.sum() * certainty
        target += certainty @ (weight @ view.centre_mm[:, :2])
    return vector([*np.linalg.solve(normal, target), z_mm])
