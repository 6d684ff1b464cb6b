"""Moving single landmarks into place, below the voxel size, from the image round each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.network import Network
from vertebra_mrf.learning.patches import Patch
from vertebra_mrf.threads import even_slices, thread_map

OUTPUT_UNIT_MM = 3.0
CODE_SIGNAL = 4.0
"""Height of the one-hot input that tells a shared network which landmark it is looking at."""

_BATCH_PATCHES = 192
_TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], float)

Step = tuple[np.ndarray, bool]
"""A round of votes: where its probes lie in canonical mm, and whether the narrow regressor votes as well."""

ROUGH: Step = (np.zeros((1, 3)), False)
FINE: tuple[Step, ...] = ((-0.8 * _TETRAHEDRON[:2], True), (0.6 * _TETRAHEDRON, True))


@dataclass(frozen=True, eq=False)
class PointRegressor:
    """The network gives the canonical offset to the landmark, and the logarithm of its own expected error."""

    patch: Patch
    network: Network


@dataclass(frozen=True, eq=False)
class PointGroup:
    """Landmarks that look alike once `flips` (members, 3) have turned them the same way, and so share regressors.

    `symmetric` ones lie on the midline, where a mirror image is a second opinion.
    """

    members: tuple[int, ...]
    flips: np.ndarray
    symmetric: bool
    wide: PointRegressor
    narrow: PointRegressor

    def votes(
        self, regressor: PointRegressor, volume: Volume, members: np.ndarray, starts: Pose, probes_mm: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(n, probes, 3) positions and their expected errors in mm, from patches round n starts of those members."""
        axes = starts.scaled_axes * self.flips[members, None, :]
        origins_lps = starts.centre_lps[:, None] + probes_mm @ axes.swapaxes(1, 2)
        inputs = regressor.patch.read(volume, origins_lps.reshape(-1, 3), np.repeat(axes, len(probes_mm), 0))
        codes = np.repeat(CODE_SIGNAL * np.eye(len(self.members), dtype=np.float32)[members], len(probes_mm), 0)
        outputs = regressor.network(np.hstack([inputs, codes]))
        if self.symmetric:
            mirrored = regressor.network(np.hstack([regressor.patch.mirror(inputs), codes]))
            outputs = (outputs + mirrored * (-1, 1, 1, 1)) / 2
        outputs = outputs.reshape(len(members), len(probes_mm), 4)
        errors_mm = OUTPUT_UNIT_MM * np.exp(outputs[..., 3].clip(-4, 3)) * starts.scale[:, None]
        return origins_lps + OUTPUT_UNIT_MM * outputs[..., :3] @ axes.swapaxes(1, 2), errors_mm


@dataclass(frozen=True, eq=False)
class Refined:
    """(..., 3) points, each with the error that the regressors expect and the scatter of their votes."""

    points_lps: np.ndarray
    expected_mm: np.ndarray
    scatter_mm: np.ndarray


def regress(groups: Sequence[PointGroup], volume: Volume, columns: np.ndarray, starts: Pose, step: Step) -> Refined:
    """Move each start, which has its vertebra's axes, to the mean of the votes for its landmark in `columns`."""
    probes_mm, both_regressors = step
    result = Refined(starts.centre_lps.copy(), *np.ones((2, len(columns))))

    def settle(batch: tuple[PointGroup, np.ndarray, np.ndarray]) -> None:
        group, rows, members = batch
        regressors = (group.wide, group.narrow) if both_regressors else (group.wide,)
        cast = [group.votes(regressor, volume, members, starts[rows], probes_mm) for regressor in regressors]
        votes_lps, errors_mm = (np.concatenate(parts, axis=1) for parts in zip(*cast, strict=True))
        weights = 1 / errors_mm
        result.points_lps[rows] = (weights[..., None] * votes_lps).sum(axis=1) / weights.sum(axis=1, keepdims=True)
        result.expected_mm[rows] = errors_mm.mean(axis=1)
        result.scatter_mm[rows] = np.linalg.norm(votes_lps - result.points_lps[rows, None], axis=2).mean(axis=1)

    batches = []
    for group in groups:
        rows, members = np.nonzero(columns[:, None] == group.members)
        parts = even_slices(len(rows), _BATCH_PATCHES // len(probes_mm)) if len(rows) else []
        batches += [(group, rows[part], members[part]) for part in parts]
    thread_map(settle, batches)
    return result


def polish(
    groups: Sequence[PointGroup], volume: Volume, points_lps: np.ndarray, free: np.ndarray, steps: Sequence[Step] = FINE
) -> Refined:
    """Refine the `free` ones of (n, codes, 3) points that are nearly right, in the frames that they span."""
    result = Refined(points_lps.copy(), *np.ones((2, *free.shape)))
    rows, columns = np.nonzero(free)
    for step in steps:
        starts = replace(poses_of(result.points_lps)[rows], centre_lps=result.points_lps[free])
        for name, values in vars(regress(groups, volume, columns, starts, step)).items():
            getattr(result, name)[free] = values
    return result
