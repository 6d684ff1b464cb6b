"""Training the appearance model: shape from every mask, texture from every scan, and the edge network."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from vertebra_mrf.anatomy.levels import region_of, usual_index
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.geometry.pyramid import Pyramid
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress, part, silent
from vertebra_mrf.segmentation.appearance import AppearanceModel, Region
from vertebra_mrf.segmentation.correspondence import Template, correspond, make_template
from vertebra_mrf.segmentation.edge_examples import edge_examples
from vertebra_mrf.segmentation.edges import train_edges
from vertebra_mrf.segmentation.fitting import fit_vertebra, pyramid_round, seed_shapes
from vertebra_mrf.segmentation.masks import checked_labels, checked_mask
from vertebra_mrf.segmentation.review import fit_doubts
from vertebra_mrf.segmentation.shape_training import train_shape
from vertebra_mrf.segmentation.specimens import Specimen, specimens_of
from vertebra_mrf.segmentation.texture import STEPS_MM, search, texture_of, texture_pyramid, train_texture

# First level, template's level, last level, vertices. Regions overlap, so that a level misnamed by one still fits.
_REGIONS = {
    "cervical": ("C2", "C5", "T1", 1500),
    "thoracic": ("C7", "T8", "L1", 2200),
    "lumbar": ("T12", "L2", "L5", 2600),
}
_WHOLE_CUT_SHARE = 0.03
_EDGE_EXAMPLES = 450_000
_UNMASKED_VERTEBRAE = 92
_FEWEST_POINTS = 6  # to hold the fit of a vertebra that has no mask


@dataclass(frozen=True, eq=False)
class _Example:
    level: str
    vertices_lps: np.ndarray
    landmarks_lps: Mapping[str, np.ndarray]
    specimen: Specimen | None = None


@dataclass
class _TrainingSet:
    """A region's examples so far. `textures` has a list for each resolution."""

    template: Template
    examples: list[_Example]
    textures: list[list[tuple[np.ndarray, np.ndarray]]] = field(default_factory=lambda: [[] for _ in STEPS_MM])

    def of_scan(self, scan: int) -> list[_Example]:
        return [example for example in self.examples if example.specimen and example.specimen.scan == scan]

    def add_texture(self, pyramid: Pyramid, vertices_lps: np.ndarray) -> None:
        normals, mirror = self.template.topology.normals(vertices_lps), self.template.mirror
        for resolution, textures in enumerate(self.textures):
            textures.append(texture_of(pyramid, resolution, vertices_lps, normals))
            textures.append(texture_of(pyramid, resolution, vertices_lps[mirror], normals[mirror]))

    def region(self) -> Region | None:
        shape = train_shape(
            self.template,
            np.array([example.vertices_lps for example in self.examples]),
            [example.level for example in self.examples],
            [example.landmarks_lps for example in self.examples],
            np.array([bool(e.specimen and e.specimen.cut_share < _WHOLE_CUT_SHARE) for e in self.examples]),
        )
        return Region(shape, tuple(map(train_texture, self.textures))) if shape else None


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
    training_sets = _corresponded(specimens, masked, part(progress, 0.1, 0.3))

    for n, case in enumerate(masked):
        progress(0.3 + 0.05 * n / len(masked), "Learning texture")
        own = [
            (training_set, example.vertices_lps)
            for training_set in training_sets.values()
            for example in training_set.of_scan(n)
        ]
        if own:
            pyramid = texture_pyramid(case.read_volume(), np.concatenate([vertices for _, vertices in own]))
            for training_set, vertices in own:
                training_set.add_texture(pyramid, vertices)

    regions = _regions(training_sets)
    examples = list(_edge_examples(masked, training_sets, regions, rng, part(progress, 0.35, 0.55)))
    if not examples:
        return None
    features, targets = zip(*examples, strict=True)
    edges = train_edges(features, targets, rng, part(progress, 0.55, 0.7, "Learning the bone's edge"))
    unmasked = [case for case in named if case.mask_path is None]
    _add_fitted(unmasked, training_sets, AppearanceModel(regions, edges), rng, part(progress, 0.7, 1))
    return AppearanceModel(_regions(training_sets), edges)


def _label_maps(masked: Sequence[Case], extra_shapes: Sequence[PathLike]) -> Iterator[Volume]:
    yield from filter(None, (checked_mask(case, case.read_volume()) for case in masked))
    yield from (checked_labels(read_volume(path), str(path)) for path in extra_shapes)


def _corresponded(specimens: Sequence[Specimen], masked: Sequence[Case], progress: Progress) -> dict[str, _TrainingSet]:
    landmarks = {(n, vertebra.level): vertebra.points_lps for n, c in enumerate(masked) for vertebra in c.vertebrae}
    training_sets = {}
    for n, (name, (first, home, last, vertex_count)) in enumerate(_REGIONS.items()):
        progress(n / len(_REGIONS), "Matching the masks' surfaces")
        own = [s for s in specimens if usual_index(first) <= usual_index(s.level) <= usual_index(last)]
        if any(region_of(s.level) == name for s in own) and any(s.scan < len(masked) for s in own):
            template = make_template(own, home, vertex_count)
            examples = [
                _Example(s.level, surface, landmarks.get((s.scan, s.level), {}), s)
                for s, surface in zip(own, correspond(template, own), strict=True)
            ]
            training_sets[name] = _TrainingSet(template, examples)
    return training_sets


def _regions(training_sets: Mapping[str, _TrainingSet]) -> dict[str, Region]:
    return {name: region for name, training_set in training_sets.items() if (region := training_set.region())}


def _edge_examples(
    masked: Sequence[Case],
    training_sets: Mapping[str, _TrainingSet],
    regions: Mapping[str, Region],
    rng: np.random.Generator,
    progress: Progress,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    count = _EDGE_EXAMPLES // sum(len(case.vertebrae) for case in masked)
    for n, case in enumerate(masked):
        progress(n / len(masked), "Collecting examples of the bone's edge")
        known = {e.level: e for name in regions for e in training_sets[name].of_scan(n) if region_of(e.level) == name}
        seeds = [(v, seed) for v, seed in seed_shapes(regions, case.vertebrae) if v.level in known]
        if not seeds:
            continue
        pyramid = pyramid_round(case.read_volume(), [seed for _, seed in seeds])
        for vertebra, seed in seeds:
            example = known[vertebra.level]
            assert example.specimen is not None
            fitted = search(pyramid, regions[region_of(vertebra.level)].textures, seed, vertebra.points_lps)[0]
            yield from edge_examples(pyramid.base, example.specimen.mask, example.vertices_lps, fitted, count, rng)


def _add_fitted(
    unmasked: Sequence[Case],
    training_sets: Mapping[str, _TrainingSet],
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
                training_set = training_sets[region_of(vertebra.level)]
                training_set.add_texture(pyramid, fit.vertices_lps)
                training_set.examples.append(_Example(vertebra.level, fit.vertices_lps, vertebra.points_lps))
