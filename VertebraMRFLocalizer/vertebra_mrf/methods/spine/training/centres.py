"""Training the boosting tree that finds the centres of vertebral bodies."""

from dataclasses import replace

import numpy as np

from vertebra_mrf.detection.detector import Detector, DetectorSettings, Example, train_detector
from vertebra_mrf.geometry.frames import rotations
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.augmentation import cut, rescanned_volume
from vertebra_mrf.methods.spine.grids import COARSE_MM, search_grid
from vertebra_mrf.methods.spine.training.scans import TrainingScan
from vertebra_mrf.progress import Progress

_POSITIVE_MM = 4.5


def train_centre_detector(scans: list[TrainingScan], rng: np.random.Generator, progress: Progress) -> Detector:
    real, simulated = ([scan for scan in scans if bool(scan.findings) == kind] for kind in (False, True))
    wanted = np.clip(4 * sum(len(scan.labels.levels) for scan in real), 60, 140)
    examples = [_example(scan, rng) for scan in real * max(1, int(wanted) // len(real)) + simulated[::3]]
    share = min(1.0, len(examples) / 150)
    full = DetectorSettings()
    settings = replace(full, mined_voxels=int(share * full.mined_voxels), negatives=int(share * full.negatives))
    return train_detector(examples, settings, rng, progress)


def _example(scan: TrainingScan, rng: np.random.Generator) -> Example:
    labels = scan.labels
    coarse = cut(scan.pyramid.at(COARSE_MM), labels.points_lps, rng, chance=0.4)
    coarse = rescanned_volume(coarse, rng, 10)
    turn = rotations(rng.normal(0, 1, (1, 3)) * (0.2, 0.2, 0.35))[0]
    axes = turn * np.exp(rng.normal(0, 0.08)) * (rng.choice([-1, 1]), 1, 1)
    grid, voxels = search_grid(coarse, axes)
    points_lps = grid.to_lps(np.column_stack(np.unravel_index(voxels, grid.voxels_kji.shape)[::-1]))
    safe = labels.surely_no_centre(points_lps)
    doubtful = np.flatnonzero(~safe)
    gaps_mm = np.linalg.norm(points_lps[doubtful, None] - labels.poses.centre_lps, axis=2).min(axis=1)
    compact = Volume(grid.voxels_kji.astype(np.int16), grid.ijk_to_lps)
    return Example(compact, voxels[doubtful[gaps_mm < _POSITIVE_MM]], voxels[safe].astype(np.int32))
