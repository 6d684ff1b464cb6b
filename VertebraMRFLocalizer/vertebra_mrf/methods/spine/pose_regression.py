"""From a rough pose to a better one, with a verdict on whether a vertebra is there at all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.network import Network
from vertebra_mrf.learning.patches import Patch
from vertebra_mrf.threads import even_slices, thread_map

OUTPUT_UNIT_MM = 10.0

_BATCH_POSES = 48


@dataclass(frozen=True, eq=False)
class Guesses:
    """Possible vertebrae: log odds of being one, (n, codes, 3) points, and (n, 2, 3) centres above and below."""

    log_odds: np.ndarray
    points_lps: np.ndarray
    neighbours_lps: np.ndarray

    def __len__(self) -> int:
        return len(self.log_odds)

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> "Guesses":
        return Guesses(self.log_odds[rows], self.points_lps[rows], self.neighbours_lps[rows])

    def __add__(self, other: "Guesses") -> "Guesses":
        return Guesses(
            np.concatenate([self.log_odds, other.log_odds]),
            np.concatenate([self.points_lps, other.points_lps]),
            np.concatenate([self.neighbours_lps, other.neighbours_lps]),
        )

    @cached_property
    def poses(self) -> Pose:
        return poses_of(self.points_lps)


@dataclass(frozen=True, eq=False)
class PoseRegressor:
    """The network gives the log odds, then canonical offsets from `mean_mm` of the points and both neighbours.

    `mirrored[n]` is the row of `mean_mm` that row n becomes in a mirror, or -1 for a point with no counterpart.
    """

    patch: Patch
    network: Network
    mean_mm: np.ndarray
    mirrored: np.ndarray

    def __call__(self, volume: Volume, poses: Pose) -> Guesses:
        """Averages the patch's own reading with that of its mirror image, which costs no further sampling."""

        def outputs_of(rows: slice) -> np.ndarray:
            inputs = self.patch.read(volume, poses.centre_lps[rows], poses[rows].scaled_axes)
            return np.stack(np.split(self.network(np.vstack([inputs, self.patch.mirror(inputs)])), 2))

        plain, mirror = np.concatenate(thread_map(outputs_of, even_slices(len(poses), _BATCH_POSES)), axis=1)
        own, other = (
            out[:, 1:].reshape(-1, *self.mean_mm.shape) * OUTPUT_UNIT_MM + self.mean_mm for out in (plain, mirror)
        )
        both = (own + other[:, self.mirrored] * (-1, 1, 1)) / 2
        points_lps = poses.to_lps(np.where(self.mirrored[:, None] < 0, own, both))
        return Guesses((plain[:, 0] + mirror[:, 0]) / 2, points_lps[:, :-2], points_lps[:, -2:])
