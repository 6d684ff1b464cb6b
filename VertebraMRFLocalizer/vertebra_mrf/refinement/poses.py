"""Where vertebrae lie: centre, axes and size, for many at once."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.frames import axes_of

_UNIT_BODY_RADIUS_MM = 17.0  # centre to corner of a mid-thoracic body
_SIZE_POWER = 0.7  # the processes grow less than the body does from neck to loin


@dataclass(frozen=True, eq=False)
class Poses:
    """(n, 3) centres, (n, 3, 3) rotations whose columns are the vertebra's axes, and (n,) sizes near 1.

    Canonical coordinates are those along the axes, divided by the size.
    """

    centres_lps: np.ndarray
    axes: np.ndarray
    sizes: np.ndarray

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> "Poses":
        return Poses(self.centres_lps[rows], self.axes[rows], self.sizes[rows])

    def __add__(self, other: "Poses") -> "Poses":
        return Poses(*(np.concatenate([mine, vars(other)[name]]) for name, mine in vars(self).items()))

    @property
    def scaled_axes(self) -> np.ndarray:
        return self.axes * self.sizes[:, None, None]

    def to_lps(self, canonical: np.ndarray) -> np.ndarray:
        """(n, k, 3) points from canonical ones."""
        return canonical @ self.scaled_axes.swapaxes(1, 2) + self.centres_lps[:, None]

    def to_canonical(self, points_lps: np.ndarray) -> np.ndarray:
        return (points_lps - self.centres_lps[:, None]) @ self.axes / self.sizes[:, None, None]


def poses_of(points_lps: np.ndarray) -> Poses:
    """The poses of (n, k, 3) complete landmark sets that begin with the thesis's six."""
    corners = points_lps[:, :4]
    centres = corners.mean(axis=1)
    radii_mm = np.sqrt(((corners - centres[:, None]) ** 2).sum(axis=2).mean(axis=1))
    return Poses(centres, axes_of(points_lps), np.clip((radii_mm / _UNIT_BODY_RADIUS_MM) ** _SIZE_POWER, 0.4, 1.8))
