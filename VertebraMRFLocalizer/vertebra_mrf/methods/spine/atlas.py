"""The mean look of each level, and a synthetic spine stacked from those means."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.frames import rotations
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import AIR_HU, Volume, from_matvec

STEP_MM = 1.6
LOW_MM, SIZE_IJK = np.array([0.0, -35.2, -35.2]), (38, 76, 39)
"""A patch's grid in the vertebra's frame. It holds the left half, since the mean is symmetric."""
GREY_STEP_HU = 8

_VOXEL_MM = np.array([1.2, 1.2, 1.5])
_TRUNK_MM = np.array([105.0, 90.0])
_MUSCLE_HU = 20


@dataclass(frozen=True, eq=False)
class Atlas:
    """Per level: a (k, j, i) patch in steps of `GREY_STEP_HU` above air, its forward tilt, and the way to the next."""

    levels: tuple[str, ...]
    patches: np.ndarray
    tilts_rad: np.ndarray
    next_mm: np.ndarray

    def stacked(self) -> Volume:
        """The patches along a gentle sideways curve, in a trunk of plain soft tissue."""
        sway_rad = 0.09 * np.sin(np.linspace(0, 2 * np.pi, len(self.levels)))
        axes = rotations(np.outer(sway_rad, [0, 1, 0])) @ rotations(np.outer(self.tilts_rad, [1, 0, 0]))
        strides_mm = np.einsum("nij,nj->ni", axes, self.next_mm)
        centres_lps = np.cumsum(strides_mm, axis=0) - strides_mm
        middle_lps = centres_lps.mean(axis=0) + np.array([0, 10, 0])
        low_lps = np.r_[middle_lps[:2] - _TRUNK_MM - 8, centres_lps[-1, 2] - 16]
        high_lps = np.r_[middle_lps[:2] + _TRUNK_MM + 8, centres_lps[0, 2] + 14]
        x, y, z = (np.arange(*limits) for limits in zip(low_lps, high_lps, _VOXEL_MM, strict=True))
        total, weight = np.zeros((2, len(z), len(y), len(x)), np.float32)
        cover = np.zeros_like(total)
        for patch, centre, turn in zip(self.patches, centres_lps, axes, strict=True):
            near = (abs(z - centre[2]) < 60, abs(y - centre[1] - 25) < 65, abs(x - centre[0]) < 62)
            grid = np.meshgrid(z[near[0]], y[near[1]], x[near[2]], indexing="ij")
            own_mm = ((np.stack(grid[::-1], axis=-1) - centre) @ turn).astype(np.float32)
            np.abs(own_mm[..., 0], out=own_mm[..., 0])
            source = Volume(patch, from_matvec(STEP_MM * np.eye(3), LOW_MM))
            side, back, up = np.moveaxis(own_mm, -1, 0)
            inside = (np.minimum.reduce([59 - side, back + 35, 84 - back, 25 - up, up + 35]) / 8).clip(0, 1)
            # A vertebra's processes slope down behind it, and its patch is sharpest along them.
            share = inside * np.exp(-(((up + 0.2 * np.maximum(back - 30, 0)) / 9) ** 2))
            block = np.ix_(*near)
            total[block] += share * (sample(source, own_mm) * GREY_STEP_HU + AIR_HU)
            weight[block] += share
            cover[block] = np.maximum(cover[block], inside)
        voxels = cover * total / np.maximum(weight, 1e-20) + (1 - cover) * _MUSCLE_HU
        outside = np.hypot((x - middle_lps[0]) / _TRUNK_MM[0], (y[:, None] - middle_lps[1]) / _TRUNK_MM[1]) > 1
        voxels[:, outside] = AIR_HU
        voxels += np.random.default_rng(0).standard_normal(voxels.shape, np.float32) * 10
        return Volume(voxels.astype(np.int16), from_matvec(np.diag(_VOXEL_MM), low_lps))
