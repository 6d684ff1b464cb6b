"""A gently bent sheet through points, along which a volume can be cut without inventing anatomy."""

from dataclasses import dataclass

import numpy as np

_KNOT_MM = 6.0
_MOST_KNOTS = 150
_BEND_STIFFNESS = 1500.0  # mm^3: follows a scoliosis, but not one vertebra that is out of line
_TWIST_STIFFNESS = 3000.0
_LEVELLING_MM = 0.3  # keeps the sheet from running away beyond the last point
_REACH_MM = 30.0  # a slope counts as the depth that it gains this far across
_STEEPEST = 1.0
_NOISE_MM = 1.0
_STRAY_MM = 8.0


@dataclass(frozen=True, eq=False)
class Section:
    """A smooth sheet, as a depth and a slope for each row of a picture.

    Coordinates are across, down and depth. Each row is a straight line, so the sheet cannot bulge round a point.
    """

    downs_mm: np.ndarray
    middle_mm: float
    depths_mm: np.ndarray
    slopes: np.ndarray

    def depth_at(self, places_mm: np.ndarray) -> np.ndarray:
        """Interpolate the sheet's depth at (..., 2 or more) places."""
        depths, slopes = (np.interp(places_mm[..., 1], self.downs_mm, row) for row in (self.depths_mm, self.slopes))
        return depths + slopes * (places_mm[..., 0] - self.middle_mm)


def section_through(points_mm: np.ndarray) -> Section:
    """Fit a smooth sheet to points.

    The sheet that fits most of (n, 3) points. Those that it could reach only by a sharp bend are passed by.
    """
    across, down, depth = points_mm.T
    count = int(min(np.ptp(down) // _KNOT_MM + 3, _MOST_KNOTS))
    downs, step = np.linspace(down.min() - _KNOT_MM, down.max() + _KNOT_MM, count, retstep=True)
    middle, level = float(np.median(across)), np.median(depth)
    shares = np.maximum(0, 1 - np.abs(down[:, None] - downs) / step)
    design = np.hstack([shares, shares * (across[:, None] - middle) / _REACH_MM])
    first, second = (np.diff(np.eye(count), order, axis=0) for order in (1, 2))
    bending, levelling = second.T @ second / step**3, _LEVELLING_MM * first.T @ first / step
    rigidity = np.kron(np.diag([_BEND_STIFFNESS, _TWIST_STIFFNESS]), bending) + np.kron(np.eye(2), levelling)
    rigidity += 1e-5 * np.eye(2 * count)

    def fit(weights: np.ndarray, stiffer: float) -> tuple[np.ndarray, np.ndarray]:
        weighted = design.T * weights
        values = np.linalg.solve(weighted @ design + stiffer * rigidity, weighted @ (depth - level))
        return values, np.abs(design @ values + level - depth)

    # A stiff sheet of least distances finds the strays, which a supple one would already have bent to.
    values, misses_mm = fit(np.ones(len(depth)), 30)
    for _ in range(8):
        values, misses_mm = fit(_NOISE_MM / np.maximum(misses_mm, _NOISE_MM), 3)
    for _ in range(5):
        values, misses_mm = fit(np.maximum(1 - (misses_mm / _STRAY_MM) ** 2, 0.01) ** 2, 1)
    return Section(downs, middle, values[:count] + level, np.clip(values[count:] / _REACH_MM, -_STEEPEST, _STEEPEST))
