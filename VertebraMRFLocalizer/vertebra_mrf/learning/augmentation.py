"""Other scanners and other patients, simulated: with so few scans, this decides the result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.sampling import sample_patches
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.learning.patches import OUTSIDE_HU, Patch

_MARROW_HU = 50


def thickened(volume: Volume, rng: np.random.Generator) -> Volume:
    """Half of the time, the volume as a scanner with thicker slices would have seen it."""
    direction = 2 if rng.random() < 0.85 else 0
    axis = int(np.argmax(np.abs(volume.ijk_to_lps[direction, :3]) / volume.spacing_mm))
    ratio = rng.uniform(1.5, 5.5 if direction == 2 else 3.5) / volume.spacing_mm[axis]
    if rng.random() < 0.35 or ratio < 1.15 or volume.size_ijk[axis] < 4 * ratio:
        return volume
    return averaged_slices(volume, axis, ratio, rng.uniform(0, ratio - 1))


def averaged_slices(volume: Volume, axis: int, ratio: float, first: float) -> Volume:
    """Slices `ratio` times as thick along an axis of i, j and k, of which the first is centred on the index `first`."""
    old = volume.size_ijk[axis]
    centres = np.arange(first, old - 1, ratio)
    weights = np.clip(0.5 + ratio / 2 - np.abs(np.arange(old) - centres[:, None]), 0, 1).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    voxels = np.moveaxis(np.tensordot(weights, volume.voxels_kji, (1, 2 - axis)), 0, 2 - axis)
    along = np.eye(3)[axis]
    return Volume(
        np.ascontiguousarray(voxels), volume.ijk_to_lps @ from_matvec(np.diag(1 + along * (ratio - 1)), along * first)
    )


def cut(volume: Volume, points_lps: np.ndarray, rng: np.random.Generator, *, chance: float) -> Volume:
    """With some chance, a smaller field of view, whose faces pass near or through (vertebrae, codes, 3) points."""
    if rng.random() > chance:
        return volume
    count = len(points_lps)
    length = rng.integers(1, count + 1)
    start = rng.integers(count - length + 1)
    ijk = volume.to_ijk(points_lps[start : start + length].reshape(-1, 3))
    margins = rng.uniform(-9, 18, (2, 3)) / volume.spacing_mm
    upright = np.abs(volume.ijk_to_lps[2, :3]) / volume.spacing_mm > 0.7
    margins[:, ~upright] += 1e4 * (rng.random() < 0.6)
    cropped = volume.crop(volume.to_lps(np.array([ijk.min(axis=0) - margins[0], ijk.max(axis=0) + margins[1]])), 0)
    return Volume(np.ascontiguousarray(cropped.voxels_kji), cropped.ijk_to_lps)


def scale_bone(values_hu: np.ndarray, factor: np.ndarray | float) -> None:
    """Multiply the mineral in bone, in place."""
    bone = np.maximum(values_hu - _MARROW_HU, 0)
    bone *= factor - 1
    values_hu += bone


def rescanned_volume(volume: Volume, rng: np.random.Generator, noise_hu: float) -> Volume:
    values_hu = rescanned(volume.voxels_kji.astype(np.float32).reshape(1, -1), rng, noise_hu)
    return Volume(values_hu.reshape(volume.voxels_kji.shape), volume.ijk_to_lps)


def rescanned(values_hu: np.ndarray, rng: np.random.Generator, noise_hu: float) -> np.ndarray:
    """Each row with another bone density, soft-tissue level and noise, in place."""

    def per_row(values: ArrayLike) -> np.ndarray:
        return np.asarray(values, np.float32)[:, None]

    rows, columns = values_hu.shape
    scale_bone(values_hu, per_row(np.exp(rng.normal(-0.05, 0.25, rows))))
    values_hu += per_row(rng.normal(0, 12, rows))
    noise = rng.random((rows, columns), np.float32)
    noise -= 0.5
    noise *= per_row(12**0.5 * noise_hu * rng.random(rows) ** 2)
    values_hu += noise
    return values_hu


def with_rods(values_hu: np.ndarray, offsets_mm: np.ndarray, rng: np.random.Generator) -> None:
    """Lay bright cylinders through some rows: screws, rods, cement, or contrast in the canal or a vessel."""
    rows = np.flatnonzero(rng.random(len(values_hu)) < 0.15)
    offsets = offsets_mm.astype(np.float32)
    for chosen in (rows, rows[::2], rows[::4]):
        count = len(chosen)
        directions = unit(np.eye(3)[rng.choice(3, count, p=(0.1, 0.3, 0.6))] + rng.normal(0, 0.2, (count, 3)))
        through = offsets[rng.integers(len(offsets), size=count)] * 1.2
        along = (
            directions.astype(np.float32) @ offsets.T - (directions * through).sum(axis=1, dtype=np.float32)[:, None]
        )
        squares = (offsets**2).sum(axis=1) - 2 * through @ offsets.T + (through**2).sum(axis=1)[:, None] - along**2
        radii_mm, peaks_hu = rng.uniform((2, 300), (7, 2000), (count, 2)).T[..., None].astype(np.float32)
        inside = (radii_mm - np.sqrt(np.abs(squares)) + 0.5).clip(0, 1) * (values_hu[chosen] > OUTSIDE_HU / 2)
        values_hu[chosen] += inside * np.maximum(peaks_hu - values_hu[chosen], 0)


def with_borders(
    values_hu: np.ndarray, offsets_mm: np.ndarray, nearest_mm: np.ndarray, rng: np.random.Generator
) -> None:
    """End the scan inside some rows' patches, no nearer than (rows, 3) `nearest_mm` along each axis."""
    for axis in range(3):
        for sign in (1, -1):
            rows = np.flatnonzero(rng.random(len(values_hu)) < (0.1 if axis == 2 else 0.06))
            normals = unit(sign * np.eye(3)[axis] + rng.normal(0, 0.2, (len(rows), 3))).astype(np.float32)
            reach_mm = nearest_mm[rows, axis] + rng.uniform(0, 25, len(rows))
            beyond = normals @ offsets_mm.T.astype(np.float32) > reach_mm[:, None]
            values_hu[rows] = np.where(beyond, OUTSIDE_HU, values_hu[rows])


