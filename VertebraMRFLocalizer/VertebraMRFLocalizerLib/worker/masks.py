"""A label map made ready for the scene, so that Slicer's window has little left to do."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.volume import Volume, filled_box, from_matvec
from vertebra_mrf.segmentation.results import SegmentedVertebra


@dataclass(frozen=True, eq=False)
class Mask:
    """One segment: its value in the label map, and what it is. No level means the seeds' background."""

    label: int
    level: str
    part: str | None = None
    surface_lps: tuple[np.ndarray, np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class Masks:
    """`labels` is only the box that holds any, which begins at `corner_ijk` of the scan's grid."""

    labels: Volume
    corner_ijk: np.ndarray
    size_ijk: np.ndarray
    masks: tuple[Mask, ...]
    vertebrae: tuple[SegmentedVertebra, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def grid_to_lps(self) -> np.ndarray:
        return self.labels.ijk_to_lps @ from_matvec(np.eye(3), -self.corner_ijk)


def masksOf(labels: Volume, masks: Sequence[Mask]) -> Masks:
    box = filled_box(labels.voxels_kji)
    corner_ijk = np.array([side.start for side in box[::-1]])
    cut = Volume(np.ascontiguousarray(labels.voxels_kji[box]), labels.ijk_to_lps @ from_matvec(np.eye(3), corner_ijk))
    return Masks(cut, corner_ijk, labels.size_ijk, tuple(masks))


def checksumOf(labels_kji: np.ndarray) -> int:
    """The same however much empty margin there is, which saving a scene may change."""
    return zlib.crc32(np.ascontiguousarray(labels_kji[filled_box(labels_kji)]).data)
