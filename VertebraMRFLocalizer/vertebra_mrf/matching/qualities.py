"""The terms of eqs. 4.1 to 4.4 as costs, where 0 is the best and 1 is middling. A quality is minus a cost."""

import numpy as np

_MIDDLING_POSTERIOR = 0.01
_MIDDLING_SIGMAS = 4.0


def median_normalised(values: np.ndarray, *, prune: bool = False) -> np.ndarray:
    """The thesis's norm(): the least value becomes 0 and the median 1. If the two are equal, all others become 1.

    With `prune`, whatever is worse than the median costs infinitely much.
    """
    least, median = values.min(), _median(values)
    costs = (values - least) / (median - least) if median > least else np.sign(values - least)
    return np.where(values > median, np.inf, costs) if prune else costs


def length_costs(lengths_mm: np.ndarray, gaussian: tuple[float, float], *, prune: bool = False) -> np.ndarray:
    """Eq. 4.2, first line."""
    costs = median_normalised(1 - _bell(lengths_mm, *gaussian))
    if prune:  # most pairs are so wrong that their costs all round to 1, so rank them by the error itself
        errors_mm = np.abs(lengths_mm - gaussian[0])
        costs[errors_mm > _median(errors_mm)] = np.inf
    return costs


def angle_costs(
    angles: tuple[np.ndarray, np.ndarray], gaussians: tuple[tuple[float, float], ...], *, prune: bool = False
) -> np.ndarray:
    """Eq. 4.2, lines two to four, for the angles at the start and at the end, which weigh one half each."""
    return median_normalised(1 - (_bell(angles[0], *gaussians[0]) + _bell(angles[1], *gaussians[1])) / 2, prune=prune)


def deviation_costs(squared_scores: np.ndarray) -> np.ndarray:
    """Of squared Mahalanobis distances, under Student's heavy tails: a fracture is rare but not impossible."""
    return np.log1p(squared_scores / _MIDDLING_SIGMAS) / float(np.log1p(_MIDDLING_SIGMAS))


def posterior_costs(posteriors: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(posteriors, 1e-12)) / np.log(_MIDDLING_POSTERIOR)


def _bell(values: np.ndarray, mean: float, sigma: float) -> np.ndarray:
    # The cap spares the processor subnormal numbers, which are slow; 1 - exp(-30) is 1 already.
    return np.exp(-np.minimum((values - mean) ** 2 / (2 * sigma**2), 30))


def _median(values: np.ndarray) -> np.floating:
    """As `np.median`, which takes ten times as long on a small table."""
    ranked = np.partition(values.reshape(-1), values.size // 2)
    return (ranked[values.size // 2] + ranked[: (values.size + 1) // 2].max()) / 2
