"""From indicators of trouble to probabilities of being right."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.activations import sigmoid
from vertebra_mrf.methods.spine.bone import near_metal, off_bone
from vertebra_mrf.methods.spine.placing import Placement

RIGHT_WITHIN_MM = 4.0

_LEAST_SCATTER_MM, _LEAST_MOVE_MM, _THINNEST_MM = 0.1, 1.0, 1.0  # below these, less is no better
_DOUBTFUL_LOG_ODDS, _LOG_ODDS_SPREAD = 5.0, 2.0
_BORDER_REACH_MM = 3.0
_CLOSE_MARGIN = 0.4
_MIDDLING_LOG_POSTERIOR = np.log(0.01)


@dataclass(frozen=True)
class Calibration:
    """The logarithm of an error is linear in the indicators, with logistic scatter of the given spread.

    The defaults come from `Testing/benchmarks/calibration.py`, which fits them to cross-validated errors.
    """

    point_weights: tuple[float, ...] = (-0.209, 0.801, 0.478, 0.302, 0.201, 0.099, -0.078, 0.01, 0.324, 0.658, 0.576)
    point_spread: float = 0.31
    vertebra_weights: tuple[float, ...] = (-0.062, 1.08)
    vertebra_spread: float = 0.24

    def point_errors_mm(self, indicators: np.ndarray) -> np.ndarray:
        """Median errors to expect, from (..., indicators)."""
        return np.exp(indicators @ self.point_weights)

    def point_probabilities(self, errors_mm: np.ndarray) -> np.ndarray:
        return sigmoid(np.log(RIGHT_WITHIN_MM / errors_mm) / self.point_spread)

    def vertebra_probability(self, errors_mm: np.ndarray) -> float:
        """That the mean error of a vertebra's points is within `RIGHT_WITHIN_MM`."""
        log_error = self.vertebra_weights[0] + self.vertebra_weights[1] * np.log(errors_mm.mean())
        return float(sigmoid((np.log(RIGHT_WITHIN_MM) - log_error) / self.vertebra_spread))


def indicators_of(placement: Placement, log_odds: np.ndarray, volume: Volume, fine: Volume) -> np.ndarray:
    """(n, codes, indicators): the regressors' own doubt, disagreement between stages, and what the scan cannot show."""
    refined = placement.refined
    indicators = [
        1.0,
        np.log(refined.expected_mm),
        np.log(refined.scatter_mm + _LEAST_SCATTER_MM),
        np.log(np.linalg.norm(refined.points_lps - placement.expected_lps, axis=2) + _LEAST_MOVE_MM),
        sigmoid((_DOUBTFUL_LOG_ODDS - log_odds) / _LOG_ODDS_SPREAD)[:, None],
        near_metal(fine, refined.points_lps),
        off_bone(fine, refined.points_lps),
        np.log(max(volume.spacing_mm.max(), _THINNEST_MM)),
        np.exp(-np.maximum(volume.depth_mm(refined.points_lps), 0) / _BORDER_REACH_MM),
        np.log(placement.posteriors) / _MIDDLING_LOG_POSTERIOR,
        np.exp(-placement.margins / _CLOSE_MARGIN),
    ]
    return np.stack(np.broadcast_arrays(*indicators), axis=-1)
