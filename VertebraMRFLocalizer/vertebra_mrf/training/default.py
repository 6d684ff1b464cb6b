"""Training the default preset, stage by stage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from vertebra_mrf.files.dataset import Case
from vertebra_mrf.matching.matcher import Matcher
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.progress import Progress, part
from vertebra_mrf.refinement.point_regression import PointGroup
from vertebra_mrf.spine.confidence import Calibration
from vertebra_mrf.spine.localizer import SpineLocalizer
from vertebra_mrf.spine.naming import Namer
from vertebra_mrf.spine.placing import Placer
from vertebra_mrf.spine.search import Finder
from vertebra_mrf.training.cache import StageCache
from vertebra_mrf.training.centres import train_centre_detector
from vertebra_mrf.training.labels import codes_of, mean_shapes, mirror_partners
from vertebra_mrf.training.matches import train_landmark_matcher
from vertebra_mrf.training.names import train_namer
from vertebra_mrf.training.points import train_point_groups
from vertebra_mrf.training.pose import train_pose_regressors
from vertebra_mrf.training.scans import Scan, read_scan


@dataclass(frozen=True)
class _Groups:
    groups: tuple[PointGroup, ...]


def train_default(
    cases: Sequence[Case],
    levels: tuple[str, ...] | None,
    settings: MatchSettings,
    seed: int,
    stages: StageCache,
    progress: Progress,
) -> SpineLocalizer:
    """Finding and naming learn from every vertebra, as counting needs them all; the points only from `levels`."""
    cases = [case for case in cases if any(v.level and len(v.points_lps) >= 2 for v in case.vertebrae)]
    codes = codes_of(cases)
    shapes_mm = mean_shapes(cases, codes)
    partners = mirror_partners(shapes_mm)

    @cache
    def scans() -> list[Scan]:
        return [read_scan(case, codes, shapes_mm) for case in cases]

    def chosen() -> list[Scan]:
        kept = [replace(scan, labels=scan.labels.only(levels)) if levels else scan for scan in scans()]
        return [scan for scan in kept if scan.labels.levels]

    def rng(stage: int) -> np.random.Generator:
        return np.random.default_rng([seed, stage])  # a stage's result does not depend on which others were cached

    def finder() -> Finder:
        detector = train_centre_detector(scans(), rng(0), _step(progress, 0.03, 0.12, "Learning to find bodies"))
        step = _step(progress, 0.12, 0.5, "Learning poses")
        return Finder(detector, *train_pose_regressors(scans(), partners, detector, rng(1), step))

    def namer() -> Namer:
        patients = len({case.patient for case in cases})
        return train_namer(scans(), patients, rng(2), _step(progress, 0.5, 0.6, "Learning names"))

    def matcher() -> Matcher:
        return train_landmark_matcher(chosen(), codes, settings, rng(3), _step(progress, 0.6, 0.67, "Building the MRF"))

    def groups() -> _Groups:
        return _Groups(train_point_groups(chosen(), partners, rng(4), _step(progress, 0.67, 1, "Learning points")))

    progress(0, "Reading scans")
    return SpineLocalizer(
        stages.fetch("finder", Finder, finder),
        stages.fetch("namer", Namer, namer),
        Placer(
            codes,
            stages.fetch("matcher", Matcher, matcher, levels, settings),
            stages.fetch("points", _Groups, groups, levels).groups,
        ),
        Calibration(),
        levels,
    )


def _step(progress: Progress, start: float, stop: float, title: str) -> Progress:
    step = part(progress, start, stop)
    return lambda share, _: step(share, title)
