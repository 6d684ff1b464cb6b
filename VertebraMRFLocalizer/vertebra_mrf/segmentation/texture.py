"""The texture half of the Active Appearance Model (Cootes, Edwards and Taylor 2001), and its search.

A texture is the image along the normals of a shape's vertices, so it is the same list of samples for every shape.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertebra_mrf.geometry.pyramid import Pyramid, shrink_ct
from vertebra_mrf.geometry.sampling import sample_patches
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.modes import principal_modes
from vertebra_mrf.segmentation.shape import Shape

STEPS_MM = (3.0, 2.0, 1.2)
"""Voxel size and distance between samples at each resolution, from coarse to fine."""

_STRIDES = (3, 3, 2)
_ITERATIONS = (5, 4, 4)
_SETTLED = 0.2  # of the step: a shape that moves less has converged
_OFFSETS = np.arange(-3, 4)
# Along a profile, as products: numpy is slow to reduce so short an axis.
_SUM = np.ones(len(_OFFSETS), np.float32)
_DERIVATIVE = np.asarray(np.gradient(np.diag(_SUM), axis=1))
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
        """(2 + modes, samples): brightness, contrast and the modes."""
        return np.vstack([np.ones(len(self.mean)), self.mean, self.modes], dtype=np.float32)

    @cached_property
    def precision(self) -> np.ndarray:
        return self.spread.astype(np.float32) ** -2


def texture_pyramid(volume: Volume, points_lps: np.ndarray) -> Pyramid:
    """The scan round (n, 3) points. Its base, at 1 mm, is for the edge fit; above it, fat and lung look alike."""
    pyramid = Pyramid(shrink_ct(volume, 1.0, points_lps, _REACH_MM), _tone)
    pyramid.prepare(STEPS_MM)
    return pyramid


def _tone(values_hu: np.ndarray) -> np.ndarray:
    toned = values_hu.clip(0, 900)
    toned += 50
    return np.sqrt(toned, out=toned)


def texture_of(
    pyramid: Pyramid, resolution: int, vertices_lps: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sample the image along a shape's normals.

    (samples,) values of zero mean and unit variance, and which of them lie in the scan.
    """
    rows = slice(None, None, _STRIDES[resolution])
    level, offsets_mm = pyramid.at(STEPS_MM[resolution]), STEPS_MM[resolution] * _OFFSETS[:, None]
    values = sample_patches(level, vertices_lps[rows], normals[rows, :, None], offsets_mm, outside=np.nan).ravel()
    seen = ~np.isnan(values)
    if len(shown := values[seen]):
        values = (values - shown.mean()) / max(shown.std(), 1e-3)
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
    rows, step_mm = slice(0, len(shape.vertices_lps), _STRIDES[resolution]), STEPS_MM[resolution]
    basis, precision = model.basis, model.precision
    prior = np.diag(np.r_[1e-3, 1e-3, np.ones(len(model.modes))]).astype(np.float32)
    profiles = (len(precision) // len(_OFFSETS), len(_OFFSETS))
    for _ in range(_ITERATIONS[resolution]):
        normals = shape.model.topology.normals(shape.vertices_lps)
        values, seen = texture_of(pyramid, resolution, shape.vertices_lps, normals)
        weights = _SAMPLE_WEIGHT * precision * seen
        expected = np.linalg.solve(basis * weights @ basis.T + prior, basis @ (weights * values)) @ basis
        residual = expected - values
        error = float(residual * seen @ residual / np.count_nonzero(seen)) if seen.any() else 1.0
        weights /= 1 + residual**2 * precision / _OUTLIER**2

        gradient = expected.reshape(profiles) @ (_DERIVATIVE / step_mm)
        pull = gradient * weights.reshape(profiles)
        jacobian = shape.jacobian(rows, normals[rows])
        coupling = jacobian.T @ ((basis.reshape(-1, *profiles) * pull) @ _SUM).T
        curvature = jacobian.T * ((pull * gradient) @ _SUM) @ jacobian
        curvature = curvature - coupling @ np.linalg.solve(basis * weights @ basis.T + prior, coupling.T)
        slope = jacobian.T @ ((pull * residual.reshape(profiles)) @ _SUM)
        before_lps, shape = shape.vertices_lps, shape.improved(landmarks_lps, curvature, slope)
        if np.sqrt(3 * np.mean((shape.vertices_lps - before_lps) ** 2)) < _SETTLED * step_mm:
            break
    return shape, error
