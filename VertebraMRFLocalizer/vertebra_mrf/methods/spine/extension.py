"""A user's own landmarks, placed after the bundled model's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.levels import usual_index
from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.spine.placing import Placement
from vertebra_mrf.methods.spine.point_regression import FINE, ROUGH, PointGroup, Refined, polish

_STEPS = (ROUGH, ROUGH, *FINE)


@dataclass(frozen=True, eq=False)
class Extension:
    """`codes` are the base model's and then the new ones. `groups` place those, and any that the user moved.

    `starts_mm` is (usual levels, codes, 3): a new point's mean canonical place, or another's mean shift.
    """

    codes: tuple[str, ...]
    starts_mm: np.ndarray
    groups: tuple[PointGroup, ...]

    def extend(
        self, base: Placement, fine: Volume, levels: Sequence[str], pins_lps: Mapping[str, np.ndarray]
    ) -> Placement:
        known, poses = base.absent.shape[1], poses_of(base.refined.points_lps)

        def padded(values: np.ndarray, fill: float) -> np.ndarray:
            return np.pad(values, [(0, 0), (0, len(self.codes) - known), (0, 0)][: values.ndim], constant_values=fill)

        starts_lps = poses.to_lps(
            padded(poses.to_canonical(base.refined.points_lps), 0) + self.starts_mm[list(map(usual_index, levels))]
        )
        own = np.isin(np.arange(len(self.codes)), [member for group in self.groups for member in group.members])
        for code, point_lps in pins_lps.items():
            starts_lps[:, self.codes.index(code)], own[self.codes.index(code)] = point_lps, False
        new = polish(self.groups, fine, starts_lps, np.tile(own, (len(levels), 1)), _STEPS)
        return Placement(
            np.where(own[:, None] | (np.arange(len(own)) >= known)[:, None], starts_lps, padded(base.expected_lps, 0)),
            Refined(
                new.points_lps,
                np.where(own, new.expected_mm, padded(base.refined.expected_mm, 1)),
                np.where(own, new.scatter_mm, padded(base.refined.scatter_mm, 1)),
            ),
            padded(base.absent, False),
            padded(base.posteriors, 1),
            padded(base.margins, base.margins.max()),
            base.stages,
        )
