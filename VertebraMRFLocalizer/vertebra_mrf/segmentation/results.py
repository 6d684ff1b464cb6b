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
    """One segment of a `Segmentation`.

    Attributes
    ----------
    level : str
        Such as ``"L3"``.
    label : int
        Its value in the label map, which is VerSe's id of the level.
    volume_ml : float
        Its volume within the scan.
    texture_error : float
        The share of the image's variance round the fitted shape that the texture modes cannot explain.
    agreement : float
        The Dice coefficient between the appearance model's shape and the final mask.
    review_reasons : tuple of Doubt
        Those of its landmarks, and the mask's own.
    """

    level: str
    label: int
    volume_ml: float
    texture_error: float
    agreement: float
    review_reasons: tuple[Doubt, ...] = ()

    @property
    def needs_review(self) -> bool:
        """Whether there is any reason for review."""
        return bool(self.review_reasons)


@dataclass(frozen=True, eq=False)
class Segmentation(Saveable):
    """A scan's masks, as `segment` gives them.

    Attributes
    ----------
    labels : Volume
        A uint8 label map on the CT's grid, with VerSe's ids and 0 for all else.
    vertebrae : tuple of SegmentedVertebra
        From head to foot.
    notes : tuple of str
        What the user should know about the whole scan.
    """

    labels: Volume
    vertebrae: tuple[SegmentedVertebra, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class VertebraSeed:
    """Where one vertebra lies, from its landmarks alone.

    Attributes
    ----------
    level : str
        Such as ``"L3"``.
    label : int
        Its value in the label map of seeds.
    model_to_lps : (4, 4) array
        The similarity that takes points of the model's frame to the patient.
    roi_centre_lps, roi_axes, roi_size_mm : arrays
        A box round it: the centre, the three axes as columns, and the size along each.
    vertices_lps, triangles : (n, 3) and (m, 3) arrays
        The level's mean shape, warped to the landmarks. Triangles are anticlockwise seen from outside.
    review_reasons : tuple of Doubt
        Why a person should look at it.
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
    """A start for another segmentation tool, as `make_seeds` gives it.

    Attributes
    ----------
    labels : Volume
        A uint8 label map on the CT's grid: VerSe's ids, 100 for the background, and 0 where undecided.
    vertebrae : tuple of VertebraSeed
        From head to foot.
    notes : tuple of str
        What the user should know about the whole scan.
    """

    labels: Volume
    vertebrae: tuple[VertebraSeed, ...]
    notes: tuple[str, ...] = ()