@dataclass(frozen=True, eq=False)
class Views:
    """Randomly stretched and bent views of a scan: (n, 3, 9) maps from a point's terms up to degree two."""

    centre_lps: np.ndarray
    maps: np.ndarray

    def read(
        self, volume: Volume, patch: Patch, rng: np.random.Generator, borders_mm: np.ndarray | None = None
    ) -> np.ndarray:
        values = sample_patches(volume, self.centre_lps, self.maps, _terms(patch.offsets_mm), outside=patch.outside_hu)
        rescanned(values, rng, 20 if patch.wide else 50)
        with_rods(values, patch.offsets_mm, rng)
        if borders_mm is not None:
            with_borders(values, patch.offsets_mm, borders_mm, rng)
        return patch.normalise(values).astype(np.float16)

    def to_view(self, points_lps: np.ndarray) -> np.ndarray:
        """Where (n, k, 3) points appear, by fixed-point iteration, as the bend is slight."""
        inverse = np.linalg.inv(self.maps[:, :, :3]).swapaxes(1, 2)
        straight = (points_lps - self.centre_lps[:, None]) @ inverse
        bend = self.maps[:, :, 3:].swapaxes(1, 2) @ inverse
        points = straight
        for _ in range(4):
            points = straight - _terms(points.clip(-120, 120))[..., 3:] @ bend
        return points


def random_views(
    centres_lps: np.ndarray, scaled_axes: np.ndarray, stretch: float, bend_per_mm: float, rng: np.random.Generator
) -> Views:
    count = len(centres_lps)
    linear = np.eye(3) + rng.normal(0, stretch, (count, 3, 3)) * (0.4 + 0.6 * np.eye(3))
    bends = rng.normal(0, bend_per_mm, (count, 3, 6))
    return Views(centres_lps, scaled_axes @ np.concatenate([linear, bends], axis=2))


def _terms(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points, points * points, points * np.roll(points, 1, axis=-1)], axis=-1)
