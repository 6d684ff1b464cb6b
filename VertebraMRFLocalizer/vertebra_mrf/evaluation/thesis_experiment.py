"""The thesis's experiment (section 5.3) on crops of single lumbar vertebrae."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vertebra_mrf.anatomy.codes import STANDARD_CODES, THESIS_CODES
from vertebra_mrf.errors import InputError
from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.evaluation.pairing import Outcome, outcomes_of
from vertebra_mrf.evaluation.run import fold_models
from vertebra_mrf.evaluation.thesis_methods import DEFAULT, GROUPS, LEFT_OUT, METHODS, Method
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.geometry.volume import Volume, box_corners
from vertebra_mrf.matching.building import build_sparse_model
from vertebra_mrf.matching.examples import MatchExample
from vertebra_mrf.matching.sparse_model import SparseModel, Target
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.recipe import Recipe, cases_at
from vertebra_mrf.methods.structure import structure_of
from vertebra_mrf.methods.thesis.crops import CROP_LPS, clicked_centre, crop_at, crop_example, is_complete
from vertebra_mrf.methods.thesis.training import train_thesis_detectors
from vertebra_mrf.mrf.solvers import solve
from vertebra_mrf.progress import Progress, part

_LUMBAR = tuple(level for levels in GROUPS.values() for level in levels)
_THESIS_PATIENTS, _THESIS_VERTEBRAE_EACH = 3, 4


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
    click_lps: np.ndarray
    example: MatchExample
    seconds: float


def thesis_trials(cases: Sequence[Case], folds: int, seed: int, progress: Progress) -> list[Trial]:
    """Run every method on every vertebra. The methods of a fold share its detectors."""
    splits, crops = split_by_patient(cases, folds), []
    for case, click_lps, volume in _clicks(cases, seed, part(progress, 0, 0.1)):
        start = time.process_time()
        example = crop_example(crop_at(volume, click_lps), case.vertebrae[0], STANDARD_CODES)
        crops.append(_Crop(case, click_lps, example, time.process_time() - start))
    patients = {crop.case.patient for crop in crops}
    if any(patients <= {case.patient for case in tests} for _, tests in splits):
        raise InputError(
            "The data set has too few examples: this needs lumbar vertebrae with all of "
            f"{', '.join(THESIS_CODES)} in patients of at least two folds; label more, or use more folds."
        )
    runs = []
    for n, (_, tests) in enumerate(splits):
        unseen = {case.patient for case in tests}
        if tested := [crop for crop in crops if crop.case.patient in unseen]:
            training = [crop.example for crop in crops if crop.case.patient not in unseen]
            runs.append((f"Fold {n + 1} of {folds}: ", training, tested, METHODS))
    few = _like_the_thesis(crops)
    for n, left_out in enumerate(few):
        training = [_six(crop.example) for crop in few if crop is not left_out]
        runs.append((f"Leaving out vertebra {n + 1} of {len(few)}: ", training, [left_out], LEFT_OUT))
    trials: list[Trial] = []
    for n, (title, training, tested, methods) in enumerate(runs):
        step = part(progress, 0.1 + 0.9 * n / len(runs), 0.1 + 0.9 * (n + 1) / len(runs), title)
        trials += _fold(training, tested, methods, np.random.default_rng(seed), step)
    return trials


def default_trials(cases: Sequence[Case], folds: int, recipe: Recipe, progress: Progress) -> list[Trial]:
    """Run the default preset on the same crops, having trained it on whole scans of the same folds."""
    trials = []
    unmasked = [replace(case, mask_path=None) for case in cases]  # so that no time goes into learning to segment
    for model, tests, step in fold_models(unmasked, folds, recipe, progress):
        for case, click_lps, volume in _clicks(tests, recipe.seed, step):
            crop, start = volume.crop(box_corners(*(click_lps + CROP_LPS)), 0), time.process_time()
            found = model.localize(crop, Request(click_lps, case.vertebrae[0].level)).vertebrae
            trials.append(Trial(DEFAULT, outcomes_of(case, found, crop, by_name=True)[0], time.process_time() - start))
    return trials


def _clicks(cases: Sequence[Case], seed: int, progress: Progress) -> Iterator[tuple[Case, np.ndarray, Volume]]:
    """For each whole lumbar vertebra: a case of it alone, a click on it, and its scan."""
    lumbar = [case for case in cases_at(cases, _LUMBAR) if any(map(is_complete, case.vertebrae))]
    for n, case in enumerate(lumbar):
        progress(n / len(lumbar), f"Cropping scan {n + 1} of {len(lumbar)}")
        require_ct(volume := case.read_volume())
        rng = np.random.default_rng([seed, *case.name.encode()])  # the same clicks in whatever company
        for vertebra in filter(is_complete, case.vertebrae):
            alone = replace(case, vertebrae=(vertebra,), rough_centres_lps={})
            yield alone, clicked_centre(vertebra, rng), volume


def _like_the_thesis(crops: list[_Crop]) -> list[_Crop]:
    """The lowest four vertebrae of the three patients who have most. Nothing if fewer patients have any."""
    patients = Counter(crop.case.patient for crop in crops).most_common(_THESIS_PATIENTS)
    ordered = sorted(crops, key=lambda crop: crop.case.vertebrae[0].level)
    own = [[crop for crop in ordered if crop.case.patient == patient] for patient, _ in patients]
    return [crop for each in own for crop in each[-_THESIS_VERTEBRAE_EACH:]] if len(own) == _THESIS_PATIENTS else []


def _fold(
    training: list[MatchExample],
    tested: list[_Crop],
    methods: Sequence[Method],
    rng: np.random.Generator,
    progress: Progress,
) -> Iterator[Trial]:
    detectors = train_thesis_detectors(training, rng, part(progress, 0, 0.5))
    models = _models(training, methods)
    for n, crop in enumerate(tested):
        progress(0.5 + 0.5 * n / len(tested), f"Matching vertebra {n + 1} of {len(tested)}")
        volume, detected = crop.example.volume, {}
        for method, model in models.items():
            settings, near_lps = method.settings, crop.click_lps if method.clicked else None
            key = (settings.candidates, settings.min_posterior, settings.shared_detectors, method.clicked)
            if key not in detected:
                start = time.process_time()
                detected[key] = detectors.candidates(volume, settings, near_lps), time.process_time() - start
            candidates, seconds = detected[key]
            target = Target(volume, {code: candidates[code] for code in model.objects})
            yield _trial(method, model, target, crop.case, crop.seconds + seconds)


def _six(example: MatchExample) -> MatchExample:
    return replace(example, points_lps={code: example.points_lps[code] for code in THESIS_CODES})


def _models(training: list[MatchExample], methods: Sequence[Method]) -> dict[Method, SparseModel]:
    """Methods that differ only in how they match share what is built."""
    has_spinous = any("SP" in example.points_lps for example in training)
    built, models = {}, {}
    for method in (method for method in methods if has_spinous or not method.spinous):
        settings, reading = method.settings, method.reading
        sigmas_mm = reading.descriptor_sigma_mm, reading.gradient_sigma_mm
        key = (settings.descriptor, settings.edge_descriptor, method.spinous, sigmas_mm)
        if key not in built:
            built[key] = build_sparse_model(
                training if method.spinous else list(map(_six, training)), settings, reading
            )
        models[method] = replace(built[key], settings=settings, reading=reading)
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
