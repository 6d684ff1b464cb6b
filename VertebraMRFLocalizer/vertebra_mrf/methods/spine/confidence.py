"""From signs of trouble to chances of being right."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.activations import sigmoid
from vertebra_mrf.methods.spine.placing import Placement

RIGHT_WITHIN_MM = 4.0


@dataclass(frozen=True)
class Calibration:
    """The logarithm of an error is linear in the signs, with logistic scatter of the given spread.

    The defaults come from `Testing/benchmarks/calibration.py`, which fits them to cross-validated errors.
    """

    point_weights: tuple[float, ...] = (-0.104, 0.683, 0.193, 0.176, 0.742, 0.567, 0.449, 0.022, 0.221)
    point_spread: float = 0.3
    vertebra_weights: tuple[float, ...] = (0.072, 1.048)
    vertebra_spread: float = 0.25
    name_sharpness: float = 1.3

    def point_errors_mm(self, signs: np.ndarray) -> np.ndarray:
        """Median errors to expect, from (..., signs)."""
        return np.exp(signs @ self.point_weights)

    def point_chances(self, errors_mm: np.ndarray) -> np.ndarray:
        return sigmoid(np.log(RIGHT_WITHIN_MM / errors_mm) / self.point_spread)

    def vertebra_chance(self, errors_mm: np.ndarray) -> float:
        """That the mean error of a vertebra's points is within `RIGHT_WITHIN_MM`."""
        log_error = self.vertebra_weights[0] + self.vertebra_weights[1] * np.log(errors_mm.mean())
        return float(sigmoid((np.log(RIGHT_WITHIN_MM) - log_error) / self.vertebra_spread))


def signs_of(placement: Placement, log_odds: np.ndarray, volume: Volume) -> np.ndarray:
    """(n, codes, signs): the regressors' own doubt, the disagreement between stages, and what the scan cannot show."""
    refined = placement.refined
    moved_mm = np.linalg.norm(refined.points_lps - placement.expected_lps, axis=2)
    around_hu = placement.around_hu
    signs = [
        1.0,
        np.log(refined.expected_mm),
        np.log(refined.scatter_mm + 0.1),
        np.log(moved_mm + 1),
        sigmoid((5 - log_odds) / 2)[:, None],
        sigmoid((around_hu.max(axis=2) - 1700) / 100),  # metal close by
        sigmoid((150 - around_hu[..., :7].max(axis=2)) / 40),  # no bone at the point
        np.log(max(volume.spacing_mm.max(), 1.0)),
        np.exp(-np.maximum(volume.depth_mm(refined.points_lps), 0) / 3),
    ]
    return np.stack(np.broadcast_arrays(*signs), axis=-1)
