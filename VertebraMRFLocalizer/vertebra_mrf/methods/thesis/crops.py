"""The thesis's volumes: one vertebra with parts of its neighbours (section 4.2.1), on a grid of 1.5 mm."""

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, THESIS_CODES, mirrored_code
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.features.differential import smooth
from vertebra_mrf.geometry.frames import rotations
from vertebra_mrf.geometry.pyramid import shrink_ct
from vertebra_mrf.geometry.sampling import resample, resample_box
from vertebra_mrf.geometry.volume import Volume, apply_affine, box_corners, from_matvec
from vertebra_mrf.learning.augmentation import scale_bone
from vertebra_mrf.matching.examples import MatchExample

STEP_MM = 1.5
CROP_LPS = np.array([[-64.0, -40.0, -30.0], [64.0, 88.0, 30.0]])
"""From the body's centre: the thesis's 512 x 512 x 60 voxels of 0.25 x 0.25 x 1 mm."""

CLICK_ERROR_MM = 4.0
"""Crops for training and testing are off centre by up to this along each axis, so their borders give nothing away."""


def crop_at(volume: Volume, centre_lps: np.ndarray | None) -> Volume:
    """The crop round a body's centre, or with None the whole scan, along the patient's axes and smoothed."""
    low, high = volume.bounds_lps
    if centre_lps is not None:
        low, high = np.clip(centre_lps + CROP_LPS, low, high)
    coarse = shrink_ct(volume, STEP_MM, box_corners(low, high), 2 * STEP_MM)
    return smooth(resample_box(coarse, np.zeros(3), np.eye(3), low, high, STEP_MM))


def is_complete(vertebra: Vertebra) -> bool:
    return bool(vertebra.level) and set(THESIS_CODES) <= set(vertebra.points_lps)


def clicked_centre(vertebra: Vertebra, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(vertebra.centre_lps) + rng.uniform(-CLICK_ERROR_MM, CLICK_ERROR_MM, 3)


def crop_example(crop: Volume, vertebra: Vertebra, codes: tuple[str, ...]) -> MatchExample:
    """A complete vertebra in its crop, with those of `codes` that it has."""
    return MatchExample(crop, {code: vertebra.points_lps[code] for code in codes if code in vertebra.points_lps})


def centre_of(example: MatchExample) -> np.ndarray:
    return np.mean([example.points_lps[code] for code in CORNERS], axis=0)


def augmented(example: MatchExample, rng: np.random.Generator) -> MatchExample:
    """Augment an example: rotate, resize, change the bone's density, and mirror it half the time."""
    crop, mirrored = example.volume, rng.random() < 0.5
    linear = rotations(rng.normal(0, 0.1, (1, 3)))[0] * rng.uniform(0.9, 1.1, 3) * (-1 if mirrored else 1, 1, 1)
    centre = centre_of(example)
    move = from_matvec(linear, centre + rng.uniform(-CLICK_ERROR_MM, CLICK_ERROR_MM, 3) - linear @ centre)
    voxels = resample(Volume(crop.voxels_kji, move @ crop.ijk_to_lps), crop.ijk_to_lps, crop.size_ijk).voxels_kji
    scale_bone(voxels, rng.uniform(0.7, 1.3))
    source = {code: mirrored_code(code) if mirrored else code for code in example.points_lps}
    points = {code: apply_affine(move, example.points_lps[old]) for code, old in source.items()}
    return MatchExample(Volume(voxels, crop.ijk_to_lps), points)
