"""The strong classifier in a node of the tree: a boosted sum of one-feature histogram classifiers (section 3.3.2)."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.learning.activations import sigmoid

BINS = 16
_DRAWS = 1500  # samples that choose a round's feature; all of them then fit its table
_STEP = 0.7
_DAMPING = 4.0  # in samples; keeps a nearly empty bin from voting loudly


@dataclass(frozen=True, eq=False)
class Binning:
    """Even bins for each feature of a bank. The outer two take all that lies beyond."""

    low: np.ndarray
    bins_per_unit: np.ndarray

    def bins(self, values: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The bins of (f, n) values of the given features."""
        scaled = values - self.low[features, None]
        scaled *= self.bins_per_unit[features, None]
        return scaled.clip(0, BINS - 1, out=scaled).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class StrongClassifier:
    """A boosted sum of weak classifiers.

    Log odds are the sum of `votes[f, bin]` over `features`, whose numbers rise.
    """

    features: np.ndarray
    votes: np.ndarray

    def probability(self, bins: np.ndarray) -> np.ndarray:
        """Compute the probability q(+1 | z) from the (f, n) bins of this classifier's features."""
        rows = np.arange(0, self.votes.size, BINS)[:, None]
        return sigmoid(self.votes.reshape(-1).take(bins + rows, mode="wrap").sum(axis=0, dtype=float))


def fit_binning(values: np.ndarray) -> Binning:
    """Choose bins that span nearly all of the (f, n) values."""
    low, high = np.percentile(values, [1, 99], axis=1).astype(np.float32)
    return Binning(low, BINS / np.maximum(high - low, np.float32(1e-3)))


def boost(
    bins: np.ndarray, rows: np.ndarray, positive: np.ndarray, weights: np.ndarray, rounds: int, rng: np.random.Generator
) -> StrongClassifier:
    """Fit the samples `bins[rows]`, of (n, f) `bins`, by Newton steps on the weighted logistic loss.

    AdaBoost's exponential loss has the same minimum, but lets a few badly placed landmarks take over.
    """
    weights = (weights / weights.mean()).astype(np.float32)
    votes = np.zeros((bins.shape[1], BINS), np.float32)
    log_odds = np.zeros(len(rows), np.float32)
    for _ in range(rounds):
        probability = sigmoid(log_odds)
        residual = weights * (positive - probability)
        feature = _best_feature(bins, rows, residual, rng)
        column = bins[rows, feature].astype(np.intp)
        curvature = np.bincount(column, weights * probability * (1 - probability), BINS)
        table = (_STEP * np.bincount(column, residual, BINS) / (curvature + _DAMPING)).clip(-2, 2).astype(np.float32)
        votes[feature] += table
        log_odds += table[column]
    features = np.flatnonzero(votes.any(axis=1))
    return StrongClassifier(features, votes[features])


def _best_feature(bins: np.ndarray, rows: np.ndarray, residual: np.ndarray, rng: np.random.Generator) -> int:
    """The feature whose histogram best parts the classes, among samples drawn by how wrong they still are."""
    cumulative = np.cumsum(np.abs(residual), dtype=float)
    drawn = np.searchsorted(cumulative, (np.arange(_DRAWS) + rng.random()) * (cumulative[-1] / _DRAWS))
    cells = np.arange(bins.shape[1]) * BINS
    above, below = (
        np.bincount((bins[rows[drawn[side]]] + cells).reshape(-1), minlength=cells.size * BINS).reshape(-1, BINS)
        for side in (residual[drawn] > 0, residual[drawn] <= 0)
    )
    return int(((above - below) ** 2 / (above + below + 2)).sum(axis=1).argmax())
