"""Trilinear sampling. It is the hot loop of the whole method, hence the in-place arithmetic."""

from itertools import product

import numpy as np

from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.threads import thread_map

_CHUNK_POINTS = 65_536  # more leave the processor's cache; with fewer, threads mostly wait for each other


def sample(volume: Volume, points_lps: np.ndarray, *, outside: float | None = None) -> np.ndarray:
    """Interpolate float32 values at (..., 3) points. Outside the scan: `outside`, or the nearest voxel's value."""
    points = np.asarray(points_lps)
    values = sample_patches(volume, np.zeros((1, 3)), np.eye(3)[None], points.reshape(-1, 3), outside=outside)
    return values.reshape(points.shape[:-1])


def sample_patches(
    volume: Volume, centres_lps: np.ndarray, axes: np.ndarray, offsets: np.ndarray, *, outside: float | None = None
) -> np.ndarray:
    """Interpolate (n, m) float32 values at `centres_lps[n] + axes[n] @ offsets[m]`, for `axes` of any scale.

    With (n, 3, q) `axes` and (m, q) polynomial terms as `offsets`, the patches are bent as well.
    A volume that is a cropped view is copied on each call, so make it contiguous first when sampling often.
    """
    flat = np.ascontiguousarray(volume.voxels_kji).reshape(-1)
    linear = volume.lps_to_ijk[:3, :3] @ axes
    maps = np.concatenate([linear, volume.to_ijk(centres_lps)[:, :, None]], axis=2).swapaxes(0, 1).astype(np.float32)
    homogeneous = np.ones((offsets.shape[1] + 1, len(offsets)), np.float32)
    homogeneous[:-1] = offsets.T
    values = np.empty((len(centres_lps), len(offsets)), np.float32)
    rows = max(1, _CHUNK_POINTS // max(1, len(offsets)))

    def fill(start: tuple[int, int]) -> None:
        row, column = slice(start[0], start[0] + rows), slice(start[1], start[1] + _CHUNK_POINTS)
        ijk = (maps[:, row].reshape(-1, len(homogeneous)) @ homogeneous[:, column]).reshape(3, -1)
        target = values[row, column]
        target[...] = _interpolate(flat, volume.voxels_kji.shape[::-1], ijk, outside).reshape(target.shape)

    thread_map(fill, [(r, c) for r in range(0, len(values), rows) for c in range(0, len(offsets), _CHUNK_POINTS)])
    return values


def resample(volume: Volume, ijk_to_lps: np.ndarray, size_ijk: np.ndarray, *, outside: float | None = None) -> Volume:
    """Resample a volume on another grid, without smoothing: use `shrink` first if that is much coarser."""
    ni, nj, nk = map(int, size_ijk)
    plane_ijk = np.indices((1, nj, ni), np.float32).reshape(3, -1)[::-1].T
    slice_origins = ijk_to_lps[:3, 3] + np.outer(np.arange(nk), ijk_to_lps[:3, 2])
    axes = np.broadcast_to(ijk_to_lps[:3, :3], (nk, 3, 3))
    values = sample_patches(volume, slice_origins, axes, plane_ijk, outside=outside)
    return Volume(values.reshape(nk, nj, ni), ijk_to_lps)


def resample_box(
    volume: Volume,
    centre_lps: np.ndarray,
    axes: np.ndarray,
    low_mm: np.ndarray,
    high_mm: np.ndarray,
    step_mm: float,
    *,
    outside: float | None = None,
) -> Volume:
    """Resample on an isotropic grid along the columns of `axes`, from `low_mm` to `high_mm` about a centre."""
    size_ijk = np.floor((np.asarray(high_mm) - low_mm) / step_mm + 1e-6).astype(int) + 1
    return resample(volume, from_matvec(axes * step_mm, centre_lps + axes @ low_mm), size_ijk, outside=outside)


def _interpolate(flat: np.ndarray, size_ijk: tuple[int, ...], ijk: np.ndarray, outside: float | None) -> np.ndarray:
    last = np.array(size_ijk, np.float32)[:, None] - 1
    top, beyond = last * np.float32(1 - 2e-7), None  # so that the next voxel always exists
    if not (ijk.min() >= 0 and (ijk.max(axis=1, keepdims=True) <= top).all()):
        beyond = None if outside is None else ((ijk < -0.5) | (ijk > last + 0.5)).any(axis=0)
        ijk.clip(np.float32(0), top, out=ijk)
    base = np.floor(ijk)
    ijk -= base
    i, j, k = base.astype(np.int32 if len(flat) < 2**31 else np.intp)
    k *= size_ijk[1]
    k += j
    k *= size_ijk[0]
    k += i
    index = k.astype(np.intp)
    strides = (1, size_ijk[0], size_ijk[0] * size_ijk[1])
    di, dj, dk = ((0, stride * (size > 1)) for stride, size in zip(strides, size_ijk, strict=True))
    corners = np.empty((8, len(index)), flat.dtype)
    for corner, steps in zip(corners, product(dk, dj, di), strict=True):
        flat[sum(steps) :].take(index, mode="wrap", out=corner)
    low = corners.astype(np.float32, copy=False)
    for shares in ijk[::-1]:
        low, high = low[: len(low) // 2], low[len(low) // 2 :]
        high -= low
        high *= shares
        low += high
    if beyond is not None:
        low[0, beyond] = outside
    return low[0]
