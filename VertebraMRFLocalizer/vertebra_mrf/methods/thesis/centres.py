"""Which vertebra a crop is about: a boosting tree for the body's centre, the landmark detectors' context."""

from collections.abc import Sequence

import numpy as np

from vertebra_mrf.detection.detector import Detector, DetectorSettings, Example, train_detector
from vertebra_mrf.detection.peaks import support
from vertebra_mrf.detection.regions import ball, positions_lps
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching.examples import MatchExample
from vertebra_mrf.methods.thesis.crops import centre_of
from vertebra_mrf.progress import Progress

TREE = DetectorSettings(
    haar_features=300, rounds=(12, 40, 60), positives=3000, negatives=12_000, hard_negatives=6000, mined_voxels=400_000
)
_TISSUE_HU = -50  # above fat, below fatty marrow
_POSITIVE_MM, _NEGATIVE_MM, _NEIGHBOUR_MM = 3.2, 6.0, 8.0
_BODY_HEIGHTS_PER_LEVEL = 1.35
_HINT_SIGMA_MM = 12.0  # wide against a click's error, narrow against the step to the next vertebra
_PEAK_SIGMA_MM, _PEAK_VOXELS = 4.0, 50


def find_centre(tree: Detector, crop: Volume, near_lps: np.ndarray | None) -> np.ndarray | None:
    """The centre of the body at a point, or else of the one at the crop's middle height. None if all is air or fat."""
    grid = _halved(crop)
    if not len(voxels := np.flatnonzero(grid.voxels_kji > _TISSUE_HU)):
        return None
    points_lps = positions_lps(grid, voxels)
    away_mm = (points_lps - crop.bounds_lps.mean(axis=0))[:, 2:] if near_lps is None else points_lps - near_lps
    # The floor keeps a voxel far from the hint from rounding to no weight at all.
    scores = tree.posterior(grid, voxels) * np.exp(-(away_mm**2).sum(axis=1) / (2 * _HINT_SIGMA_MM**2)) + 1e-30
    best = np.argsort(-scores, kind="stable")[:_PEAK_VOXELS]
    weights = support(points_lps[best], scores[best], _PEAK_SIGMA_MM)
    return np.average(points_lps[best], axis=0, weights=weights[weights.sum(axis=1).argmax()])


def train_centre_tree(examples: Sequence[MatchExample], rng: np.random.Generator, progress: Progress) -> Detector:
    return train_detector(list(map(_voxels_of, examples)), TREE, rng, progress)


def _voxels_of(example: MatchExample) -> Example:
    """The centres of the neighbours, labelled or not, are no negatives."""
    grid, centre_lps, points = _halved(example.volume), centre_of(example), example.points_lps
    one_level = _BODY_HEIGHTS_PER_LEVEL * (points["PS"] + points["AS"] - points["PI"] - points["AI"]) / 2
    negative = grid.voxels_kji.reshape(-1) > _TISSUE_HU
    for levels, radius_mm in ((0, _NEGATIVE_MM), (1, _NEIGHBOUR_MM), (-1, _NEIGHBOUR_MM)):
        negative[ball(grid, centre_lps + levels * one_level, radius_mm)] = False
    return Example(grid, ball(grid, centre_lps, _POSITIVE_MM), np.flatnonzero(negative))


def _halved(crop: Volume) -> Volume:
    """A crop is smooth enough for every other voxel to do."""
    return Volume(crop.voxels_kji[::2, ::2, ::2], crop.ijk_to_lps @ np.diag([2, 2, 2, 1]))
