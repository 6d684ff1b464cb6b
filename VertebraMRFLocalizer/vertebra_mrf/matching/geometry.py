"""Gaussians of an edge's length (3.6.2), gradient-related angles (eq. 3.24) and oriented offset."""

from dataclasses import dataclass

import numpy as np

# One or two examples show no spread, so each Gaussian starts from a guess that counts as one example.
_PRIOR_SHARE_OF_LENGTH = 0.15
_PRIOR_ANGLE = 0.6


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A Gaussian in three dimensions: `whitening @ (x - mean)` has unit covariance."""

    mean: np.ndarray
    whitening: np.ndarray

    def squared_scores(self, ends: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """(n, m) squared Mahalanobis distances of the vectors from (n, 3) starts to (m, 3) ends."""
        return _squared_distances(starts @ self.whitening.T, (ends - self.mean) @ self.whitening.T)


@dataclass(frozen=True, eq=False)
class EdgeGeometry:
    """The distributions of an edge's length, angles and offset.

    Length and offset are what remains after the expected ones, if there are any. Angles are in radians.
    """

    length_mm: tuple[float, float]
    start_angle: tuple[float, float]
    end_angle: tuple[float, float]
    offset: Gaussian


def fit_gaussian(vectors: np.ndarray, prior_sigma: float) -> Gaussian:
    """Fit a Gaussian to (n, 3) vectors, with a prior spread that counts as one example."""
    mean = vectors.mean(axis=0)
    covariance = ((vectors - mean).T @ (vectors - mean) + prior_sigma**2 * np.eye(3)) / len(vectors)
    return Gaussian(mean, np.linalg.inv(np.linalg.cholesky(covariance)))


def fit_edge(ends_lps: np.ndarray, directions: np.ndarray, expected_offsets: np.ndarray) -> EdgeGeometry:
    """Fit the Gaussians of an edge to its examples.

    From (n, 2, 3) starts and ends, the unit gradients there, and (n, 3) expected offsets, which may be zero.
    """
    offsets = ends_lps[:, 1] - ends_lps[:, 0]
    lengths = np.linalg.norm(offsets, axis=1)
    angles = _angles((directions * offsets[:, None]).sum(axis=2), lengths[:, None])
    prior_mm = max(_PRIOR_SHARE_OF_LENGTH * lengths.mean(), 1e-3)
    return EdgeGeometry(
        _mean_and_sigma(lengths - np.linalg.norm(expected_offsets, axis=1), prior_mm),
        _mean_and_sigma(angles[:, 0], _PRIOR_ANGLE),
        _mean_and_sigma(angles[:, 1], _PRIOR_ANGLE),
        fit_gaussian(offsets - expected_offsets, prior_mm),
    )


def edge_lengths(starts_lps: np.ndarray, ends_lps: np.ndarray) -> np.ndarray:
    """(n, m) distances between (n, 3) and (m, 3) points."""
    return np.sqrt(_squared_distances(starts_lps, ends_lps))


def edge_angles(
    starts_lps: np.ndarray, ends_lps: np.ndarray, directions: tuple[np.ndarray, np.ndarray], lengths_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(n, m) angles of each edge to the unit gradient at its start, and to that at its end."""
    at_start, at_end = directions
    along_start = at_start @ ends_lps.T - (at_start * starts_lps).sum(axis=1)[:, None]
    along_end = (at_end * ends_lps).sum(axis=1) - starts_lps @ at_end.T
    return _angles(along_start.astype(np.float32), lengths_mm), _angles(along_end.astype(np.float32), lengths_mm)


def _angles(along_mm: np.ndarray, lengths_mm: np.ndarray) -> np.ndarray:
    return np.arccos((along_mm / np.maximum(lengths_mm, 1e-6)).clip(-1, 1))


def _squared_distances(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    squared = (starts * starts).sum(axis=1)[:, None] + (ends * ends).sum(axis=1) - 2 * starts @ ends.T
    return np.maximum(squared.astype(np.float32), 0)


def _mean_and_sigma(values: np.ndarray, prior_sigma: float) -> tuple[float, float]:
    return float(values.mean()), float(np.sqrt(values.var() + prior_sigma**2 / len(values)))
