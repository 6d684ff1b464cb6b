"""Adding and removing matter in a box of a scan, with the partial volumes of its slices."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import ndimage

from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume, box_corners
from vertebra_mrf.learning.simulation.chance import clouds, grain
from vertebra_mrf.learning.simulation.patient import Patient
from vertebra_mrf.learning.simulation.shapes import Frame, Shape

BONE_FROM_HU = 130.0
_SOFT_TISSUE_HU = (-150.0, 100.0)
_MUSCLE_HU = 35.0
_USUAL_NOISE_HU = 15.0
_LAYER_MM = 1.3  # thick slices are painted in layers of at most this, which are then averaged
_EDGE_PIXELS = 1.5
_FILLING_REACH_MM = 3.0
_CORTEX_MM = 1.3

Triple = tuple[float, float, float]


class Canvas:
    """A copy of a patient's voxels and labels to paint on."""

    def __init__(self, patient: Patient) -> None:
        self._patient = patient
        self.volume = Volume(patient.volume.voxels_kji.copy(), patient.volume.ijk_to_lps)
        self.mask = patient.mask and Volume(patient.mask.voxels_kji.copy(), patient.volume.ijk_to_lps)

    @property
    def patient(self) -> Patient:
        return replace(self._patient, volume=self.volume, mask=self.mask)

    def box(self, frame: Frame, low_mm: Triple, high_mm: Triple) -> "Patch":
        return Patch(self, frame, frame.to_lps(box_corners(np.array(low_mm), np.array(high_mm))), 0)

    def near(self, frame: Frame, points_mm: np.ndarray, margin_mm: float) -> "Patch":
        return Patch(self, frame, frame.to_lps(points_mm), margin_mm)


