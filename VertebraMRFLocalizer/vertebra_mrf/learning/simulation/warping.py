"""Resampling a patient through a smooth map that is known on a coarse grid."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from scipy import ndimage

from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume, apply_affine, from_matvec
from vertebra_mrf.learning.simulation.grids import interpolation_matrix
from vertebra_mrf.learning.simulation.patient import Patient

_NODE_STEP_IJK_MM = np.array([5.0, 4.0, 2.0])  # finest along the spine, where discs and bodies alternate
_CHUNK_NODES = 16_384
_CHUNK_VOXELS = 150_000
_NEWTON_REACHES_MM = (12, 8, 6, 4, 3, 2, 1.5, 1, 1, 0.5)  # ever shorter, so that no point leaps to and fro over a disc
_SLOPE_STEP_MM = 0.05
_SOFT_TISSUE_HU = 45.0
_MIRRORED_BONE_MM = 5.0

RowMap = Callable[[np.ndarray], np.ndarray]
"""(3, n) float32 points in LPS to others."""


class Detail(Protocol):
    """A change too fine for the coarse grid. It happens first, and only inside the box with `corners_lps`."""

    @property
    def corners_lps(self) -> np.ndarray: ...

    def forward(self, points_lps: np.ndarray) -> np.ndarray:
        """Where (n, 3) points go."""

    def backward(self, rows_lps: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """Where (3, n) points came from, and what becomes of the values found there."""


class Warp:
    """A new grid, and for each of its voxels the place in the patient that it shows."""

    def __init__(self, patient: Patient, grid: Volume, backward: RowMap, details: Sequence[Detail] = ()) -> None:
        self._patient, self._grid, self._details = patient, grid, details
        size = grid.size_ijk
        counts = np.minimum(size, np.ceil((size - 1) * grid.spacing_mm / _NODE_STEP_IJK_MM).astype(int) + 1)
        node_to_lps = grid.ijk_to_lps @ from_matvec(
            np.diag(np.maximum(size - 1, 1) / np.maximum(counts - 1, 1)), np.zeros(3)
        )
        self._lps_to_node = np.linalg.inv(node_to_lps)
        rows = _rows_through(node_to_lps, np.indices(counts[::-1], np.float32).reshape(3, -1)[::-1])
        for start in range(0, rows.shape[1], _CHUNK_NODES):
            chunk = rows[:, start : start + _CHUNK_NODES]
            chunk[...] = _rows_through(patient.volume.lps_to_ijk, backward(chunk))
        self._source_ijk = rows.reshape(3, *counts[::-1])
        self._weights = [interpolation_matrix(*pair) for pair in zip(size, counts, strict=True)]

    def settled(self, sources_lps: np.ndarray, guesses_lps: np.ndarray) -> np.ndarray:
        """The (n, 3) places that show `sources_lps`, from guesses nearby. The details are not undone.

        Solving on the coarse grid itself makes points go exactly where their voxels do. Beyond it the guess stands.
        """
        points = guesses_lps.copy()
        probes = np.vstack([np.zeros(3), _SLOPE_STEP_MM * np.eye(3)])[:, None]
        for reach_mm in _NEWTON_REACHES_MM:
            nodes = apply_affine(self._lps_to_node, points + probes)
            within = ((nodes >= 0) & (nodes <= np.array(self._source_ijk.shape[:0:-1]) - 1)).all(axis=(0, 2))
            at_kji = np.moveaxis(nodes[:, within, ::-1], -1, 0)
            ijk = [ndimage.map_coordinates(field, at_kji, float, order=1) for field in self._source_ijk]
            shown = self._patient.volume.to_lps(np.stack(ijk, axis=-1))
            slopes = np.moveaxis(shown[1:] - shown[0], 0, -1) / _SLOPE_STEP_MM
            steps = (np.linalg.pinv(slopes) @ (sources_lps[within] - shown[0])[..., None])[..., 0]
            points[within] += steps.clip(-reach_mm, reach_mm)
        return points

    def slices(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Voxels and labels of those slices of the new grid."""
        ni, nj, _ = self._grid.size_ijk
        mask = self._patient.mask
        voxels = np.empty((stop - start, nj, ni), np.float32)
        labels = None if mask is None else np.empty(voxels.shape, mask.voxels_kji.dtype)
        along_i, along_j, along_k = self._weights
        step = max(1, _CHUNK_VOXELS // (ni * nj))
        for first in range(0, len(voxels), step):
            weights = along_k[start:stop][first : first + step]
            used = np.flatnonzero(weights.any(axis=0))
            planes = np.stack([np.tensordot(weights[:, used], field[used], 1) for field in self._source_ijk])
            ijk = (along_j @ (planes @ along_i.T)).reshape(3, -1)
            values, found = self._look_up(ijk)
            voxels[first : first + step] = values.reshape(-1, nj, ni)
            if labels is not None and found is not None:
                labels[first : first + step] = found.reshape(-1, nj, ni)
        return voxels, labels

    def _look_up(self, ijk: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        volume, mask = self._patient.volume, self._patient.mask
        shadings = []
        for detail in self._details:
            corners = volume.to_ijk(detail.corners_lps).astype(np.float32)
            near = np.flatnonzero((ijk[2] > corners[:, 2].min()) & (ijk[2] < corners[:, 2].max()))
            for axis in (0, 1):
                along = ijk[axis, near]
                near = near[(along > corners[:, axis].min()) & (along < corners[:, axis].max())]
            if len(near):
                sources, shade = detail.backward(_rows_through(volume.ijk_to_lps, ijk[:, near]))
                ijk[:, near] = _rows_through(volume.lps_to_ijk, sources)
                shadings.append((near, shade))

        # What was never scanned is the scan's mirror image, with its bone faded so that no second spine appears.
        last = (volume.size_ijk - 1).astype(np.float32)[:, None]
        beyond = ijk - ijk.clip(0, last)
        ijk -= 2 * beyond
        beyond_mm = volume.spacing_mm.astype(np.float32) @ np.maximum(np.abs(beyond) - 0.5, 0)
        values = sample(Volume(volume.voxels_kji, np.eye(4)), ijk.T)
        values -= np.maximum(values - _SOFT_TISSUE_HU, 0) * np.minimum(beyond_mm / _MIRRORED_BONE_MM, 1)
        for near, shade in shadings:
            values[near] = shade(values[near])
        if mask is None:
            return values, None
        i, j, k = np.rint(ijk.clip(0, last)).astype(np.intp)
        return values, np.where(beyond_mm > 0, 0, mask.voxels_kji[k, j, i])


def following_grid(volume: Volume, before_lps: np.ndarray, after_lps: np.ndarray) -> Volume:
    """An empty grid with the same steps, whose faces lie as far from (n, 3) moved points as they did before."""
    before, after = volume.to_ijk(before_lps), volume.to_ijk(after_lps)
    low = np.rint(after.min(axis=0) - before.min(axis=0))
    size = np.maximum(volume.size_ijk + np.rint(after.max(axis=0) - before.max(axis=0)) - low, 2).astype(int)
    return Volume(np.broadcast_to(np.float32(0), size[::-1]), volume.ijk_to_lps @ from_matvec(np.eye(3), low))


def _rows_through(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    matrix = matrix.astype(np.float32)
    return matrix[:3, :3] @ rows + matrix[:3, 3:]
