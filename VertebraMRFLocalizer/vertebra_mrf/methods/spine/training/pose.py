"""Training the two pose regressors: a rough one with a wide reach, and an exact one that also rejects look-alikes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.detection.detector import Detector
from vertebra_mrf.geometry.frames import rotations
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.learning.activations import sigmoid
from vertebra_mrf.learning.augmentation import cut, random_views, thickened
from vertebra_mrf.learning.network import NetworkSettings, fit_network
from vertebra_mrf.learning.patches import Patch, foveated
from vertebra_mrf.methods.spine.grids import COARSE_MM
from vertebra_mrf.methods.spine.pose_regression import OUTPUT_UNIT_MM, PoseRegressor
from vertebra_mrf.methods.spine.search import TURNS, seeds_of
from vertebra_mrf.methods.spine.training.scans import TrainingScan, draw_rows, passes
from vertebra_mrf.progress import Progress, part

_REPEATS = 10
_FILLED_WEIGHT = 0.25  # filled-in points only keep the pose of a cut vertebra or the sacrum defined


@dataclass(frozen=True)
class _Stage:
    patch: Patch
    network: NetworkSettings
    starts: Callable[[TrainingScan, np.ndarray, np.random.Generator], Pose]
    real_samples: int
    simulated_samples: int


def train_pose_regressors(
    scans: list[TrainingScan], partners: np.ndarray, detector: Detector, rng: np.random.Generator, progress: Progress
) -> tuple[PoseRegressor, PoseRegressor]:
    mirrored = np.r_[partners, len(partners), len(partners) + 1]
    decoys = [_decoys(scan, detector, rng) for scan in scans]
    rough = _train(_ROUGH, scans, decoys, mirrored, rng, part(progress, 0.05, 0.45))
    decoys = [_settled(scan, poses, rough, rng) for scan, poses in zip(scans, decoys, strict=True)]
    return rough, _train(_EXACT, scans, decoys, mirrored, rng, part(progress, 0.5, 1))


def jittered(poses: Pose, shift_mm: float, turn_rad: float, growth: float, rng: np.random.Generator) -> Pose:
    """Pose with errors of about the given size; some much smaller, some larger."""
    count = len(poses)
    strength = rng.uniform(0.2, 1.5, (count, 1))
    shifts = (rng.normal(0, shift_mm, (count, 1, 3)) * strength[:, None]).clip((-20, -20, -7), (20, 20, 7))
    axes = poses.axes @ rotations(rng.normal(0, turn_rad, (count, 3)) * strength)
    return Pose(poses.to_lps(shifts)[:, 0], axes, poses.scale * np.exp(rng.normal(0, growth, count)))


def _rough_starts(scan: TrainingScan, rows: np.ndarray, rng: np.random.Generator) -> Pose:
    """Half know nothing of tilt and size, as a seed does; half are the first pass's answer."""
    near = jittered(scan.labels.poses[rows], 4.0, 0.18, 0.12, rng)
    blind = rng.random(len(rows)) < 0.5
    upright = rotations(rng.normal(0, 1, (len(rows), 3)) * (0.25, 0.25, 0.4))
    sizes = np.exp(rng.normal(0, 0.08, len(rows)))
    return Pose(near.centre_lps, np.where(blind[:, None, None], upright, near.axes), np.where(blind, sizes, near.scale))


def _exact_starts(scan: TrainingScan, rows: np.ndarray, rng: np.random.Generator) -> Pose:
    return jittered(scan.labels.poses[rows], 2.2, 0.1, 0.07, rng)


_ROUGH = _Stage(
    Patch(foveated(-48, 48, 11, 25), foveated(-36, 66, 13, 30), foveated(-42, 42, 15, 22), wide=True),
    NetworkSettings(components=384, hidden=(384, 256), epochs=7, input_noise=0.2),
    _rough_starts,
    55_000,
    75_000,
)
_EXACT = _Stage(
    Patch(foveated(-46, 46, 13, 22), foveated(-26, 64, 16, 40), foveated(-36, 30, 15, 22), wide=True),
    NetworkSettings(components=448, hidden=(384, 256), epochs=7, input_noise=0.2),
    _exact_starts,
    75_000,
    105_000,
)


def _decoys(scan: TrainingScan, detector: Detector, rng: np.random.Generator) -> Pose:
    """What the detector mistakes for a vertebra, other bone, and true vertebrae seen from the wrong side."""
    share, coarse = 0.15 if scan.findings else 1, scan.pyramid.at(COARSE_MM)  # a simulated copy is a small crop
    found = [seeds_of(detector, coarse, TURNS[n], int(share * cap)) for n, cap in ((0, 200), (rng.integers(1, 4), 80))]
    bone_lps = rng.permutation(scan.bone_lps)[: int(share * np.clip(len(scan.bone_lps) / 40, 100, 500))]
    found.append(Pose(bone_lps, TURNS[rng.integers(4, size=len(bone_lps))], np.ones(len(bone_lps))))
    true = scan.labels.poses[draw_rows(scan, 5 * share, rng)]
    wrong_ways = np.concatenate([TURNS[1:], TURNS[1:2], rotations(np.pi * np.eye(3)[:2])])
    found.append(Pose(true.centre_lps, true.axes @ rng.choice(wrong_ways, len(true)), true.scale))
    return _only_wrong(scan, sum(found[1:], found[0]))


