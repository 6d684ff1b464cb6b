"""Training the regressors that refine single landmarks."""

from typing import NamedTuple

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS
from vertebra_mrf.learning.augmentation import cut, random_views, thickened
from vertebra_mrf.learning.network import NetworkSettings, fit_network
from vertebra_mrf.learning.patches import Patch, foveated
from vertebra_mrf.methods.spine.point_regression import CODE_SIGNAL, OUTPUT_UNIT_MM, PointGroup, PointRegressor
from vertebra_mrf.methods.spine.training.pose import jittered
from vertebra_mrf.methods.spine.training.scans import TrainingScan, draw_rows, per_vertebra
from vertebra_mrf.progress import Progress, part

_COPIES, _BORDER_COPIES = 13, 6
_CORNER_FLIPS = np.array([[1, 1, 1], [1, -1, 1], [1, 1, -1], [1, -1, -1]], float)
_NETWORK = NetworkSettings(epochs=8, input_noise=0.3, weight_decay=0.4)


class _Plan(NamedTuple):
    """The first fields of a `PointGroup`."""

    members: tuple[int, ...]
    flips: np.ndarray
    symmetric: bool


class _Scale(NamedTuple):
    """A regressor's patch and the start errors that it learns from, in canonical mm, and its samples per landmark."""

    reach_mm: float
    start_mm: float
    stretch: float
    samples: int


# Wide, then narrow. Tips start further off than corners.
_CORNER_SCALES = (_Scale(14, 2.4, 0.09, 27_500), _Scale(9, 1.4, 0.13, 27_500))
_TIP_SCALES = (_Scale(22, 4.0, 0.14, 40_000), _Scale(13, 2.0, 0.15, 40_000))


def train_point_groups(
    scans: list[TrainingScan], partners: np.ndarray, rng: np.random.Generator, progress: Progress
) -> tuple[PointGroup, ...]:
    """The four corners share regressors, as do a left landmark and its right twin."""
    plans = [_Plan(tuple(CORNER_ROWS), _CORNER_FLIPS, True)]
    for code, partner in enumerate(map(int, partners)):
        if code not in CORNER_ROWS and not 0 <= partner < code:
            members = (code, partner) if partner > code else (code,)
            plans.append(_Plan(members, np.array([[1.0, 1, 1], [-1, 1, 1]])[: len(members)], partner == code))
    groups = []
    for n, plan in enumerate(plans):
        wide, narrow = (
            _train(scans, plan, scale, rng, part(progress, (n + k / 2) / len(plans), (n + (k + 1) / 2) / len(plans)))
            for k, scale in enumerate(_TIP_SCALES if n else _CORNER_SCALES)
        )
        groups.append(PointGroup(*plan, wide, narrow))
    return tuple(groups)


def _train(
    scans: list[TrainingScan], plan: _Plan, scale: _Scale, rng: np.random.Generator, progress: Progress
) -> PointRegressor:
    (members, flips, symmetric), (reach_mm, start_mm, stretch, _) = plan, scale
    samples = scale.samples * len(members)
    along = foveated(-reach_mm, reach_mm, 10, 6)
    patch = Patch(along, along, along, wide=False)
    count = per_vertebra(scans, samples, samples // 120) / (_COPIES - _BORDER_COPIES + 1)
    input_blocks, target_blocks = [], []
    for n, scan in enumerate(scans * _COPIES):
        progress(0.3 * n / len(scans) / _COPIES, "")
        labels = scan.labels
        at_border = n >= len(scans) * (_COPIES - _BORDER_COPIES)
        rows = draw_rows(scan, count * (3 if at_border else 1), rng)
        which = rng.integers(len(members), size=len(rows))
        codes = np.array(members)[which]
        volume = thickened(cut(scan.fine, labels.points_lps, rng, chance=at_border), rng)
        true_lps = labels.points_lps[rows, codes]
        # Points a little outside teach the regressor to say so, rather than to stop at the border.
        usable = labels.known[rows, codes] & (np.abs(volume.depth_mm(true_lps)) < (9 if at_border else np.inf))
        rows, which, true_lps = rows[usable], which[usable], true_lps[usable]

        poses = jittered(labels.poses[rows], 0, 0.09, 0.04, rng)
        signs = flips[which]
        signs[:, 0] *= rng.choice([-1, 1], len(rows)) if symmetric else 1
        spread_mm = start_mm * poses.scale * rng.uniform(0.2, 1.5, len(rows))
        starts_lps = true_lps + rng.normal(0, 1, true_lps.shape) * spread_mm[:, None]
        views = random_views(starts_lps, poses.scaled_axes * signs[:, None], stretch, 0.07 / reach_mm, rng)
        one_hot = CODE_SIGNAL * np.eye(len(members), dtype=np.float16)[which]
        input_blocks.append(np.hstack([views.read(volume, patch, rng), one_hot]))
        target_blocks.append(views.to_view(true_lps[:, None])[:, 0])
    targets = (np.concatenate(target_blocks).clip(-30, 30) / OUTPUT_UNIT_MM).astype(np.float32)

    def loss_gradient(outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        errors = outputs[:, :3] - targets[rows]
        lengths = np.sqrt((errors**2).sum(axis=1, keepdims=True) + 0.003)
        return np.hstack([errors / lengths, 0.2 * (1 - lengths * np.exp(-outputs[:, 3:])).clip(-5, 1)])

    network = fit_network(np.concatenate(input_blocks), 4, loss_gradient, _NETWORK, rng, part(progress, 0.3, 1))
    return PointRegressor(patch, network)
