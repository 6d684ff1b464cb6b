"""Images in which the true surfaces are known: the masked scans, copies of them with fractures, and drawn sacra."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.geometry.pyramid import Pyramid
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.simulation.deformation import Deformation, deformed
from vertebra_mrf.learning.simulation.fractures import FRACTURES, plan_fractures
from vertebra_mrf.learning.simulation.grids import labels_on
from vertebra_mrf.learning.simulation.patient import Patient, PointMap
from vertebra_mrf.segmentation.drawing import drawn_ct
from vertebra_mrf.segmentation.specimens import smooth_mask
from vertebra_mrf.segmentation.texture import texture_pyramid
from vertebra_mrf.segmentation.training_sets import Example

_BROKEN_AT_ONCE, _FRACTURE_WEIGHT = 2, 0.2
_FEWEST_TO_BREAK = 3
_DRAWINGS, _DRAWN_MARGIN_MM = 3, 30.0


@dataclass(frozen=True, eq=False)
class Lesson:
    """`weight` is how much each of its examples teaches about the bone's edge, against one of a real scan."""

    pyramid: Pyramid
    labels: Volume
    examples: Sequence[Example]
    weight: float = 1.0


def lesson_of(volume: Volume, labels: Volume, examples: Sequence[Example], weight: float = 1.0) -> Lesson:
    pyramid = texture_pyramid(volume, np.concatenate([example.vertices_lps for example in examples]))
    return Lesson(pyramid, labels_on(pyramid.base, labels) or labels, examples, weight)


def drawn_lessons(labels: Volume, example: Example, rng: np.random.Generator) -> Iterator[Lesson]:
    """One bone of a label map that has no CT."""
    for _ in range(_DRAWINGS):
        yield lesson_of(drawn_ct(labels.crop(example.vertices_lps, _DRAWN_MARGIN_MM), rng), labels, [example], 0.7)


def fractured_lessons(real: Lesson, vertebrae: Sequence[Vertebra], rng: np.random.Generator) -> Iterator[Lesson]:
    """A copy of a masked scan for each kind of fracture. Too few real ones have a mask to teach a sunken endplate."""
    known = {example.level: example for example in real.examples}
    whole = tuple(vertebra for vertebra in vertebrae if vertebra.level in known)
    if len(whole) < _FEWEST_TO_BREAK:
        return
    patient = Patient(real.pyramid.base, whole, real.labels).prepared()
    for kind in FRACTURES:
        if plan := plan_fractures(kind, patient, rng, count=_BROKEN_AT_ONCE):
            yield _broken(patient, plan, [known[level] for level in plan.levels])


def _broken(patient: Patient, plan: Deformation, examples: Sequence[Example]) -> Lesson:
    moved: list[Example] = []

    def carry(result: Patient, move: PointMap) -> Patient:
        for example in examples:
            assert example.specimen is not None
            assert result.mask is not None
            vertices = move(example.vertices_lps)
            specimen = replace(example.specimen, mask=smooth_mask(result.mask, example.level, vertices))
            moved.append(Example(example.level, vertices, {}, specimen))
        return result

    broken = deformed(patient, [replace(plan, finish=carry)])
    assert broken.mask is not None
    return lesson_of(broken.volume, broken.mask, moved, _FRACTURE_WEIGHT)
