"""Telling a fit that went wrong from one that went well, without a reference."""

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.segmentation.fitting import Fit

_MAX_TEXTURE_ERROR = 0.7
_MIN_AGREEMENT = 0.84
_MAX_LANDMARK_GAP_MM = 5.0
_MAX_METAL_SHARE = 0.01
MAX_OUTSIDE_SHARE = 0.1


def fit_doubts(fit: Fit) -> tuple[Doubt, ...]:
    """List the reasons why a person should look at this segment."""
    fitted = fit.searched.landmarks_lps
    gaps_mm = [np.linalg.norm(fitted[code] - at) for code, at in fit.vertebra.points_lps.items() if code in fitted]
    checks = {
        "mask-texture": fit.texture_error > _MAX_TEXTURE_ERROR,
        "mask-shape": fit.agreement < _MIN_AGREEMENT,
        "mask-drifted": sum(gaps_mm) > _MAX_LANDMARK_GAP_MM * len(gaps_mm),
        "mask-metal": fit.metal_share > _MAX_METAL_SHARE,
        "mask-cut-off": fit.outside_share > MAX_OUTSIDE_SHARE,
        "mask-untrained-level": not fit.seed.model.knows(fit.vertebra.level),
    }
    return tuple(Doubt(kind) for kind, failed in checks.items() if failed)
