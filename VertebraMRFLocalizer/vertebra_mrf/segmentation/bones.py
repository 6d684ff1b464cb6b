"""A fitted surface with its template's marks: what parts, derived points and findings are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.plausibility import NEIGHBOURS
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.mesh import Surface
from vertebra_mrf.geometry.pose import similarity
from vertebra_mrf.measurements.solid import Solid
from vertebra_mrf.segmentation.marks import Marks, marks_of, pedicles_of
from vertebra_mrf.segmentation.shape import ShapeModel

_WIDEST_DISC_MM = 28.0


@dataclass(frozen=True, eq=False)
class Bone:
    """One vertebra's surface on the mesh of `model`, whether it was fitted to a CT or to a mask.

    `spreads_mm` is how unsure the place of each vertex is, as a standard deviation.
    """

    vertebra: Vertebra
    model: ShapeModel
    vertices_lps: np.ndarray
    spreads_mm: np.ndarray

    @property
    def level(self) -> str:
        return self.vertebra.level

    @property
    def triangles(self) -> np.ndarray:
        return self.model.topology.triangles

    @property
    def surface(self) -> Surface:
        return self.vertices_lps, self.triangles

    @property
    def marks(self) -> Marks:
        return marks_of(self.model, self.level)

    @cached_property
    def landmarks_lps(self) -> dict[str, np.ndarray]:
        """Those that the surface implies."""
        return self.model.landmarks_on(self.level, self.vertices_lps)

    @cached_property
    def places_lps(self) -> dict[str, np.ndarray]:
        return {name: weights @ self.vertices_lps for name, weights in self.marks.places.items()}

    @cached_property
    def pedicles_lps(self) -> dict[str, np.ndarray]:
        """Where the template's pedicles and their entries have come to lie, by code."""
        return {code: weights @ self.vertices_lps for code, weights in pedicles_of(self.model, self.level).items()}

    @cached_property
    def axes(self) -> np.ndarray:
        """Its own left, back and up, as columns."""
        turn = similarity(self.model.mean(self.level)[: len(self.vertices_lps)], self.vertices_lps)[:3, :3]
        return unit((turn @ self.marks.axes).T).T

    @cached_property
    def normals(self) -> np.ndarray:
        return self.model.topology.normals(self.vertices_lps)

    @cached_property
    def solid(self) -> Solid:
        marks, vertices, axes = self.marks, self.vertices_lps, self.axes
        # With the arch drawn into its two roots, the same triangles close round the body alone.
        left_root, right_root = marks.roots @ vertices
        body = np.where(marks.body[:, None], vertices, np.where(marks.is_left[:, None], left_root, right_root))
        surface = (body, self.triangles[marks.body[self.triangles].any(axis=1)])
        places = self.places_lps | self.pedicles_lps
        drop_mm = ((places["LPED"] + places["RPED"]) / 2 - places["lamina"]) @ axes[:, 2] if "LPED" in places else 0.0
        spread_mm = max((self.spreads_mm[plate].mean() for plate in marks.plates.values() if plate.any()), default=0)
        return Solid(self.surface, surface, axes, float(spread_mm), float(drop_mm))


def neighbours_of(bones: Sequence[Bone]) -> list[tuple[Bone, Bone]]:
    """The upper and lower bone of each joint. Levels that could be neighbours but lie far apart are none."""
    return [
        (upper, lower)
        for upper, lower in pairwise(bones)
        if (upper.level, lower.level) in NEIGHBOURS
        and np.linalg.norm(upper.places_lps.get("MI", 0) - lower.places_lps.get("MS", 0)) < _WIDEST_DISC_MM
    ]
