"""Measuring a model on a data set, or a way of training by cross-validation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vertebra_mrf.anatomy.frames import flip_ras_lps
from vertebra_mrf.errors import InputError
from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.evaluation.overlap import Overlap, overlaps
from vertebra_mrf.evaluation.pairing import Outcome, outcomes_of, reference_centre
from vertebra_mrf.evaluation.shape_owners import shape_owners
from vertebra_mrf.evaluation.summary import Evaluation
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.markups import encode_landmarks
from vertebra_mrf.files.ownership import check_outputs, write_outputs
from vertebra_mrf.landmarks import Localization, Vertebra
from vertebra_mrf.localizing import localize
from vertebra_mrf.model import Model, Preset, load_model
from vertebra_mrf.progress import Progress, part, silent
from vertebra_mrf.spine.localizer import SpineLocalizer
from vertebra_mrf.training.presets import cases_at, cases_of, train_model
from vertebra_mrf.training.recipe import Recipe
from vertebra_mrf.volume.grid import Volume


def evaluate(
    dataset: PathLike | Sequence[Case],
    model: Model | PathLike | None = None,
    *,
    folds: int | None = None,
    preset: Preset = "default",
    levels: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    shapes: PathLike | None = None,
    cache: PathLike | None = None,
    landmarks_to: PathLike | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Errors of `model` (the bundled one if None), or with `folds` of models trained anew, split by patient.

    `landmarks_to` is a folder for each scan's result. The other options are those of `train`.
    """
    if folds is not None and model is not None:
        raise InputError("Cross-validation trains its own models; give a model or folds, not both.")
    if folds is None and (preset != "default" or settings or shapes):
        raise InputError("A preset, settings and shapes say how to train, so they need folds (--folds 5).")
    recipe = Recipe(preset, levels, seed, settings, shapes, cache)
    cases = cases_of(dataset, recipe)
    if landmarks_to is not None:
        if Path(landmarks_to).resolve() in {case.landmarks_path.parent.resolve() for case in cases}:
            raise InputError("The results would overwrite the data set's own landmarks; choose another folder.")
        check_outputs(Path(landmarks_to, f"{case.name}.mrk.json") for case in cases)
    if folds is None:
        runs = iter([(load_model(model), cases, progress)])
        method = f"One model on {len(cases)} scans. Any that it was trained on make it look better than it is."
    else:
        runs = fold_models(cases, folds, recipe, progress)
        method = f"{folds}-fold cross-validation on {len(cases)} scans, split by patient."

    outcomes: list[Outcome] = []
    fits: list[Overlap] = []
    results = {}
    for trained, tests, step in runs:
        for n, case in enumerate(tests):
            step(n / len(tests), f"Localising scan {n + 1} of {len(tests)}")
            results[case.name], found = _tested(trained, case, recipe.level_names)
            outcomes += found
            if trained.appearance is not None and trained.preset == "default":
                fits += overlaps(case, results[case.name], trained.appearance)
    if trained.preset != "default" and any(outcome.level for outcome in outcomes):
        method += " This preset finds one vertebra at a time, and was told each one's centre and level."
    if isinstance(trained.localizer, SpineLocalizer) and not trained.localizer.namer.networks:
        method += " There were too few examples to learn names from, so the bundled model gave the names."
    if landmarks_to is not None:
        write_outputs(
            {Path(landmarks_to, f"{name}.mrk.json"): encode_landmarks(r.as_untouched()) for name, r in results.items()}
        )
    return Evaluation(method, tuple(outcomes), tuple(fits))


def fold_models(
    cases: Sequence[Case], folds: int, recipe: Recipe, progress: Progress = silent
) -> Iterator[tuple[Model, tuple[Case, ...], Progress]]:
    """Each fold's model, the cases that it has not seen, and the reporter for testing on those."""
    splits = split_by_patient(cases, folds)
    owners = shape_owners(recipe.shapes, cases) if recipe.shapes else {}
    for n, (training, tests) in enumerate(splits):
        withheld = frozenset(path for path, patients in owners.items() if any(c.patient in patients for c in tests))
        step = part(progress, n / folds, (n + 1) / folds, f"Fold {n + 1} of {folds}: ")
        yield (
            train_model(training, replace(recipe, withheld_shapes=withheld), part(step, 0, 0.95)),
            tests,
            part(step, 0.95, 1),
        )


def _tested(model: Model, case: Case, levels: tuple[str, ...] | None) -> tuple[Localization, list[Outcome]]:
    volume = case.read_volume()
    if isinstance(model.localizer, SpineLocalizer):
        result, wanted = localize(volume, model), levels or model.localizer.levels
        return result, [o for o in outcomes_of(case, result.vertebrae, volume) if not wanted or o.level in wanted]
    # A vertebra with no labelled point has nothing to be compared with.
    references = tuple(v for chosen in cases_at([case], levels) for v in chosen.vertebrae if v.points_lps)
    result = Localization(tuple(found for v in references for found in _told(model, case, v, volume)))
    centres = {v.level: case.rough_centres_lps[v.level] for v in references if v.level in case.rough_centres_lps}
    labelled = replace(case, vertebrae=references, rough_centres_lps=centres)
    return result, outcomes_of(labelled, result.vertebrae, volume, told=True)


def _told(model: Model, case: Case, reference: Vertebra, volume: Volume) -> tuple[Vertebra, ...]:
    centre_lps = reference_centre(case, reference)
    if not reference.level or centre_lps is None:
        return localize(volume, model).vertebrae
    return localize(volume, model, near_ras=flip_ras_lps(centre_lps), level=reference.level).vertebrae
