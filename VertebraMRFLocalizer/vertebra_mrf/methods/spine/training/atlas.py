"""Averaging the training vertebrae of each level, for the demo's synthetic spine."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import RBFInterpolator

from vertebra_mrf.anatomy.levels import USUAL_LEVELS, usual_index
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import AIR_HU
from vertebra_mrf.methods.spine.atlas import GREY_STEP_HU, LOW_MM, SIZE_IJK, STEP_MM, Atlas
from vertebra_mrf.methods.spine.training.labels import codes_of, labels_of, mean_shapes

_LEVELS = USUAL_LEVELS[USUAL_LEVELS.index("T9") :]
_WARP_MM = 22.0


def train_atlas(cases: Sequence[Case]) -> Atlas:
    """Each vertebra is warped to its level's mean shape first, or the thin processes would average away."""
    codes = codes_of(cases)
    shapes_mm = mean_shapes(cases, codes)
    half_mm = LOW_MM + STEP_MM * np.indices(SIZE_IJK[::-1]).reshape(3, -1)[::-1].T
    grid_mm = np.stack([half_mm, half_mm * (-1, 1, 1)])
    totals, counts = np.zeros((2, len(_LEVELS), len(half_mm)))
    tilts_rad, next_mm, seen = np.zeros(len(_LEVELS)), np.zeros((len(_LEVELS), 3)), np.zeros(len(_LEVELS))
    for case in cases:
        labels = labels_of(case.vertebrae, codes, shapes_mm)
        volume, poses = case.read_volume(), labels.poses
        for row in np.flatnonzero(np.isin(labels.levels, _LEVELS)):
            n, mean_mm = _LEVELS.index(labels.levels[row]), shapes_mm[usual_index(labels.levels[row])]
            centre_lps, axes = poses.centre_lps[row], poses.axes[row]
            shifts_mm = (labels.points_lps[row] - centre_lps) @ axes - mean_mm
            warp = RBFInterpolator(mean_mm, shifts_mm, kernel="inverse_quadratic", epsilon=1 / _WARP_MM, degree=-1)
            warped_mm = grid_mm + warp(grid_mm.reshape(-1, 3)).reshape(grid_mm.shape)
            values_hu = sample(volume, warped_mm @ axes.T + centre_lps, outside=np.nan).clip(AIR_HU, 1000)
            totals[n] += np.nansum(values_hu, axis=0)
            counts[n] += np.isfinite(values_hu).sum(axis=0)
            tilts_rad[n] += np.arcsin(axes[2, 1])
            next_mm[n] += (labels.neighbours_lps[row, 1] - centre_lps) @ axes * (0, 1, 1)
            seen[n] += 1
    if not seen.all():
        raise InputError(f"The demo's spine needs a labelled example of each level from {_LEVELS[0]} to S1.")
    patches = np.rint((totals / np.maximum(counts, 1) - AIR_HU) / GREY_STEP_HU).astype(np.uint8)
    return Atlas(_LEVELS, patches.reshape(-1, *SIZE_IJK[::-1]), tilts_rad / seen, next_mm / seen[:, None])
