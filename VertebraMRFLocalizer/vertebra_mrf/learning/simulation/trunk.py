"""How the trunk follows a bent spine. Turning with the vertebrae would crease it, so its slices only slide."""

import numpy as np
from scipy import ndimage

from vertebra_mrf.learning.simulation.joints import Joint
from vertebra_mrf.learning.simulation.painting import fading
from vertebra_mrf.learning.simulation.shapes import Shape

_CANAL_DEPTHS = 1.6  # half depths from a body's centre to the middle of the whole vertebra
_TURNING_MM = (45.0, 120.0)  # from there, tissue turns fully with the spine, and not at all
_AXIS_STEP_MM = 5.0
_AXIS_BEYOND_MM = 600.0
_AXIS_SMOOTHING_MM = 45.0  # the trunk is straighter than the spine in it


class Trunk:
    """The map made by joints from head to foot, followed by a turn of the whole."""

    def __init__(self, shapes: list[Shape], joints: list[Joint], turn_lps: np.ndarray) -> None:
        self._joints, self._turn = joints, turn_lps
        canals = np.array([shape.to_lps((0, _CANAL_DEPTHS * shape.half_depth_mm, 0)) for shape in shapes])
        self._middle, self._scale = canals.mean(axis=0), max(shape.scale for shape in shapes)
        moved = self._turned_forward(canals)
        moved = moved[np.argsort(moved[:, 2])]
        self._canals = moved.astype(np.float32)
        self._heights_mm = np.arange(moved[0, 2] - _AXIS_BEYOND_MM, moved[-1, 2] + _AXIS_BEYOND_MM, _AXIS_STEP_MM)
        axis = np.array([*(np.interp(self._heights_mm, moved[:, 2], moved[:, n]) for n in (0, 1)), self._heights_mm])
        slides = self._turned_backward(axis.astype(np.float32)) - axis
        self._slides_mm = ndimage.gaussian_filter1d(slides, _AXIS_SMOOTHING_MM / _AXIS_STEP_MM, mode="nearest")

    def backward(self, rows_lps: np.ndarray) -> np.ndarray:
        """Where (3, n) float32 points came from."""
        sources = rows_lps + np.array(
            [np.interp(rows_lps[2], self._heights_mm, s) for s in self._slides_mm], np.float32
        )
        share = self._turning_share(rows_lps)
        near = np.flatnonzero(share)
        slid = sources.take(near, axis=1)
        sources[:, near] = slid + share[near] * (self._turned_backward(rows_lps.take(near, axis=1)) - slid)
        return sources

    def forward(self, points_lps: np.ndarray) -> np.ndarray:
        """Nearly where (n, 3) points go."""
        source_heights_mm = self._heights_mm + self._slides_mm[2]
        slid = points_lps - np.array([np.interp(points_lps[:, 2], source_heights_mm, s) for s in self._slides_mm]).T
        turned = self._turned_forward(points_lps)
        return slid + self._turning_share(turned.T)[:, None] * (turned - slid)

    def _turning_share(self, rows_lps: np.ndarray) -> np.ndarray:
        nearest_mm2 = np.full(rows_lps.shape[1], np.inf, np.float32)
        for canal in self._canals:
            np.minimum(nearest_mm2, np.square(rows_lps - canal[:, None]).sum(axis=0), out=nearest_mm2)
        return fading(np.sqrt(nearest_mm2) / self._scale, *_TURNING_MM)

    def _turned_forward(self, points_lps: np.ndarray) -> np.ndarray:
        for joint in self._joints:
            points_lps = joint.forward(points_lps)
        return (points_lps - self._middle) @ self._turn.T + self._middle

    def _turned_backward(self, rows_lps: np.ndarray) -> np.ndarray:
        middle = self._middle[:, None]
        rows_lps = (self._turn.T @ (rows_lps - middle) + middle).astype(np.float32)
        for joint in reversed(self._joints):
            rows_lps = joint.backward(rows_lps)
        return rows_lps
