"""The texture half of the Active Appearance Model (Cootes, Edwards and Taylor 2001), and its search.

A texture is the image along the normals of a shape's vertices, so it is the same list of samples for every shape.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertebra_mrf.geometry.pyramid import Pyramid, shrink_ct
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.modes import principal_modes
from vertebra_mrf.segmentation.shape import Shape

STEPS_MM = (3.0, 2.0, 1.2)
"""Voxel size and distance between samples at each resolution, from coarse to fine."""

_STRIDES = (3, 3, 2)
_ITERATIONS = (5, 4, 4)
_SETTLED = 0.2  # of the step: a shape that moves less has converged
_OFFSETS = np.arange(-3, 4)
_MODES = 8
_SAMPLE_WEIGHT = 0.15  # neighbouring samples err together, so each counts as less than one observation
_OUTLIER = 2.0
_REACH_MM = 35.0


@dataclass(frozen=True, eq=False)
class TextureModel:
    """One resolution: the (samples,) mean, (modes, samples) modes, and the spread that they leave at each sample."""

    mean: np.ndarray
    modes: np.ndarray
    spread: np.ndarray

    @cached_property
    def basis(self) -> np.ndarray:
        """(samples, 2 + modes): brightness, contrast and the modes."""
        return np.column_stack([np.ones(len(self.mean)), self.mean, self.modes.T]).astype(np.float32)


def texture_pyramid(volume: Volume, points_lps: np.ndarray) -> Pyramid:
    """The scan round (n, 3) points. Its base, at 1 mm, is for the edge fit; above it, fat and lung look alike."""
    pyramid = Pyramid(shrink_ct(volume, 1.0, points_lps, _REACH_MM), lambda hu: np.sqrt(hu.clip(0, 900) + 50))
    pyramid.prepare(STEPS_MM)
    return pyramid


def texture_of(
    pyramid: Pyramid, resolution: int, vertices_lps: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sample the image along a shape's normals.

    (samples,) values of zero mean and unit variance, and which of them lie in the scan.
    """
    rows = slice(None, None, _STRIDES[resolution])
    points = vertices_lps[rows, None] + normals[rows, None] * (STEPS_MM[resolution] * _OFFSETS[:, None])
    values = sample(pyramid.at(STEPS_MM[resolution]), points, outside=np.nan).ravel()
    seen = ~np.isnan(values)
    if seen.any():
        values = (values - values[seen].mean()) / max(values[seen].std(), 1e-3)
    return np.where(seen, values, 0), seen


def train_texture(textures: Sequence[tuple[np.ndarray, np.ndarray]]) -> TextureModel:
    """Learn the texture model of one resolution from results of `texture_of`."""
    values, seen = (np.array(column) for column in zip(*textures, strict=True))
    counts = np.maximum(seen.sum(axis=0), 1)
    mean = values.sum(axis=0) / counts
    residuals = (values - mean) * seen
    modes = principal_modes(residuals, min(_MODES, len(values) // 4))
    fitted = np.linalg.lstsq(modes.T.astype(float), residuals.T)[0].T @ modes
    variance = ((residuals - fitted) ** 2 * seen).sum(axis=0) / counts
    spread = np.sqrt(0.7 * variance + 0.3 * variance.mean() + 0.02)
    return TextureModel(mean.astype(np.float16), modes, spread.astype(np.float16))


def search(
    pyramid: Pyramid, textures: Sequence[TextureModel], starts: Sequence[Shape], landmarks_lps: Mapping[str, np.ndarray]
) -> tuple[Shape, float]:
    """Find the shape whose texture the model explains best, and the share of variance left unexplained.

    Of several `starts`, only the best at the coarsest resolution goes on.
    """
    for resolution, model in enumerate(textures):
        results = [_descend(pyramid, resolution, model, start, landmarks_lps) for start in starts]
        shape, error = min(results, key=lambda result: result[1])
        starts = [shape]
    return shape, error


def _descend(
    pyramid: Pyramid, resolution: int, model: TextureModel, shape: Shape, landmarks_lps: Mapping[str, np.ndarray]
) -> tuple[Shape, float]:
    """Solve pose, shape and texture together by Gauss-Newton, with the landmarks as a soft constraint.

    Samples that the model cannot explain, such as metal or contrast agent, lose their weight.
    """
    rows = slice(0, len(shape.vertices_lps), _STRIDES[resolution])
    basis, precision = model.basis, model.spread.astype(np.float32) ** -2
    prior = np.diag(np.r_[1e-3, 1e-3, np.ones(len(model.modes))])
    for _ in range(_ITERATIONS[resolution]):
        normals = shape.model.topology.normals(shape.vertices_lps)
        values, seen = texture_of(pyramid, resolution, shape.vertices_lps, normals)
        weights = _SAMPLE_WEIGHT * precision * seen
        expected = basis @ np.linalg.solve(basis.T * weights @ basis + prior, basis.T @ (weights * values))
        residual = (expected - values).astype(np.float32)
        error = float(np.mean(residual[seen] ** 2)) if seen.any() else 1.0
        weights = weights / (1 + residual**2 * precision / _OUTLIER**2)

        profiles = (len(values) // len(_OFFSETS), len(_OFFSETS))
        gradient = np.gradient(expected.reshape(profiles), STEPS_MM[resolution], axis=1)
        pull = gradient * weights.reshape(profiles)
        jacobian = shape.jacobian(rows, normals[rows])
        coupling = jacobian.T @ (pull[:, None] @ basis.reshape(*profiles, -1))[:, 0]
        curvature = jacobian.T * (pull * gradient).sum(axis=1) @ jacobian
        curvature -= coupling @ np.linalg.solve(basis.T * weights @ basis + prior, coupling.T)
        slope = jacobian.T @ (pull * residual.reshape(profiles)).sum(axis=1)
        before_lps, shape = shape.vertices_lps, shape.improved(landmarks_lps, curvature, slope)
        if np.sqrt(3 * np.mean((shape.vertices_lps - before_lps) ** 2)) < _SETTLED * STEPS_MM[resolution]:
            break
    return shape, error
