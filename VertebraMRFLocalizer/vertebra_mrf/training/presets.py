"""Training a model of any preset from a data set."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.archive import is_archive
from vertebra_mrf.files.atomic import PathLike, check_writable
from vertebra_mrf.files.dataset import Case, read_dataset
from vertebra_mrf.files.ownership import holds_other_work
from vertebra_mrf.model import Localizer, Model, Preset, Training
from vertebra_mrf.presets.gvf import train_gvf
from vertebra_mrf.presets.thesis import train_thesis
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.training.atlas import train_atlas
from vertebra_mrf.training.default import train_default
from vertebra_mrf.training.recipe import Recipe


def train(
    dataset: PathLike | Sequence[Case],
    output: PathLike | None = None,
    *,
    preset: Preset = "default",
    levels: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    shapes: PathLike | None = None,
    cache: PathLike | None = None,
    with_demo: bool = False,
    progress: Progress = silent,
) -> Model:
    """Train on a folder of labelled scans or on cases of one, and write the model to `output` if that is given.

    Parameters
    ----------
    levels
        Such as ``"L1-L5"``: the only levels whose points are learned and reported.
    settings
        Values by name for `matching.settings.MatchSettings`, in place of the preset's.
    shapes
        A folder of further label maps without CT, for the segmentation's shape model.
    cache
        A folder in which finished stages are kept and found again.
    with_demo
        Also store the mean patches that the demo's spine is made of.
    """
    recipe = Recipe(preset, levels, seed, settings, shapes, cache)
    if output is not None:
        check_writable(output)
        if holds_other_work(output) and not is_archive(output):
            raise InputError(f"'{output}' exists and is no model; choose another name.")
    cases = cases_of(dataset, recipe)
    atlas = train_atlas(cases) if with_demo else None
    model = replace(train_model(cases, recipe, progress), atlas=atlas)
    if output is not None:
        model.save(output)
    return model


def cases_of(dataset: PathLike | Sequence[Case], recipe: Recipe) -> Sequence[Case]:
    return read_dataset(dataset, shapes=recipe.shapes) if isinstance(dataset, str | os.PathLike) else dataset


def train_model(cases: Sequence[Case], recipe: Recipe, progress: Progress = silent) -> Model:
    chosen = cases_at(cases, recipe.level_names)
    if not chosen:
        raise InputError(f"The data set has too few examples: no point is labelled at {recipe.levels or 'any level'}.")
    localizer: Localizer
    appearance = None
    if recipe.preset == "default":
        localizer, appearance = train_default(cases, recipe, progress)
    else:
        trainer = train_thesis if recipe.preset == "thesis" else train_gvf
        localizer = trainer(chosen, recipe.settings, recipe.seed, progress)
    return Model(recipe.preset, localizer.codes, localizer, appearance, _training(chosen, recipe.seed))


def cases_at(cases: Sequence[Case], levels: tuple[str, ...] | None) -> list[Case]:
    """The cases with only their vertebrae at `levels` (all, if None), and without those that then have no point."""
    kept = [replace(c, vertebrae=tuple(v for v in c.vertebrae if not levels or v.level in levels)) for c in cases]
    return [case for case in kept if any(vertebra.points_lps for vertebra in case.vertebrae)]


def _training(cases: Sequence[Case], seed: int) -> Training:
    vertebrae = [vertebra for case in cases for vertebra in case.vertebrae if vertebra.points_lps]
    origins = [origin for vertebra in vertebrae for origin in vertebra.origins]
    patients = len({case.patient for case in cases})
    return Training(len(cases), patients, len(vertebrae), len(origins), origins.count("predicted"), seed)