class Patch:
    """Part of a canvas. `x`, `y` and `z` place its voxels in a frame, indexed `[k, layer, j, i]`."""

    def __init__(self, canvas: Canvas, frame: Frame, points_lps: np.ndarray, margin_mm: float) -> None:
        self.volume = canvas.volume.crop(points_lps, margin_mm)
        self.voxels = self.volume.voxels_kji
        self.labels = None if canvas.mask is None else canvas.mask.crop(points_lps, margin_mm).voxels_kji
        nk, nj, ni = self.voxels.shape
        self._layers = layers = int(np.ceil(self.volume.spacing_mm[2] / _LAYER_MM))
        k = ((np.arange(nk * layers, dtype=np.float32) + 0.5) / layers - 0.5).reshape(nk, layers, 1, 1)
        j, i = np.arange(nj, dtype=np.float32)[:, None], np.arange(ni, dtype=np.float32)
        steps = (frame.axes.T @ self.volume.ijk_to_lps[:3, :3]).astype(np.float32)
        origin = frame.to_local(self.volume.ijk_to_lps[:3, 3]).astype(np.float32)
        self.x, self.y, self.z = (at + a * i + b * j + c * k for at, (a, b, c) in zip(origin, steps, strict=True))
        self._edge_mm = _EDGE_PIXELS * float(self.volume.spacing_mm[:2].mean())

    @cached_property
    def noise_hu(self) -> float:
        """The standard deviation of the scan's noise, from neighbouring pixels of soft tissue."""
        soft = _is_soft(self.voxels)
        differences = np.diff(self.voxels)[soft[..., 1:] & soft[..., :-1]]
        return float(np.abs(differences).mean()) if len(differences) else _USUAL_NOISE_HU

    def noise(self, rng: np.random.Generator) -> np.ndarray:
        return self.noise_hu * grain(self.voxels.shape, rng)[:, None]

    def clouds(self, size_mm: float, rng: np.random.Generator) -> np.ndarray:
        nk, nj, ni = self.voxels.shape
        steps_mm = self.volume.spacing_mm[::-1] / (self._layers, 1, 1)
        return clouds((nk * self._layers, nj, ni), steps_mm, size_mm, rng).reshape(self.x.shape)

    def inside(self, distance_mm: np.ndarray) -> np.ndarray:
        """How much of each layer a solid fills, from the distance to its surface, which is negative inside."""
        return np.clip(0.5 - distance_mm / self._edge_mm, 0, 1)

    def distance_to_tube(self, path_mm: np.ndarray, radii_mm: np.ndarray | float, flatness: float = 1.0) -> np.ndarray:
        """From a tube with round ends along (n, 3) points, `flatness` times as high as it is wide."""
        stretch = np.array([1, 1, 1 / flatness])
        knots = np.column_stack([path_mm * stretch, np.broadcast_to(radii_mm, len(path_mm))]).astype(np.float32)
        height, nearest = self.z / flatness, np.full(self.x.shape, np.inf, np.float32)
        for start, end in pairwise(knots):
            dx, dy, dz, growth = end - start
            x, y, z = self.x - start[0], self.y - start[1], height - start[2]
            along = np.clip((x * dx + y * dy + z * dz) / max(dx * dx + dy * dy + dz * dz, 1e-6), 0, 1)
            across = np.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2 + (z - along * dz) ** 2)
            np.minimum(nearest, across - start[3] - along * growth, out=nearest)
        return nearest

    def paint(self, cover: np.ndarray, value_hu: np.ndarray | float) -> None:
        self.voxels += (cover * (value_hu - self.voxels[:, None])).mean(axis=1)

    def add(self, value_hu: np.ndarray) -> None:
        self.voxels += value_hu.mean(axis=1)

    def label(self, cover: np.ndarray, old: int, new: int) -> None:
        if self.labels is not None:
            self.labels[(cover.mean(axis=1) > 0.5) & (self.labels == old)] = new

    def grow_bone(
        self, distance_mm: np.ndarray, marrow_hu: float, rng: np.random.Generator, strength: np.ndarray | float = 1.0
    ) -> None:
        """New bone, which has a cortex except where it joins bone that is there."""
        old = ndimage.gaussian_filter(self.voxels, 1.5 / self.volume.spacing_mm[::-1])[:, None]
        joined = np.clip((old - _SOFT_TISSUE_HU[1]) / (2 * (BONE_FROM_HU - _SOFT_TISSUE_HU[1])), 0, 1)
        cortex_hu = rng.uniform(250, 500) * (1 + 0.25 * self.clouds(7, rng))
        shell = 1 - self.inside(distance_mm + _CORTEX_MM)
        value = marrow_hu + 20 * self.clouds(3, rng) + 20 * self.clouds(12, rng) + self.noise(rng) + shell * cortex_hu
        self.paint(strength * self.inside(distance_mm) * (1 - joined * shell), value)

    def remove_bone(self, cover: np.ndarray, rng: np.random.Generator) -> None:
        """Bone and its blurred rim become the soft tissue round them."""
        bone = ndimage.binary_dilation(self.voxels > _SOFT_TISSUE_HU[1])
        known = (_is_soft(self.voxels) & ~bone).astype(np.float32)
        reach = _FILLING_REACH_MM / self.volume.spacing_mm[::-1]
        total, weight = (ndimage.gaussian_filter(field, reach, truncate=3) for field in (known * self.voxels, known))
        filling = ((total + 0.01 * _MUSCLE_HU) / (weight + 0.01))[:, None] + 10 * self.clouds(5, rng) + self.noise(rng)
        self.paint(cover * (bone & (self.voxels > _SOFT_TISSUE_HU[0]))[:, None], filling)


def marrow_hu(volume: Volume, shape: Shape) -> float:
    """The median in the middle of a body, kept to what marrow can be in case it holds cement or metal."""
    half_mm = 0.45 * np.array([shape.half_width_mm, shape.half_depth_mm, shape.height_mm / 2])
    offsets = (np.indices((5, 5, 5)).reshape(3, -1).T / 2 - 1) * half_mm
    return float(np.clip(np.median(sample(volume, shape.to_lps(offsets))), 60, 350))


def fading(value: np.ndarray, full: float, none: float) -> np.ndarray:
    """1 at `full` and 0 at `none`, with a smooth step between."""
    share = np.clip((value - none) / (full - none), 0, 1)
    return share * share * (3 - 2 * share)


def _is_soft(voxels: np.ndarray) -> np.ndarray:
    return (voxels > _SOFT_TISSUE_HU[0]) & (voxels < _SOFT_TISSUE_HU[1])
