"""What segmenting a scan gives: masks, or seeds for another tool."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.saveable import Saveable

BACKGROUND_LABEL = 100
"""In a label map of seeds: safely outside every seeded vertebra."""


@dataclass(frozen=True)
class SegmentedVertebra:
    """One segment. `label` is its value in the label map, which is VerSe's id of the level.

    `texture_error` is the share of the image's variance round the fitted shape that the texture modes cannot explain.
    `agreement` is the Dice between the appearance model's shape and the final mask.
    """

    level: str
    label: int
    volume_ml: float
    texture_error: float
    agreement: float
    review_reasons: tuple[Doubt, ...] = ()

    @property
    def needs_review(self) -> bool:
        return bool(self.review_reasons)


@dataclass(frozen=True, eq=False)
class Segmentation(Saveable):
    """A uint8 label map on the CT's grid, its vertebrae from head to foot, and `notes` that the user should read."""

    labels: Volume
    vertebrae: tuple[SegmentedVertebra, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class VertebraSeed:
    """Where one vertebra lies, from its landmarks alone.

    `model_to_lps` is the 4 x 4 similarity that takes points of the model's frame to the patient. The region of interest
    is a box of `roi_size_mm` along the columns of `roi_axes`. The surface is the level's mean shape, warped to the
    landmarks: (n, 3) `vertices_lps` and (m, 3) `triangles`, anticlockwise seen from outside.
    """

    level: str
    label: int
    model_to_lps: np.ndarray
    roi_centre_lps: np.ndarray
    roi_axes: np.ndarray
    roi_size_mm: np.ndarray
    vertices_lps: np.ndarray
    triangles: np.ndarray
    review_reasons: tuple[Doubt, ...] = ()


@dataclass(frozen=True, eq=False)
class Seeds(Saveable):
    """A uint8 label map on the CT's grid (VerSe's ids, `BACKGROUND_LABEL`, 0 if undecided), and each level's seed."""

    labels: Volume
    vertebrae: tuple[VertebraSeed, ...]
    notes: tuple[str, ...] = ()
