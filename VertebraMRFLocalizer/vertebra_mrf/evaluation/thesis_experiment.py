"""The thesis's experiment (section 5.3) on crops of single lumbar vertebrae, split by patient."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.codes import STANDARD_CODES, THESIS_CODES
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.errors import InputError
from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.evaluation.pairing import Outcome, outcomes_of
from vertebra_mrf.evaluation.run import fold_models
from vertebra_mrf.evaluation.thesis_methods import DEFAULT, GROUPS, METHODS, SHAPE_INDEX, Method
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.geometry.volume import Volume, box_corners
from vertebra_mrf.matching.building import build_sparse_model
from vertebra_mrf.matching.examples import MatchExample
from vertebra_mrf.matching.matcher import Matcher
from vertebra_mrf.matching.sparse_model import SparseModel, Target
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.recipe import Recipe, cases_at
from vertebra_mrf.methods.structure import structure_of
from vertebra_mrf.methods.thesis.crops import CROP_LPS, clicked_centre, crop_at, crop_example, is_complete
from vertebra_mrf.methods.thesis.settings import THESIS_SETTINGS
from vertebra_mrf.methods.thesis.training import train_thesis_detectors
from vertebra_mrf.mrf.solvers import solve
from vertebra_mrf.progress import Progress, part

_LUMBAR = tuple(level for levels in GROUPS.values() for level in levels)


@dataclass(frozen=True)
class Trial:
    """One method on one crop. Times are of the processor; `seconds` runs from the crop's voxels to its points."""

    method: Method
    outcome: Outcome
    seconds: float
    decided: bool = True
    solver_seconds: float | None = None
    quality: float | None = None


@dataclass(frozen=True, eq=False)
class _Crop:
    """`case` holds just the one vertebra, and `seconds` is what resampling it took."""

    case: Case
    example: MatchExample
    seconds: float


def thesis_trials(cases: Sequence[Case], folds: int, seed: int, progress: Progress) -> list[Trial]:
    """Run every method on every vertebra. The methods of a fold share its detectors, and a crop's candidates."""
    splits, crops = split_by_patient(cases, folds), []
    for case, click_lps, volume, others in _clicks(cases, seed, part(progress, 0, 0.1)):
        start = time.process_time()
        example = crop_example(crop_at(volume, click_lps), case.vertebrae[0], others, STANDARD_CODES)
        crops.append(_Crop(case, example, time.process_time() - start))
    patients = {crop.case.patient for crop in crops}
    if any(patients <= {case.patient for case in tests} for _, tests in splits):
        raise InputError(
            "The data set has too few examples: this needs lumbar vertebrae with all of "
            f"{', '.join(THESIS_CODES)} in patients of at least two folds; label more, or use more folds."
        )
    trials: list[Trial] = []
    for n, (_, tests) in enumerate(splits):
        step = part(progress, 0.1 + 0.9 * n / folds, 0.1 + 0.9 * (n + 1) / folds, f"Fold {n + 1} of {folds}: ")
        unseen = {case.patient for case in tests}
        if tested := [crop for crop in crops if crop.case.patient in unseen]:
            training = [crop.example for crop in crops if crop.case.patient not in unseen]
            trials += _fold(training, tested, np.random.default_rng(seed), step)
    return trials


def default_trials(cases: Sequence[Case], folds: int, recipe: Recipe, progress: Progress) -> list[Trial]:
    """Run the default preset on the same crops, having trained it on whole scans of the same folds."""
    trials = []
    unmasked = [replace(case, mask_path=None) for case in cases]  # so that no time goes into learning to segment
    for model, tests, step in fold_models(unmasked, folds, recipe, progress):
        for case, click_lps, volume, _ in _clicks(tests, recipe.seed, step):
            crop, start = volume.crop(box_corners(*(click_lps + CROP_LPS)), 0), time.process_time()
            found = model.localize(crop, Request(click_lps, case.vertebrae[0].level)).vertebrae
            trials.append(Trial(DEFAULT, outcomes_of(case, found, crop, by_name=True)[0], time.process_time() - start))
    return trials


def _clicks(
    cases: Sequence[Case], seed: int, progress: Progress
) -> Iterator[tuple[Case, np.ndarray, Volume, tuple[Vertebra, ...]]]:
    """For each whole lumbar vertebra: a case of it alone, a click on it, its scan, and the scan's lumbar vertebrae."""
    lumbar = [case for case in cases_at(cases, _LUMBAR) if any(map(is_complete, case.vertebrae))]
    for n, case in enumerate(lumbar):
        progress(n / len(lumbar), f"Cropping scan {n + 1} of {len(lumbar)}")
        require_ct(volume := case.read_volume())
        rng = np.random.default_rng([seed, *case.name.encode()])  # the same clicks in whatever company
        for vertebra in filter(is_complete, case.vertebrae):
            alone = replace(case, vertebrae=(vertebra,), rough_centres_lps={})
            yield alone, clicked_centre(vertebra, rng), volume, case.vertebrae


def _fold(
    training: list[MatchExample], tested: list[_Crop], rng: np.random.Generator, progress: Progress
) -> Iterator[Trial]:
    detectors = train_thesis_detectors(training, THESIS_SETTINGS, rng, part(progress, 0, 0.5))
    models = _models(training)
    matcher = Matcher(detectors, models[SHAPE_INDEX])
    for n, crop in enumerate(tested):
        progress(0.5 + 0.5 * n / len(tested), f"Matching vertebra {n + 1} of {len(tested)}")
        start = time.process_time()
        everything = matcher.target(crop.example.volume)
        seconds = crop.seconds + time.process_time() - start
        for method, model in models.items():
            target = replace(everything, candidates={code: everything.candidates[code] for code in model.objects})
            yield _trial(method, model, target, crop.case, seconds)


def _models(training: list[MatchExample]) -> dict[Method, SparseModel]:
    """Methods that differ only in how they match share what is built."""
    six = [replace(e, points_lps={code: e.points_lps[code] for code in THESIS_CODES}) for e in training]
    has_spinous = any("SP" in example.points_lps for example in training)
    built: dict[tuple[str, bool, bool], SparseModel] = {}
    models = {}
    for method in (method for method in METHODS if has_spinous or not method.spinous):
        key = (method.settings.descriptor, method.settings.edge_descriptor, method.spinous)
        if key not in built:
            built[key] = build_sparse_model(training if method.spinous else six, method.settings)
        models[method] = replace(built[key], settings=method.settings)
    return models


def _trial(method: Method, model: SparseModel, target: Target, case: Case, seconds_so_far: float) -> Trial:
    start = time.process_time()
    problem = model.problem(target)
    posed = time.process_time()
    solution = solve(problem, method.settings.solver, tolerance=method.settings.tolerance)
    solved = time.process_time()
    level = case.vertebrae[0].level
    found = structure_of(model.match_of(target, solution), THESIS_CODES, {level: 1}, Request(level=level))
    outcome = outcomes_of(case, [found], target.volume, by_name=True)[0]
    return Trial(method, outcome, seconds_so_far + solved - start, solution.decided, solved - posed, solution.quality)
