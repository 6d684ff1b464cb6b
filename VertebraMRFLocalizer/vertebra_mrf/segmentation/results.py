"""What segmenting a scan gives: masks, or seeds for another tool."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.mesh import Surface
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.saveable import Saveable

if TYPE_CHECKING:  # it loads scipy, which Slicer should not wait for at its start
    from vertebra_mrf.measurements.results import Measurements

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


class _Surfaces(Protocol):
    """Makes each of these when it is first asked for."""

    @property
    def parts(self) -> Volume: ...

    @property
    def points(self) -> Localization: ...

    @property
    def meshes(self) -> dict[str, Surface]: ...

    def measurements(self) -> "Measurements": ...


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
    _surfaces: _Surfaces | None = field(default=None, repr=False)

    @property
    def parts(self) -> Volume:
        """A uint16 label map: each body's id, and 100, 200 and 300 more for its arch, the disc below and the canal."""
        return self._fitted().parts

    @property
    def points(self) -> Localization:
        """The landmarks together with the points that are derived from the surfaces, such as `L3-LPED`."""
        return self._fitted().points

    @property
    def meshes(self) -> dict[str, Surface]:
        """By level, a smooth, watertight surface: (n, 3) vertices in LPS, and (m, 3) triangles."""
        return self._fitted().meshes

    def measurements(self) -> "Measurements":
        """Give what `measure` gives for this scan, without fitting it again."""
        return self._fitted().measurements()

    def _fitted(self) -> _Surfaces:
        if self._surfaces is None:
            raise InputError("This segmentation has only its label map; use one that `segment` returned.")
        return self._surfaces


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
