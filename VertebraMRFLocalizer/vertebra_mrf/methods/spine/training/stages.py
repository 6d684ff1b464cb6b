"""Training the default preset. Its stages are independent, so they run side by side and are cached apart."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.schema import Kind, Maybe
from vertebra_mrf.matching.matcher import Matcher
from vertebra_mrf.methods.cache import cache_for, files_digest
from vertebra_mrf.methods.parts import APPEARANCE, MATCHER
from vertebra_mrf.methods.recipe import Recipe
from vertebra_mrf.methods.spine.confidence import Calibration
from vertebra_mrf.methods.spine.localizer import SpineLocalizer
from vertebra_mrf.methods.spine.naming import Namer
from vertebra_mrf.methods.spine.parts import FINDER, NAMER, POINT_GROUPS
from vertebra_mrf.methods.spine.placing import Placer
from vertebra_mrf.methods.spine.point_regression import PointGroup
from vertebra_mrf.methods.spine.search import Finder
from vertebra_mrf.methods.spine.settings import GUIDED_SETTINGS
from vertebra_mrf.methods.spine.training.centres import train_centre_detector
from vertebra_mrf.methods.spine.training.extending import teaches_whole_spine, train_extension
from vertebra_mrf.methods.spine.training.labels import codes_of, mean_shapes, mirror_partners
from vertebra_mrf.methods.spine.training.matches import train_landmark_matcher
from vertebra_mrf.methods.spine.training.names import train_namer
from vertebra_mrf.methods.spine.training.points import train_point_groups
from vertebra_mrf.methods.spine.training.pose import train_pose_regressors
from vertebra_mrf.methods.spine.training.scans import TrainingScan, copy_counts, read_junctions, read_scans
from vertebra_mrf.progress import Progress, part
from vertebra_mrf.segmentation.appearance import AppearanceModel
from vertebra_mrf.segmentation.training import train_appearance
from vertebra_mrf.threads import run_together


def train_default(
    cases: Sequence[Case], recipe: Recipe, bundled: Callable[[], Any], progress: Progress
) -> tuple[SpineLocalizer, AppearanceModel | None]:
    """A model of its own if the cases can teach a whole spine, and else the `bundled` model with their points added."""
    if teaches_whole_spine(cases):
        return train_whole(cases, recipe, progress)
    base, masks = bundled(), any(case.mask_path for case in cases)
    rng, own = np.random.default_rng(recipe.seed), part(progress, 0, 0.5 if masks else 1)
    placer = replace(
        base.localizer.placer, matcher=base.localizer.placer.matcher.with_settings(**recipe.settings or {})
    )
    extension = train_extension(base.localizer, recipe.chosen(cases), rng, own)
    appearance = train_appearance(
        cases, extra_shapes=recipe.shape_paths, seed=recipe.seed, progress=part(progress, 0.5, 1)
    )
    return (
        replace(base.localizer, placer=placer, only_levels=recipe.level_names, extension=extension),
        appearance and replace(appearance, regions=base.appearance.regions | appearance.regions),
    )


def train_whole(
    cases: Sequence[Case], recipe: Recipe, progress: Progress
) -> tuple[SpineLocalizer, AppearanceModel | None]:
    """Finding and naming learn from every vertebra, as counting needs them all; the points only from the recipe's."""
    stages = _Stages(cases, recipe)
    cache, levels = cache_for(recipe.cache, cases, recipe.seed), recipe.level_names

    def job(title: str, kind: Kind, build: Callable[[Progress], Any], *inputs: object) -> Callable[[Progress], Any]:
        return lambda report: cache.fetch(build.__name__, kind, lambda: build(lambda s, _: report(s, title)), *inputs)

    masks = [case.mask_path for case in cases if case.mask_path]
    shapes = files_digest([*masks, *recipe.shape_paths])
    # Segmentation comes first, to use a second core while the others wait for the simulator.
    appearance, finder, points, namer, matcher = run_together(
        [
            (5 * bool(masks), job("Learning to segment", Maybe(APPEARANCE), stages.appearance, shapes)),
            (11, job("Learning to find vertebrae", FINDER, stages.finder)),
            (5, job("Learning points", POINT_GROUPS, stages.points, levels)),
            (2, job("Learning names", NAMER, stages.namer)),
            (1, job("Building the MRF", MATCHER, stages.matcher, levels, stages.settings)),
        ],
        progress,
    )
    placer = Placer(stages.codes, matcher, points)
    return SpineLocalizer(finder, namer, placer, Calibration(), levels), appearance


class _Stages:
    """Each stage has random numbers of its own, so its result depends on neither the order nor the cache."""

    def __init__(self, cases: Sequence[Case], recipe: Recipe) -> None:
        self.cases = [case for case in cases if any(v.level and len(v.points_lps) >= 2 for v in case.vertebrae)]
        self.recipe, self.settings = recipe, GUIDED_SETTINGS.updated(recipe.settings)
        self.codes = codes_of(self.cases)
        self.shapes_mm = mean_shapes(self.cases, self.codes)
        self.partners = mirror_partners(self.shapes_mm)
        self._read: list[TrainingScan] = []
        self._reading = threading.Lock()

    def finder(self, progress: Progress) -> Finder:
        scans = self._scans(progress)
        detector = train_centre_detector(scans, self._rng(0), part(progress, 0, 0.2))
        return Finder(
            detector, *train_pose_regressors(scans, self.partners, detector, self._rng(1), part(progress, 0.2, 1))
        )

    def namer(self, progress: Progress) -> Namer:
        rng = self._rng(2)
        junctions = [scan for case in self.cases for scan in read_junctions(case, self.codes, self.shapes_mm, rng)]
        return train_namer(self._scans(progress), junctions, rng, progress)

    def matcher(self, progress: Progress) -> Matcher:
        return train_landmark_matcher(self._chosen(progress), self.codes, self.settings, self._rng(3), progress)

    def points(self, progress: Progress) -> tuple[PointGroup, ...]:
        return train_point_groups(self._chosen(progress), self.partners, self._rng(4), progress)

    def appearance(self, progress: Progress) -> AppearanceModel | None:
        shapes, seed = self.recipe.shape_paths, self.recipe.seed
        return train_appearance(self.cases, extra_shapes=shapes, seed=seed, progress=progress)

    def _scans(self, progress: Progress) -> list[TrainingScan]:
        with self._reading:
            for case, copies in zip(self.cases, copy_counts(self.cases), strict=True) if not self._read else ():
                progress(0, "")
                self._read += read_scans(case, self.codes, self.shapes_mm, copies, self.recipe.seed)
        return self._read

    def _chosen(self, progress: Progress) -> list[TrainingScan]:
        levels = self.recipe.level_names
        kept = [replace(scan, labels=scan.labels.only(levels)) if levels else scan for scan in self._scans(progress)]
        return [scan for scan in kept if scan.labels.levels]

    def _rng(self, stage: int) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, stage])
