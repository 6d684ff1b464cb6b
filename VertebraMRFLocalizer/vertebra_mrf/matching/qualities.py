"""The terms of eqs. 4.1 to 4.4 as costs, where 0 is the best and 1 is middling. A quality is minus a cost."""

import numpy as np

_MIDDLING_POSTERIOR = 0.01
_MIDDLING_SIGMAS = 4.0


def median_normalised(values: np.ndarray) -> np.ndarray:
    """The thesis's norm(): the least value becomes 0 and the median 1. If the two are equal, all others become 1."""
    least, median = values.min(), _median(values)
    return (values - least) / (median - least) if median > least else np.sign(values - least)


def worse_than_median(values: np.ndarray) -> np.ndarray:
    return values > _median(values)


def length_misfits(lengths_mm: np.ndarray, gaussian: tuple[float, float]) -> np.ndarray:
    """Eq. 4.2, first line, before norm()."""
    return 1 - _bell(lengths_mm, *gaussian)


def angle_misfits(angles: tuple[np.ndarray, np.ndarray], gaussians: tuple[tuple[float, float], ...]) -> np.ndarray:
    """Eq. 4.2, lines two to four, before norm(). The angles at the start and at the end weigh one half each."""
    return 1 - (_bell(angles[0], *gaussians[0]) + _bell(angles[1], *gaussians[1])) / 2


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