def _settled(scan: TrainingScan, decoys: Pose, rough: PoseRegressor, rng: np.random.Generator) -> Pose:
    """Decoys as the rough regressor leaves them, the most convincing ones repeated, and the discs between vertebrae."""
    medium = scan.pyramid.base
    guesses = rough(medium, rough(medium, decoys).poses)
    convincing = np.argsort(-guesses.log_odds)[: len(guesses) // 4]
    settled = _only_wrong(scan, guesses.poses + guesses.poses[np.tile(convincing, 3)])
    rows = draw_rows(scan, 2 if scan.findings else 10, rng)
    true = scan.labels.poses[rows]
    discs_lps = (true.centre_lps + scan.labels.neighbours_lps[rows, rng.integers(2, size=len(rows))]) / 2
    return settled + Pose(discs_lps, true.axes, true.scale)


def _only_wrong(scan: TrainingScan, poses: Pose) -> Pose:
    true = scan.labels.poses
    gaps_mm = np.linalg.norm(poses.centre_lps[:, None] - true.centre_lps, axis=2)
    turned = np.einsum("nij,nij->n", poses.axes, true.axes[gaps_mm.argmin(axis=1)]) < 1 + 2 * np.cos(np.radians(65))
    return poses[scan.labels.surely_no_centre(poses.centre_lps, 13) | (turned & (gaps_mm.min(axis=1) < 20))]


def _train(
    stage: _Stage,
    scans: list[TrainingScan],
    decoys: list[Pose],
    mirrored: np.ndarray,
    rng: np.random.Generator,
    progress: Progress,
) -> PoseRegressor:
    decoys_of, blocks = dict(zip(scans, decoys, strict=True)), []
    visits = passes(scans, stage.real_samples, stage.simulated_samples, most_each=500, repeats=_REPEATS)
    for n, (scan, draws) in enumerate(visits):
        progress(0.3 * n / len(visits), "")
        blocks.append(_samples(stage, scan, decoys_of[scan], draws, mirrored, rng))
    inputs, targets_mm, weights = (np.concatenate(block) for block in zip(*blocks, strict=True))
    del blocks
    real = weights.sum(axis=1) > 0
    mean_mm = np.average(targets_mm, axis=0, weights=np.repeat(weights[..., None] + 1e-9, 3, axis=2))
    targets = ((targets_mm - mean_mm) / OUTPUT_UNIT_MM).astype(np.float32)

    def loss_gradient(outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        errors = outputs[:, 1:].reshape(len(rows), -1, 3) - targets[rows]
        errors *= (weights[rows] / np.sqrt((errors**2).sum(axis=2) + 0.003))[..., None]
        return np.column_stack([6 * (sigmoid(outputs[:, 0]) - real[rows]), errors.reshape(len(rows), -1)])

    network = fit_network(inputs, 1 + mean_mm.size, loss_gradient, stage.network, rng, part(progress, 0.3, 1))
    return PoseRegressor(stage.patch, network, mean_mm, mirrored)


def _samples(
    stage: _Stage, scan: TrainingScan, decoys: Pose, count: float, mirrored: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Inputs, targets and the targets' weights from one simulated scan. A decoy's weights are zero."""
    labels = scan.labels
    volume = cut(thickened(scan.pyramid.base, rng), labels.points_lps, rng, chance=0.15 if scan.findings else 0.5)
    rows = draw_rows(scan, count, rng)
    wrong = jittered(
        decoys[rng.integers(len(decoys), size=len(rows) // (4 if scan.findings else 2))], 1.5, 0.2, 0.12, rng
    )
    starts = stage.starts(scan, rows, rng) + wrong
    rows = np.pad(rows, (0, len(wrong)))
    inside = volume.depth_mm(starts.centre_lps) > -4
    real = (np.arange(len(rows)) < len(rows) - len(wrong))[inside]
    starts, rows = starts[inside], rows[inside]

    in_mirror = rng.random(len(rows)) < 0.5
    axes = starts.scaled_axes * np.where(in_mirror[:, None, None], (-1, 1, 1), 1)
    views = random_views(starts.centre_lps, axes, 0.09, 0.0008, rng)
    order = np.where(in_mirror[:, None], mirrored, np.arange(len(mirrored)))
    points_lps = np.concatenate([labels.points_lps, labels.neighbours_lps], axis=1)[rows[:, None], order]
    known = np.hstack([labels.known, labels.has_neighbour])[rows[:, None], order]
    weights = np.where(known, 1, _FILLED_WEIGHT) * (order >= 0) * real[:, None]
    targets_mm = views.to_view(points_lps) * real[:, None, None]
    borders_mm = np.where(real[:, None], (22, 20, 2), (0, 0, 0))
    return views.read(volume, stage.patch, rng, borders_mm), targets_mm, weights.astype(np.float32)
