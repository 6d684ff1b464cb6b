"""Measuring errors against a data set."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vertebra_mrf.api.training import cases_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.evaluation.run import evaluate_models, fold_models
from vertebra_mrf.evaluation.summary import Evaluation
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.markups import encode_landmarks
from vertebra_mrf.files.ownership import check_outputs, write_outputs
from vertebra_mrf.methods.model import Model, load_model
from vertebra_mrf.methods.recipe import Preset, Recipe
from vertebra_mrf.progress import Progress, silent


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
    """Measure a model's errors on labelled scans, or cross-validate a way of training.

    Parameters
    ----------
    dataset : path or sequence of Case
        A folder of scans, each with its landmark file, or some of the cases that `read_dataset` gives.
    model : Model or path, optional
        The bundled one by default.
    folds : int, optional
        Test no given model, but train this many, each without the patients that it is tested on.
    preset, seed, settings, shapes, cache : optional
        How the folds' models are trained, as in `train`.
    levels : str, optional
        The only levels that are scored, and that the folds' models learn, such as ``"L1-L5"``.
    landmarks_to : path, optional
        A folder for each scan's result.
    progress : callable, optional
        Called with the share done (0 to 1) and a message. It cancels the work by raising.

    Returns
    -------
    Evaluation
        The errors by level and region, and each vertebra's outcome.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> vertebra_mrf.write_volume("dataset/a.nrrd", ct)
    >>> vertebra_mrf.localize(ct).save("dataset/a.mrk.json")
    >>> overall = vertebra_mrf.evaluate("dataset", levels="L1-L5").rows()[-1]
    >>> overall["group"], overall["vertebrae"], overall["missed"]
    ('all', 5, 0)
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
    evaluation, results = evaluate_models(runs, method, recipe.level_names)
    if landmarks_to is not None:
        write_outputs(
            {Path(landmarks_to, f"{name}.mrk.json"): encode_landmarks(r.as_untouched()) for name, r in results.items()}
        )
    return evaluation
