"""Measuring a model on a data set, or a way of training by cross-validation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.evaluation.overlap import Overlap, overlaps
from vertebra_mrf.evaluation.pairing import Outcome, outcomes_of, reference_centre
from vertebra_mrf.evaluation.shape_owners import shape_owners
from vertebra_mrf.evaluation.summary import Evaluation
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.model import Model, train_model
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.recipe import Recipe, cases_at
from vertebra_mrf.progress import Progress, part, silent


def evaluate_models(
    runs: Iterable[tuple[Model, Sequence[Case], Progress]], method: str, levels: tuple[str, ...] | None
) -> tuple[Evaluation, dict[str, Localization]]:
    """Test each model on its cases. `method` says how the two are related. Each case's result comes back by name."""
    outcomes: list[Outcome] = []
    fits: list[Overlap] = []
    results, sentences = {}, [method]
    for model, tests, step in runs:
        test = _test_whole_scan if model.method.searches_whole_spine else _test_each_vertebra
        for n, case in enumerate(tests):
            step(n / len(tests), f"Localising scan {n + 1} of {len(tests)}")
            results[case.name], found = test(model, case, levels or model.localizer.only_levels)
            outcomes += found
            fits += overlaps(case, results[case.name], model.appearance)
        if test is _test_each_vertebra and any(outcome.level for outcome in outcomes):
            sentences.append("This preset finds one vertebra at a time, and was told each one's centre and level.")
        sentences += model.localizer.caveats
    return Evaluation(" ".join(dict.fromkeys(sentences)), tuple(outcomes), tuple(fits)), results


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


def _test_whole_scan(model: Model, case: Case, levels: tuple[str, ...] | None) -> tuple[Localization, list[Outcome]]:
    result = model.localize(volume := case.read_volume(), Request())
    return result, [o for o in outcomes_of(case, result.vertebrae, volume) if not levels or o.level in levels]


def _test_each_vertebra(model: Model, case: Case, levels: tuple[str, ...] | None) -> tuple[Localization, list[Outcome]]:
    volume = case.read_volume()
    # A vertebra with no labelled point has nothing to be compared with.
    references = tuple(v for chosen in cases_at([case], levels) for v in chosen.vertebrae if v.points_lps)
    result = Localization(tuple(found for v in references for found in _found_for(model, case, v, volume)))
    centres = {v.level: case.rough_centres_lps[v.level] for v in references if v.level in case.rough_centres_lps}
    labelled = replace(case, vertebrae=references, rough_centres_lps=centres)
    return result, outcomes_of(labelled, result.vertebrae, volume, by_name=True)


def _found_for(model: Model, case: Case, reference: Vertebra, volume: Volume) -> tuple[Vertebra, ...]:
    centre_lps = reference_centre(case, reference)
    request = Request(centre_lps, reference.level) if reference.level and centre_lps is not None else Request()
    return model.localize(volume, request).vertebrae
