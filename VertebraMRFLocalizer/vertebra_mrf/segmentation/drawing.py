"""A CT drawn from a label map. Few scans have a mask of the sacrum, but several label maps show it with its joints."""

import numpy as np
from scipy import ndimage

from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.simulation.chance import clouds

_FAT_HU, _MUSCLE_HU, _GAS_HU = -100.0, 50.0, -900.0
_JOINT_MM = 5.0


def drawn_ct(labels: Volume, rng: np.random.Generator) -> Volume:
    """Marrow inside a cortex of uneven strength, amid patches of fat, muscle, vessels and gas. Each call differs."""
    ids, steps_mm = labels.voxels_kji, labels.spacing_mm[::-1]

    def field(size_mm: float) -> np.ndarray:
        return clouds(ids.shape, steps_mm, size_mm, rng)

    def blurred(values: np.ndarray, sigma_mm: float) -> np.ndarray:
        return ndimage.gaussian_filter(values.astype(np.float32), sigma_mm / steps_mm, truncate=2.5)

    bone = ids > 0
    rim = bone & (ndimage.minimum_filter(ids, footprint=ndimage.generate_binary_structure(3, 1)) != ids)
    rim |= bone & (ndimage.maximum_filter(ids, 3) != ids)
    nearness = blurred(bone, _JOINT_MM)
    muscle = np.clip(0.5 + 2 * (field(18) + rng.normal(-0.6, 0.5) + 2.5 * nearness), 0, 1)
    soft = _FAT_HU + muscle * (_MUSCLE_HU - _FAT_HU) + 15 * field(5)
    soft += (field(14) > 1.9) * rng.uniform(0, 250) * (nearness < 0.3)
    soft[(field(30) > 1.3) & (nearness < 0.06)] = _GAS_HU
    marrow = rng.uniform(30, 220) + rng.uniform(20, 70) * field(30) + rng.uniform(10, 45) * field(4)
    cortex = rng.uniform(200, 600) * np.exp(0.4 * field(20))
    under_cortex = blurred(rim, 1.5) * np.maximum(field(20), 0)
    values = np.where(bone, marrow + cortex * (rim + under_cortex), soft)
    return Volume(blurred(values, rng.uniform(0.5, 1.0)), labels.ijk_to_lps)
