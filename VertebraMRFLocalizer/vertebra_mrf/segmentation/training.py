"""Training the appearance model: shape from every mask, texture from every scan, and the edge network."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from vertebra_mrf.anatomy.levels import codes_at
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress, part, silent
from vertebra_mrf.segmentation.appearance import AppearanceModel, Region
from vertebra_mrf.segmentation.edge_examples import edge_examples
from vertebra_mrf.segmentation.edges import train_edges
from vertebra_mrf.segmentation.ends import ATLAS, DENS_CODES, SACRUM, template_name
from vertebra_mrf.segmentation.fitting import fit_vertebra, pyramid_round, seed_shapes
from vertebra_mrf.segmentation.lessons import Lesson, drawn_lessons, fractured_lessons, lesson_of
from vertebra_mrf.segmentation.masks import checked_labels, checked_mask
from vertebra_mrf.segmentation.review import fit_doubts
from vertebra_mrf.segmentation.specimens import Specimen, specimens_of
from vertebra_mrf.segmentation.texture import search
from vertebra_mrf.segmentation.training_sets import Example, TrainingSet, corresponded, regions_of

_EDGE_EXAMPLES, _MOST_OF_ONE_BONE = 900_000, 9000
_UNMASKED_VERTEBRAE = 92
_FEWEST_POINTS = 6  # to hold the fit of a vertebra that has no mask


def train_appearance(
    cases: Sequence[Case], *, extra_shapes: Sequence[PathLike] = (), seed: int = 0, progress: Progress = silent
) -> AppearanceModel | None:
    """Train the model. None if no case has a mask of a whole vertebra with its four corners placed.

    `extra_shapes` are label maps without a CT, which add to the shape model only. Cases without a mask are fitted by
    the model of the others, and then add to the texture model and to the landmarks' places on the mesh.
    """
    rng = np.random.default_rng(seed)
    named = [case for case in cases if any(vertebra.level for vertebra in case.vertebrae)]
    masked = [case for case in named if case.mask_path is not None]
    if not masked:
        return None
    specimens: list[Specimen] = []
    for n, labels in enumerate(_label_maps(masked, extra_shapes)):
        progress(0.1 * n / (len(masked) + len(extra_shapes)), "Reading masks")
        specimens += specimens_of(labels, n, rng)
    training_sets = corresponded(specimens, masked, part(progress, 0.1, 0.25))

    progress(0.25, "Learning texture")
    lessons = list(_lessons(masked, extra_shapes, training_sets, rng))
    regions = regions_of(training_sets)
    examples = list(_edge_examples(lessons, regions, rng, part(progress, 0.3, 0.5)))
    if not examples:
        return None
    features, targets = zip(*examples, strict=True)
    edges = train_edges(features, targets, rng, part(progress, 0.5, 0.8, "Learning the bone's edge"))
    unmasked = [case for case in named if case.mask_path is None]
    _add_fitted(unmasked, training_sets, AppearanceModel(regions, edges), rng, part(progress, 0.8, 1))
    return AppearanceModel(regions_of(training_sets), edges)


def _label_maps(masked: Sequence[Case], extra_shapes: Sequence[PathLike]) -> Iterator[Volume]:
    yield from filter(None, (checked_mask(case, case.read_volume()) for case in masked))
    yield from (checked_labels(read_volume(path), str(path)) for path in extra_shapes)


def _lessons(
    masked: Sequence[Case],
    extra_shapes: Sequence[PathLike],
    training_sets: Mapping[str, TrainingSet],
    rng: np.random.Generator,
) -> Iterator[Lesson]:
    """On the way, each template's textures are collected from the images that were not deformed."""

    def own_examples(scan: int) -> list[Example]:
        return [e for name, own in training_sets.items() for e in own.of_scan(scan) if template_name(e.level) == name]

    for n, case in enumerate(masked):
        if examples := own_examples(n):
            volume = case.read_volume()
            labels = checked_mask(case, volume)
            assert labels is not None
            real = lesson_of(volume, labels, examples)
            for training_set in training_sets.values():
                for example in training_set.of_scan(n):
                    training_set.add_texture(real.pyramid, example.vertices_lps)
            yield from (real, *fractured_lessons(real, case.vertebrae, rng))
    for n, path in enumerate(extra_shapes, len(masked)):
        for sacrum in (example for example in own_examples(n) if example.level == SACRUM):
            for drawn in drawn_lessons(checked_labels(read_volume(path), str(path)), sacrum, rng):
                training_sets[template_name(SACRUM)].add_texture(drawn.pyramid, sacrum.vertices_lps)
                yield drawn


def _edge_examples(
    lessons: Sequence[Lesson], regions: Mapping[str, Region], rng: np.random.Generator, progress: Progress
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    total = sum(lesson.weight * len(lesson.examples) for lesson in lessons)
    for n, lesson in enumerate(lessons):
        progress(n / len(lessons), "Collecting examples of the bone's edge")
        for example in lesson.examples:
            if region := regions.get(template_name(example.level)):
                level, true_lps = example.level, example.vertices_lps
                codes = DENS_CODES if level == ATLAS else codes_at(level)
                held = {code: at for code, at in region.shape.landmarks_on(level, true_lps).items() if code in codes}
                seed = region.shape.placed_on(level, true_lps).warped_to(held)
                fitted = search(lesson.pyramid, region.textures, [seed], held)[0]
                count = int(lesson.weight * min(_EDGE_EXAMPLES / total, _MOST_OF_ONE_BONE))
                yield from edge_examples(lesson, example, fitted, count, rng)


def _add_fitted(
    unmasked: Sequence[Case],
    training_sets: Mapping[str, TrainingSet],
    appearance: AppearanceModel,
    rng: np.random.Generator,
    progress: Progress,
) -> None:
    """A few vertebrae of each scan are enough, as those of one patient look alike. Doubtful fits are left out."""
    for n, case in enumerate(unmasked[:_UNMASKED_VERTEBRAE]):
        progress(n / len(unmasked), "Learning texture from the scans without masks")
        seeds = [
            (v, seed)
            for v, seed in seed_shapes(appearance.regions, case.vertebrae)
            if len(v.points_lps) >= _FEWEST_POINTS
        ]
        seeds = [seeds[at] for at in rng.permutation(len(seeds))[: max(1, _UNMASKED_VERTEBRAE // len(unmasked))]]
        if not seeds:
            continue
        pyramid = pyramid_round(case.read_volume(), [seed for _, seed in seeds])
        for vertebra, seed in seeds:
            fit = fit_vertebra(pyramid, appearance, vertebra, seed)
            if not fit_doubts(fit):
                training_set = training_sets[template_name(vertebra.level)]
                training_set.add_texture(pyramid, fit.vertices_lps)
                training_set.examples.append(Example(vertebra.level, fit.vertices_lps, vertebra.points_lps))
