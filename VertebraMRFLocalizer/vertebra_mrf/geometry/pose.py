"""Where things lie: a centre, axes and a scale."""

from dataclasses import dataclass, field

import numpy as np

from vertebra_mrf.geometry.frames import nearest_rotation
from vertebra_mrf.geometry.volume import from_matvec


@dataclass(frozen=True, eq=False)
class Pose:
    """One pose, or many along a leading axis: (..., 3) centres, (..., 3, 3) rotations and (...) scales near 1.

    The rotation's columns are the axes. Canonical coordinates are those along the axes, divided by the scale.
    """

    centre_lps: np.ndarray
    axes: np.ndarray
    scale: np.ndarray = field(default_factory=lambda: np.ones(()))

    def __bool__(self) -> bool:
        return bool(self.scale.size)

    def __len__(self) -> int:
        return len(self.scale)

    def __getitem__(self, rows: np.ndarray | slice | list[int] | int) -> "Pose":
        return Pose(self.centre_lps[rows], self.axes[rows], np.asarray(self.scale[rows]))

    def __add__(self, other: "Pose") -> "Pose":
        return Pose(*(np.concatenate([mine, vars(other)[name]]) for name, mine in vars(self).items()))

    @property
    def scaled_axes(self) -> np.ndarray:
        return self.axes * self.scale[..., None, None]

    def to_lps(self, canonical: np.ndarray) -> np.ndarray:
        """Transform (..., k, 3) canonical points to the patient."""
        return canonical @ self.scaled_axes.swapaxes(-1, -2) + self.centre_lps[..., None, :]

    def to_canonical(self, points_lps: np.ndarray) -> np.ndarray:
        return (points_lps - self.centre_lps[..., None, :]) @ self.axes / self.scale[..., None, None]

    def moved(self, step: "Pose") -> "Pose":
        """Compose with a pose that is given in this one's canonical coordinates."""
        centre_lps = self.to_lps(step.centre_lps[..., None, :])[..., 0, :]
        return Pose(centre_lps, self.axes @ step.axes, np.asarray(self.scale * step.scale))


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The 4 x 4 rotation, scaling and shift that best takes (n, 3) `source` points to `target`."""
    a, b = source - source.mean(axis=0), target - target.mean(axis=0)
    linear = nearest_rotation(b.T @ a) * np.linalg.norm(b) / np.linalg.norm(a)
    return from_matvec(linear, target.mean(axis=0) - linear @ source.mean(axis=0))
