"""Training the boosting tree that finds the centres of vertebral bodies."""

from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.frames import rotations
from vertebra_mrf.detection.detector import Detector, DetectorSettings, Example, train_detector
from vertebra_mrf.progress import Progress
from vertebra_mrf.spine.pyramid import search_grid
from vertebra_mrf.training.augmentation import cut, rescanned
from vertebra_mrf.training.scans import Scan
from vertebra_mrf.volume.grid import Volume

_POSITIVE_MM = 4.5


def train_centre_detector(scans: list[Scan], rng: np.random.Generator, progress: Progress) -> Detector:
    wanted = np.clip(4 * sum(len(scan.labels.levels) for scan in scans), 60, 200)
    copies = max(1, int(wanted) // len(scans))
    examples = [_example(scan, rng) for scan in scans for _ in range(copies)]
    share = min(1.0, len(examples) / 150)
    full = DetectorSettings()
    settings = replace(full, mined_voxels=int(share * full.mined_voxels), negatives=int(share * full.negatives))
    return train_detector(examples, settings, rng, progress)


def _example(scan: Scan, rng: np.random.Generator) -> Example:
    labels = scan.labels
    coarse = cut(scan.pyramid.coarse, labels.points_lps, rng, chance=0.4)
    values_hu = rescanned(coarse.voxels_kji.reshape(1, -1).copy(), rng, 10).reshape(coarse.voxels_kji.shape)
    turn = rotations(rng.normal(0, 1, (1, 3)) * (0.2, 0.2, 0.35))[0]
    axes = turn * np.exp(rng.normal(0, 0.08)) * (rng.choice([-1, 1]), 1, 1)
    grid, voxels = search_grid(Volume(values_hu, coarse.ijk_to_lps), axes)
    points_lps = grid.to_lps(np.column_stack(np.unravel_index(voxels, grid.voxels_kji.shape)[::-1]))
    safe = labels.surely_no_centre(points_lps)
    doubtful = np.flatnonzero(~safe)
    gaps_mm = np.linalg.norm(points_lps[doubtful, None] - labels.poses.centres_lps, axis=2).min(axis=1)
    compact = Volume(grid.voxels_kji.astype(np.int16), grid.ijk_to_lps)
    return Example(compact, voxels[doubtful[gaps_mm < _POSITIVE_MM]], voxels[safe].astype(np.int32))
