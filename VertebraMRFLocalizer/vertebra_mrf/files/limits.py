"""Bounds on what a header may claim, checked before its voxels are allocated."""

import math
from collections.abc import Sequence

import numpy as np

from vertebra_mrf.errors import InputError

MAX_VOXELS = 1 << 32
"""A whole-body scan of 512 x 512 x 4000 has a quarter as many."""

MAX_EXTENT_MM = 5000.0
MAX_DEFLATE_RATIO = 1032


def check_size(size: Sequence[int], source: str) -> None:
    """Refuse a grid that is empty, too large, or has more than three real axes."""
    shape = " x ".join(map(str, size))
    if min(size, default=0) < 1:
        raise truncated(source)
    if math.prod(map(int, size)) > MAX_VOXELS:
        raise InputError(f"{source} claims {shape} voxels, more than {MAX_VOXELS:,}; crop it or export it again.")
    if math.prod(size[3:]) > 1:
        raise time_series(source, math.prod(size[3:]))


def check_geometry(ijk_to_lps: np.ndarray, size_ijk: Sequence[int], source: str) -> None:
    """Refuse axes that span no volume, or a 3D scan longer than any patient."""
    linear = ijk_to_lps[:3, :3]
    spacing_mm = np.linalg.norm(linear, axis=0)
    if not np.isfinite(ijk_to_lps).all() or abs(np.linalg.det(linear)) <= 0.1 * spacing_mm.prod():
        raise no_orientation(source)
    extent_mm = (spacing_mm * size_ijk).max()
    if min(size_ijk) > 1 and extent_mm > MAX_EXTENT_MM:
        raise InputError(f"{source} claims to be {extent_mm / 1000:.1f} m long; correct its voxel size or its unit.")


def time_series(source: str, count: int) -> InputError:
    return InputError(f"{source} is a time series or has {count} values per voxel; export one 3D volume of it.")


def no_orientation(source: str) -> InputError:
    return InputError(f"The header of {source} gives no orientation or voxel size; convert it again from DICOM.")


def truncated(source: str) -> InputError:
    return InputError(f"{source} is truncated or damaged; copy or export it again.")
