"""Telling a fit that went wrong from one that went well, without a reference."""

import numpy as np

from vertebra_mrf.segmentation.fitting import Fit

_MAX_TEXTURE_ERROR = 0.7
_MIN_AGREEMENT = 0.84
_MAX_LANDMARK_GAP_MM = 5.0
_MAX_METAL_SHARE = 0.01
_MAX_OUTSIDE_SHARE = 0.1


def fit_doubts(fit: Fit) -> tuple[str, ...]:
    """Sentences that say why a person should look at this segment."""
    fitted = fit.searched.landmarks_lps
    gaps_mm = [np.linalg.norm(fitted[code] - at) for code, at in fit.vertebra.points_lps.items() if code in fitted]
    checks = {
        "The image here does not look like a vertebra.": fit.texture_error > _MAX_TEXTURE_ERROR,
        "The bone's edge is far from any usual shape.": fit.agreement < _MIN_AGREEMENT,
        "The fit moved away from the landmarks.": sum(gaps_mm) > _MAX_LANDMARK_GAP_MM * len(gaps_mm),
        "Metal or cement hides the bone's edge.": fit.metal_share > _MAX_METAL_SHARE,
        "The scan cuts this vertebra off.": fit.outside_share > _MAX_OUTSIDE_SHARE,
        "The model has seen no mask of this level.": not fit.seed.model.knows(fit.vertebra.level),
    }
    return tuple(reason for reason, failed in checks.items() if failed)
