"""A voxel array and its place in the patient."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

AIR_HU = -1024


@dataclass(frozen=True)
class Gap:
    """Where slices are missing: between the real ones at `low_mm` and `high_mm` along their unit normal."""

    normal_lps: tuple[float, float, float]
    low_mm: float
    high_mm: float


@dataclass(frozen=True)
class DicomImage:
    """Where a slice came from: frame `index` of the file at `path`, or of its `member` if that is a zip."""

    path: str
    member: str
    index: int
    position_lps: tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Volume:
    """A voxel array and its place in the patient. A 2D image is one slice at z = 0.

    Attributes
    ----------
    voxels_kji : (k, j, i) array
        Finite values, in Hounsfield units for a CT. It may be a view of the caller's array, and is never written.
    ijk_to_lps : (4, 4) array
        Takes the index ``(i, j, k)`` to LPS millimetres. It may be sheared.
    notes : tuple of str
        What the user should know about the file.
    gaps : tuple
        Where slices were missing, and the voxels are interpolated.
    nifti_header : mapping or None
        The fields that placed a NIfTI file, so that a mask can be written with the same ones.
    series : str or None
        From DICOM: the id of the stack that was read, as ``series=`` takes it.
    tube_voltage_kv, slice_thickness_mm : float or None
        From DICOM, if it states them. The thickness may differ from the step between slices.
    contrast_given : bool or None
        From DICOM: whether it names a contrast agent. Many scans with contrast name none.
    dicom_images : tuple
        From DICOM: the file of each slice, in order along k.

    Examples
    --------
    >>> import numpy as np
    >>> import vertebra_mrf
    >>> volume = vertebra_mrf.Volume(np.zeros((10, 20, 30), np.int16), np.diag([0.5, 0.5, 2.0, 1.0]))
    >>> volume.size_ijk.tolist(), volume.to_lps(np.array([2, 2, 2])).tolist()
    ([30, 20, 10], [1.0, 1.0, 4.0])
    """

    voxels_kji: np.ndarray
    ijk_to_lps: np.ndarray
    _: KW_ONLY
    notes: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()
    nifti_header: Mapping[str, Any] | None = None
    series: str | None = None
    tube_voltage_kv: float | None = None
    slice_thickness_mm: float | None = None
    contrast_given: bool | None = None
    dicom_images: tuple[DicomImage, ...] = field(default=(), repr=False)

    @cached_property
    def lps_to_ijk(self) -> np.ndarray:
        """The inverse of `ijk_to_lps`."""
        return np.linalg.inv(self.ijk_to_lps)

    @property
    def size_ijk(self) -> np.ndarray:
        """The number of voxels along i, j and k."""
        return np.array(self.voxels_kji.shape[::-1])

    @property
    def spacing_mm(self) -> np.ndarray:
        """The voxel size along i, j and k."""
        return np.linalg.norm(self.ijk_to_lps[:3, :3], axis=0)

    @property
    def is_2d(self) -> bool:
        """Whether it is a single slice."""
        return min(self.voxels_kji.shape) == 1

    @property
    def bounds_lps(self) -> np.ndarray:
        """The (2, 3) lowest and highest coordinates of the voxel centres."""
        corners = self.to_lps(box_corners(np.zeros(3), self.size_ijk - 1))
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def to_ijk(self, points_lps: np.ndarray) -> np.ndarray:
        """Convert (..., 3) positions to fractional indices."""
        return apply_affine(self.lps_to_ijk, points_lps)

    def to_lps(self, points_ijk: np.ndarray) -> np.ndarray:
        """Convert (..., 3) indices to positions."""
        return apply_affine(self.ijk_to_lps, points_ijk)

    def depth_mm(self, points_lps: np.ndarray) -> np.ndarray:
        """Measure how far (..., 3) points lie inside the nearest outer face of the voxels; negative outside."""
        ijk = self.to_ijk(points_lps)
        depths_mm = (np.minimum(ijk, self.size_ijk - 1 - ijk) + 0.5) * self.spacing_mm
        return np.minimum(np.minimum(depths_mm[..., 0], depths_mm[..., 1]), depths_mm[..., 2])  # min() is far slower

    def contains(self, points_lps: np.ndarray) -> np.ndarray:
        """Tell which of (..., 3) points lie in a voxel."""
        return self.depth_mm(points_lps) >= 0

    def touches_gap(self, points_lps: np.ndarray, margin_mm: float) -> bool:
        """Tell whether the span of (n, 3) points, widened by the margin, meets missing slices. NaN is ignored."""
        for gap in self.gaps:
            heights_mm = np.reshape(points_lps, (-1, 3)) @ gap.normal_lps
            if (heights_mm > gap.low_mm - margin_mm).any() and (heights_mm < gap.high_mm + margin_mm).any():
                return True
        return False

    def crop(self, points_lps: np.ndarray, margin_mm: float) -> "Volume":
        """Return a view of the voxels round (n, 3) points. It holds at least one voxel."""
        ijk = np.asfortranarray(self.to_ijk(np.reshape(points_lps, (-1, 3))))  # so that min and max are quick
        margin = margin_mm * np.linalg.norm(self.lps_to_ijk[:3, :3], axis=1)
        low = np.clip(np.floor(ijk.min(axis=0) - margin), 0, self.size_ijk - 1).astype(int)
        high = np.clip(np.ceil(ijk.max(axis=0) + margin), low, self.size_ijk - 1).astype(int) + 1
        ijk_to_lps = self.ijk_to_lps.copy()
        ijk_to_lps[:3, 3] = self.to_lps(low)
        voxels = self.voxels_kji[low[2] : high[2], low[1] : high[1], low[0] : high[0]]
        return replace(self, voxels_kji=voxels, ijk_to_lps=ijk_to_lps, nifti_header=None, dicom_images=())


def places_kji(chosen: np.ndarray) -> np.ndarray:
    """`np.argwhere`, which is many times slower in three dimensions than in one."""
    return np.column_stack(np.unravel_index(np.flatnonzero(chosen), chosen.shape))


def filled_box(voxels_kji: np.ndarray) -> tuple[slice, ...]:
    """The smallest box round the voxels of a mask or label map that are not 0, or else the first voxel."""
    from_above = voxels_kji.max(axis=0)
    used = map(np.flatnonzero, (voxels_kji.max(axis=(1, 2)), from_above.max(axis=1), from_above.max(axis=0)))
    return tuple(slice(int(own[0]), int(own[-1]) + 1) if len(own) else slice(0, 1) for own in used)


def box_corners(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(8, 3) corners of an axis-aligned box."""
    return np.array(list(product(*zip(low, high, strict=True))), dtype=float)


def from_matvec(linear: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """The 4 x 4 matrix of `linear @ x + origin`."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, origin
    return matrix


def apply_affine(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., 3) points under a 4 x 4 matrix."""
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]
