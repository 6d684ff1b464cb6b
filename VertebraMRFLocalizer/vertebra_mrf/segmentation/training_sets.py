"""The examples that each template's models learn from: the masks' surfaces in correspondence, and their textures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.levels import usual_index
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.geometry.pyramid import Pyramid
from vertebra_mrf.progress import Progress
from vertebra_mrf.segmentation.appearance import Region
from vertebra_mrf.segmentation.correspondence import Template, correspond, make_template
from vertebra_mrf.segmentation.ends import ATLAS, AXIS, SACRUM, facing_corners, sacral_corners, template_name
from vertebra_mrf.segmentation.shape import ShapeModel
from vertebra_mrf.segmentation.shape_training import train_shape
from vertebra_mrf.segmentation.specimens import Specimen
from vertebra_mrf.segmentation.texture import STEPS_MM, texture_of, train_texture

# First level, template's level, last level, vertices. Regions overlap, so that a level misnamed by one still fits.
_TEMPLATES = (
    ("C2", "C5", "T1", 1500),
    ("C7", "T8", "L1", 2200),
    ("T12", "L2", "L5", 2600),
    (ATLAS, ATLAS, ATLAS, 1200),
    (SACRUM, SACRUM, SACRUM, 5000),
)
_LENDERS = {ATLAS: (AXIS,), SACRUM: ("L6", "L5", "L4")}
_WHOLE_CUT_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class Example:
    """A surface on its template's mesh. One without a `specimen` was fitted to a scan that has no mask."""

    level: str
    vertices_lps: np.ndarray
    landmarks_lps: Mapping[str, np.ndarray]
    specimen: Specimen | None = None


@dataclass
class TrainingSet:
    """A template's examples so far. `textures` has a list for each resolution."""

    template: Template
    examples: list[Example]
    textures: list[list[tuple[np.ndarray, np.ndarray]]] = field(default_factory=lambda: [[] for _ in STEPS_MM])

    def of_scan(self, scan: int) -> list[Example]:
        return [example for example in self.examples if example.specimen and example.specimen.scan == scan]

    def add_texture(self, pyramid: Pyramid, vertices_lps: np.ndarray) -> None:
        normals, mirror = self.template.topology.normals(vertices_lps), self.template.mirror
        for resolution, textures in enumerate(self.textures):
            textures.append(texture_of(pyramid, resolution, vertices_lps, normals))
            textures.append(texture_of(pyramid, resolution, vertices_lps[mirror], normals[mirror]))

    def shape(self) -> ShapeModel | None:
        return train_shape(
            self.template,
            np.array([example.vertices_lps for example in self.examples]),
            [example.level for example in self.examples],
            [example.landmarks_lps for example in self.examples],
            np.array([bool(e.specimen and e.specimen.cut_share < _WHOLE_CUT_SHARE) for e in self.examples]),
        )


def regions_of(training_sets: Mapping[str, TrainingSet]) -> dict[str, Region]:
    """The models of those templates that have both shapes and textures."""
    return {
        name: Region(shape, tuple(map(train_texture, own.textures)))
        for name, own in training_sets.items()
        if own.textures[0] and (shape := own.shape())
    }


def corresponded(specimens: Sequence[Specimen], masked: Sequence[Case], progress: Progress) -> dict[str, TrainingSet]:
    """Draw each template onto its specimens. Scans are numbered from the `masked` cases on."""
    landmarks = {(n, vertebra.level): vertebra.points_lps for n, c in enumerate(masked) for vertebra in c.vertebrae}
    training_sets: dict[str, TrainingSet] = {}
    for n, (first, home, last, vertex_count) in enumerate(_TEMPLATES):
        progress(n / len(_TEMPLATES), "Matching the masks' surfaces")
        own = [s for s in specimens if usual_index(first) <= usual_index(s.level) <= usual_index(last)]
        if any(template_name(s.level) == template_name(home) for s in own):
            template = make_template(own, home, vertex_count)
            examples = [
                Example(s.level, surface, landmarks.get((s.scan, s.level), {}), s)
                for s, surface in zip(own, correspond(template, own), strict=True)
            ]
            if home in _LENDERS:
                examples = _with_lent_landmarks(examples, training_sets.get(template_name(_LENDERS[home][0])))
            if examples:
                training_sets[template_name(home)] = TrainingSet(template, examples)
    return training_sets


def _with_lent_landmarks(ends: Sequence[Example], neighbours: TrainingSet | None) -> list[Example]:
    """C1 takes the landmarks of C2, and the sacrum its corners from the vertebra above. Any without one is left out."""
    if not neighbours or not (shape := neighbours.shape()) or not set(CORNERS) <= set(shape.codes):
        return []
    examples = []
    for end in ends:
        assert end.specimen is not None
        near = {example.level: example for example in neighbours.of_scan(end.specimen.scan)}
        if level := next((level for level in _LENDERS[end.level] if level in near), None):
            lent = shape.landmarks_on(level, near[level].vertices_lps)
            if end.level == SACRUM and (pose := pose_of(lent)):
                placed = [end.landmarks_lps[code] for code in ("PS", "AS") if code in end.landmarks_lps]
                ps, as_ = placed if len(placed) == 2 else facing_corners(end.specimen.points_lps, lent)
                lent = sacral_corners(ps, as_, pose.axes[:, 0])
            examples.append(replace(end, landmarks_lps=lent))
    return examples
