"""Training the regressors that refine single landmarks."""

from typing import NamedTuple

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS, TRANSVERSE_TIPS, rows_of
from vertebra_mrf.learning.augmentation import cut, random_views, thickened
from vertebra_mrf.learning.network import NetworkSettings, fit_network
from vertebra_mrf.learning.patches import Patch, foveated
from vertebra_mrf.methods.spine.point_regression import CODE_SIGNAL, OUTPUT_UNIT_MM, PointGroup, PointRegressor
from vertebra_mrf.methods.spine.training.pose import jittered
from vertebra_mrf.methods.spine.training.scans import TrainingScan, draw_rows, passes
from vertebra_mrf.progress import Progress, part

_REPEATS, _BORDER_REPEATS = 6, 4
_SIMULATED_SHARE = 0.9  # of the real samples
_RIB_STARTS, _RIB_REACH_MM = 0.12, (4, 20)  # some transverse tips start out on the rib
_TRANSVERSE = tuple(rows_of(*TRANSVERSE_TIPS))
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
_CORNER_SCALES = (_Scale(14, 2.4, 0.09, 22_000), _Scale(9, 1.4, 0.13, 22_000))
_TIP_SCALES = (_Scale(22, 4.0, 0.14, 33_000), _Scale(13, 2.0, 0.15, 33_000))


def train_point_groups(
    scans: list[TrainingScan],
    partners: np.ndarray,
    rng: np.random.Generator,
    progress: Progress,
    only: np.ndarray | None = None,
) -> tuple[PointGroup, ...]:
    """The four corners share regressors, as do a left landmark and its right twin. `only` chooses among the columns."""
    columns = list(range(len(partners))) if only is None else only.tolist()
    plans = [_Plan(tuple(CORNER_ROWS), _CORNER_FLIPS, True)] if set(CORNER_ROWS) <= set(columns) else []
    for code in columns:
        if not any(code in plan.members for plan in plans):
            partner = int(partners[code])
            members = (code, partner) if partner != code and partner in columns else (code,)
            plans.append(_Plan(members, np.array([[1.0, 1, 1], [-1, 1, 1]])[: len(members)], partner == code))
    groups = []
    for n, plan in enumerate(plans):
        wide, narrow = (
            _train(scans, plan, scale, rng, part(progress, (n + k / 2) / len(plans), (n + (k + 1) / 2) / len(plans)))
            for k, scale in enumerate(_CORNER_SCALES if plan.members[0] in CORNER_ROWS else _TIP_SCALES)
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
    visits = passes(scans, samples, int(_SIMULATED_SHARE * samples), most_each=samples // 120, repeats=_REPEATS)
    at_borders = passes(
        scans, 3 * samples * _BORDER_REPEATS // _REPEATS, 0, most_each=samples // 60, repeats=_BORDER_REPEATS
    )
    input_blocks, target_blocks = [], []
    for n, (scan, draws) in enumerate(visits + [visit for visit in at_borders if visit[1]]):
        progress(0.3 * n / (len(visits) + len(at_borders)), "")
        labels, at_border = scan.labels, n >= len(visits)
        rows = draw_rows(scan, draws, rng)
        which = rng.integers(len(members), size=len(rows))
        codes = np.array(members)[which]
        volume = (
            scan.fine if scan.findings else thickened(cut(scan.fine, labels.points_lps, rng, chance=at_border), rng)
        )
        true_lps = labels.points_lps[rows, codes]
        # Points a little outside teach the regressor to say so, rather than to stop at the border.
        usable = labels.known[rows, codes] & (np.abs(volume.depth_mm(true_lps)) < (9 if at_border else np.inf))
        rows, which, true_lps = rows[usable], which[usable], true_lps[usable]

        poses = jittered(labels.poses[rows], 0, 0.09, 0.04, rng)
        signs = flips[which]
        signs[:, 0] *= rng.choice([-1, 1], len(rows)) if symmetric else 1
        spread_mm = start_mm * poses.scale * rng.uniform(0.2, 1.5, len(rows))
        starts_lps = true_lps + rng.normal(0, 1, true_lps.shape) * spread_mm[:, None]
        if members == _TRANSVERSE and reach_mm > _RIB_REACH_MM[1]:
            outwards_mm = rng.uniform(*_RIB_REACH_MM, len(rows)) * (rng.random(len(rows)) < _RIB_STARTS) * signs[:, 0]
            starts_lps += poses.scaled_axes[:, :, 0] * outwards_mm[:, None]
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
