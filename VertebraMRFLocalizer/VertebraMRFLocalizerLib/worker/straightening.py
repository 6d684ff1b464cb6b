"""The two pictures of a straightened spine."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress

_PIXEL_MM = 0.8
_RIBS_MM = (12.0, 66.0)  # behind the bodies' centres
_RIB_STEP_MM = 2.5


@dataclass(frozen=True, eq=False)
class Pictures:
    """One plane each, in straight coordinates. `centres_mm` is (vertebrae, 3): where each body lies in them."""

    sagittal: Volume
    coronal: Volume
    centres_mm: np.ndarray


@dataclass(frozen=True)
class Straighten:
    landmarks: Localization

    def run(self, volume: Volume, progress: Progress) -> Pictures:
        """The coronal picture has the brightest voxel at any depth of the ribs, so each pair shows in one piece."""
        from vertebra_mrf.anatomy.straightening import column_of

        column = column_of(self.landmarks)
        slab = column.resample(volume, (1.0, _RIB_STEP_MM, 1.0), depth_mm=_RIBS_MM)
        return Pictures(
            column.resample(volume, _PIXEL_MM, across_mm=(0.0, 0.0), depth_mm=(-55.0, 80.0)),
            Volume(slab.voxels_kji.max(axis=1, keepdims=True), slab.ijk_to_lps),
            column.to_straight(np.array([vertebra.centre_lps for vertebra in self.landmarks.vertebrae])),
        )
