"""Bounds on what a header may claim, checked before its voxels are allocated."""

import math
from collections.abc import Sequence

import numpy as np

from vertebra_mrf.errors import InputError

MAX_VOXELS = 1 << 32
"""A whole-body scan of 512 x 512 x 4000 has a quarter as many."""

MAX_EXTENT_MM = 5000.0
MAX_DEFLATE_RATIO = 1032

_MAX_CT_LENGTH_MM = 2500.0  # tables travel up to 2.2 m
_MAX_CT_WIDTH_MM = 1000.0  # the widest bores have 0.9 m
_MAX_CT_SLICE_MM = 12.2  # the thickest slices have 10 mm, and lie up to 12 mm apart
_MAX_CT_PIXEL_MM = 6.5  # copies are shrunk to 6 mm for speed
# Of the finest axis: a step under so many mm, so many times finer than the next, with a span under so many mm.
_TOO_FINE = ((0.05, 0.5, math.inf), (0.18, 0.5, 60), (0.4, 4, 200), (0.35, 2, 70), (0.6, 2, 25))


def check_size(size: Sequence[int], source: str) -> None:
    """Refuse a grid that is empty, too large, or has more than three real axes."""
    shape = " x ".join(map(str, size))
    if min(size, default=0) < 1:
        raise truncated(source)
    if math.prod(map(int, size)) > MAX_VOXELS:
        raise InputError(f"{source} claims {shape} voxels, more than {MAX_VOXELS:,}; crop it or export it again.")
    if math.prod(size[3:]) > 1:
        raise time_series(source, math.prod(size[3:]))


def spans_volume(ijk_to_world: np.ndarray) -> bool:
    """Whether the axes are finite, of some length, and far from lying in one plane."""
    linear = ijk_to_world[:3, :3]
    return bool(np.isfinite(ijk_to_world).all() and abs(np.linalg.det(linear)) > 0.1 * _spacing_mm(linear).prod())


def check_geometry(ijk_to_lps: np.ndarray, size_ijk: Sequence[int], source: str) -> None:
    """Refuse axes that span no volume, or a 3D scan longer than any patient."""
    if not spans_volume(ijk_to_lps):
        raise no_orientation(source)
    spacing_mm = _spacing_mm(ijk_to_lps)
    extent_mm = (spacing_mm * size_ijk).max()
    if min(size_ijk) > 1 and extent_mm > MAX_EXTENT_MM:
        raise _wrong_voxel_size(source, spacing_mm, f"{extent_mm / 1000:.1f} m long")


def check_ct_voxel_size(ijk_to_lps: np.ndarray, size_ijk: Sequence[int], source: str) -> None:
    """Refuse a grid that no CT of a person has, as when a voxel size is wrong by ten or in another unit.

    Fine voxels are suspect only along a short axis: scanners do reach 0.1 mm, but then take many of them.
    """
    spacing_mm = _spacing_mm(ijk_to_lps)
    extent_mm, middle_mm = spacing_mm * size_ijk, np.median(spacing_mm)
    is_across = np.arange(3) != np.abs(ijk_to_lps[2, :3] / spacing_mm).argmax()
    if extent_mm.max() > _MAX_CT_LENGTH_MM:
        raise _wrong_voxel_size(source, spacing_mm, f"{extent_mm.max() / 1000:.1f} m long")
    if (width_mm := extent_mm[is_across].max()) > _MAX_CT_WIDTH_MM:
        raise _wrong_voxel_size(source, spacing_mm, f"{width_mm / 1000:.1f} m wide")
    if spacing_mm.max() > _MAX_CT_SLICE_MM or middle_mm > _MAX_CT_PIXEL_MM:
        raise _wrong_voxel_size(source, spacing_mm, "too coarse to show a vertebra")
    finest_mm, span_mm = spacing_mm.min(), extent_mm[spacing_mm.argmin()]
    if any(finest_mm < min(step, middle_mm / ratio) and span_mm < span for step, ratio, span in _TOO_FINE):
        raise _wrong_voxel_size(source, spacing_mm, f"only {span_mm:.3g} mm across")


def _spacing_mm(ijk_to_world: np.ndarray) -> np.ndarray:
    return np.linalg.norm(ijk_to_world[:3, :3], axis=0)


def _wrong_voxel_size(source: str, spacing_mm: np.ndarray, outcome: str) -> InputError:
    size = " x ".join(f"{step:.3g}" for step in spacing_mm)
    return InputError(
        f"{source} claims to be {outcome}, with a voxel size of {size} mm; correct that size or its unit."
    )


def time_series(source: str, count: int) -> InputError:
    return InputError(f"{source} is a time series or has {count} values per voxel; export one 3D volume of it.")


def no_orientation(source: str) -> InputError:
    return InputError(f"The header of {source} gives no orientation or voxel size; convert it again from DICOM.")


def no_temporary_room(task: str) -> InputError:
    return InputError(f"Cannot {task}; check that the disk of the system's temporary folder has room.")


def truncated(source: str) -> InputError:
    return InputError(f"{source} is truncated or damaged; copy or export it again.")
