"""Principal modes of variation, for shape and texture alike."""

import numpy as np


def principal_modes(residuals: np.ndarray, count: int) -> np.ndarray:
    """Find the principal components of residuals.

    At most `count` float16 modes of (n, d) residuals about a mean, each as long as one standard deviation.
    """
    variances, mixes = np.linalg.eigh(residuals @ residuals.T)
    kept = np.flatnonzero(variances > 1e-6 * variances[-1])[::-1][:count]
    return (mixes[:, kept].T @ residuals / np.sqrt(len(residuals))).astype(np.float16)
