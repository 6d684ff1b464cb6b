"""Descriptors cut from the gradient vector flow (Donner et al., section 2.2), for points and along edges."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from vertebra_mrf.descriptors.edge_profile import STRENGTH, EdgeField, EdgeProfile
from vertebra_mrf.features.flow import Flow, flow_of
from vertebra_mrf.features.local_frames import orientations, scales_mm, upright
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.volume import Volume

PatchFrame = Literal["upright", "oriented", "scaled"]

_REACH_VOXELS = {2: 14, 3: 6}
_GAP_VOXELS = 2
_WINDOW = 0.8  # a Gaussian's width as a share of the reach; the rim moves most when the anatomy tilts or grows
_USUAL_SCALE_VOXELS = 4  # the scale at which a scaled patch has its usual size
_MOST_ZOOM = 2.0


@dataclass(frozen=True)
class GvfPatch:
    """The flow on a square of 15 x 15 or a cube of 7 x 7 x 7 points, scaled to length 1.

    The patch follows the image's axes, or the point's orientation, or its orientation and scale.
    """

    mu: float
    frame: PatchFrame = "upright"

    def field(self, volume: Volume) -> Flow:
        return flow_of(volume, self.mu)

    def axes(self, field: Flow, points_lps: np.ndarray) -> np.ndarray:
        """(n, 3, 3) maps from each patch's own millimetres to the image's."""
        if self.frame == "upright":
            return upright(len(points_lps))
        axes = orientations(field, points_lps)
        if self.frame == "scaled":
            zoom = scales_mm(field, points_lps, axes) / (_USUAL_SCALE_VOXELS * field.step_mm)
            axes *= zoom.clip(1 / _MOST_ZOOM, _MOST_ZOOM)[:, None, None]
        return axes

    def describe(self, field: Volume, points_lps: np.ndarray) -> np.ndarray:
        """Cut the (n, 2 or 3, m) patches of flow round (n, 3) points."""
        flow = self.field(field)
        d, axes = flow.dimensions, self.axes(flow, points_lps)
        offsets = flow.lattice(_REACH_VOXELS[d], _GAP_VOXELS)
        vectors = _softened(flow.around(points_lps, axes, offsets))
        vectors *= np.exp(-(offsets**2).sum(axis=1) / (2 * (_WINDOW * offsets.max()) ** 2)).astype(np.float32)
        vectors = axes[:, :d, :d].swapaxes(1, 2).astype(np.float32) @ vectors
        return unit(vectors.reshape(-1, d * vectors.shape[2])).reshape(vectors.shape)


@dataclass(frozen=True)
class GvfEdge(EdgeProfile):
    """The flow along an edge, in the edge's own frame."""

    mu: float = 0.1

    def field(self, volume: Volume) -> EdgeField:
        flow = flow_of(volume, self.mu)

        def compute(voxels: np.ndarray) -> np.ndarray:
            values = np.zeros((4, len(voxels)), np.float32)
            values[: flow.dimensions] = _softened(flow.vectors.reshape(flow.dimensions, -1)[:, voxels])
            values[STRENGTH] = np.linalg.norm(values, axis=0)
            return values

        return EdgeField(flow, compute)


def _softened(vectors: np.ndarray) -> np.ndarray:
    """(..., components, m) vectors shortened to below 1, so that skin, gas or metal do not drown the weaker edges."""
    return vectors / (1 + np.sqrt((vectors * vectors).sum(axis=-2, keepdims=True)))
