"""Building a model from a data set."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.dataset import Case, read_dataset
from vertebra_mrf.methods.model import Model, check_model_path, train_model
from vertebra_mrf.methods.presets import method_named
from vertebra_mrf.methods.recipe import Preset, Recipe
from vertebra_mrf.methods.spine.training.atlas import train_atlas
from vertebra_mrf.progress import Progress, silent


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
    """Build a model from labelled scans.

    Parameters
    ----------
    dataset : path or sequence of Case
        A folder of scans, each with its landmark file, or some of the cases that `read_dataset` gives.
    output : path, optional
        Where to write the model. An earlier model there is replaced, and any other file is refused.
    preset : {"default", "thesis", "gvf"}, optional
        For whole spines in CT; the thesis's method as published; or for any anatomy in 2D or 3D.
    levels : str, optional
        The only levels whose points are learned and reported, such as ``"L1-L5"`` or ``"C7,T10-L2"``.
    seed : int, optional
        The same seed gives the same model, with the same libraries, processor and number of threads.
    settings : mapping, optional
        Settings of the MRF by name, in place of the preset's.
    shapes : path, optional
        A folder of further label maps without CT, for the segmentation's shape model.
    cache : path, optional
        A folder in which finished stages are kept and found again.
    with_demo : bool, optional
        Also store the mean patches that the demo's spine is made of.
    progress : callable, optional
        Called with the share done (0 to 1) and a message. It cancels the work by raising.

    Returns
    -------
    Model
        It can segment if the preset is the default one and some cases have masks.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> vertebra_mrf.write_volume("dataset/a.nrrd", ct)
    >>> vertebra_mrf.localize(ct).save("dataset/a.mrk.json")
    >>> model = vertebra_mrf.train("dataset", "l1.vmrf", preset="gvf", levels="L1")
    >>> model.preset, model.training.vertebrae
    ('gvf', 1)
    """
    recipe = Recipe(preset, levels, seed, settings, shapes, cache)
    if output is not None:
        check_model_path(output)
    cases = cases_of(dataset, recipe)
    atlas = train_atlas(cases) if with_demo else None
    model = replace(train_model(cases, recipe, progress), atlas=atlas)
    if output is not None:
        model.save(output)
    return model


def cases_of(dataset: PathLike | Sequence[Case], recipe: Recipe) -> Sequence[Case]:
    """Read the data set, once the recipe's preset and settings are known to be good."""
    method_named(recipe.preset).settings.updated(recipe.settings)
    return read_dataset(dataset, shapes=recipe.shapes) if isinstance(dataset, str | os.PathLike) else dataset
