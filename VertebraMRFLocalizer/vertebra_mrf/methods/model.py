"""A trained model of any method, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import cast

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.marking import marked
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.archive import is_archive, read_archive, write_archive
from vertebra_mrf.files.atomic import PathLike, check_writable
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.ownership import holds_other_work
from vertebra_mrf.files.schema import COUNT, TEXT, Maybe, OneOf, Part
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matrix_threads import one_matrix_thread
from vertebra_mrf.methods.migration import MIGRATIONS
from vertebra_mrf.methods.parts import APPEARANCE
from vertebra_mrf.methods.presets import METHODS, method_named
from vertebra_mrf.methods.protocol import Localizer, Method, Request
from vertebra_mrf.methods.recipe import Recipe
from vertebra_mrf.methods.spine.atlas import Atlas
from vertebra_mrf.methods.spine.localizer import SpineLocalizer
from vertebra_mrf.methods.spine.parts import ATLAS
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.segmentation.appearance import AppearanceModel

BUNDLED_PATH = Path(__file__).parents[1] / "models" / "spine.vmrf"


@dataclass(frozen=True)
class Training:
    """What a model was trained on, in counts alone: no name of a case or a patient enters the file."""

    scans: int
    patients: int
    vertebrae: int
    points: int
    unconfirmed_points: int
    seed: int

    def text(self) -> str:
        return (
            f"Trained on {self.points} points of {self.vertebrae} vertebrae in {self.scans} scans of {self.patients} "
            f"patients. Predicted points that nobody has confirmed: {self.unconfirmed_points}."
        )


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model of any preset, as `train` and `load_model` give it.

    Attributes
    ----------
    preset : str
        ``"default"``, ``"thesis"`` or ``"gvf"``.
    localizer : Localizer
        The part that places landmarks.
    appearance : AppearanceModel or None
        The part that segments, which only masks can train. Without it, the bundled model's is used.
    training : Training
        The numbers of ``scans``, ``patients``, ``vertebrae``, ``points`` and ``unconfirmed_points``, and the ``seed``.
    atlas : Atlas or None
        What the demo's spine is made of.
    """

    preset: str
    localizer: Localizer
    appearance: AppearanceModel | None
    training: Training
    atlas: Atlas | None = None

    @property
    def codes(self) -> tuple[str, ...]:
        """The landmarks that it places."""
        return self.localizer.codes

    @property
    def method(self) -> Method:
        return METHODS[self.preset]

    @one_matrix_thread()
    def localize(self, volume: Volume, request: Request, progress: Progress = silent) -> Localization:
        """Run the method, and add the marks for review that hold for every method. See `vertebra_mrf.localize`."""
        found = marked(self._completed.localize(volume, request, progress), volume)
        return found if request.pins_lps else found.as_untouched()

    def save(self, path: PathLike) -> None:
        """Write the model's file, replacing an earlier model of that name but no other file."""
        check_model_path(path)
        write_archive(path, self, _SCHEMA, MIGRATIONS)

    @cached_property
    def _completed(self) -> Localizer:
        return self.localizer.completed_by(bundled_localizer)


_COUNTS = ("scans", "patients", "vertebrae", "points", "unconfirmed_points", "seed")
_SCHEMA = Part(
    "model",
    Model,
    {
        "preset": TEXT,
        "localizer": OneOf(tuple(method.part for method in METHODS.values())),
        "appearance": Maybe(APPEARANCE),
        "training": Part("training", Training, dict.fromkeys(_COUNTS, COUNT)),
        "atlas": Maybe(ATLAS),
    },
    valid=lambda model: isinstance(model.localizer, model.method.part.make),
)


def load_model(path: Model | PathLike | None = None) -> Model:
    """Read a model's file, of this release or an earlier one.

    Parameters
    ----------
    path : path or Model, optional
        The bundled model by default. A `Model` is passed through.

    Returns
    -------
    Model
        Pass it to many calls, and the file is read only once.

    Examples
    --------
    >>> import vertebra_mrf
    >>> vertebra_mrf.load_model().codes[:6]
    ('PS', 'AS', 'PI', 'AI', 'LT', 'RT')
    """
    if isinstance(path, Model):
        return path
    return _bundled() if path is None else read_archive(path, _SCHEMA, MIGRATIONS)


def check_model_path(path: PathLike) -> None:
    check_writable(path)
    if holds_other_work(path) and not is_archive(path):
        raise InputError(f"'{path}' exists and is no model; choose another name.")


def bundled_localizer() -> SpineLocalizer:
    return cast(SpineLocalizer, _bundled().localizer)


@one_matrix_thread()
def train_model(cases: Sequence[Case], recipe: Recipe, progress: Progress = silent) -> Model:
    if not (chosen := recipe.chosen(cases)):
        raise InputError(f"The data set has too few examples: no point is labelled at {recipe.levels or 'any level'}.")
    return Model(
        recipe.preset,
        *method_named(recipe.preset).train(cases, recipe, _bundled, progress),
        _training(chosen, recipe.seed),
    )


@cache
def _bundled() -> Model:
    return load_model(BUNDLED_PATH)


def _training(cases: Sequence[Case], seed: int) -> Training:
    vertebrae = [vertebra for case in cases for vertebra in case.vertebrae if vertebra.points_lps]
    origins = [origin for vertebra in vertebrae for origin in vertebra.origins]
    patients = len({case.patient for case in cases})
    return Training(len(cases), patients, len(vertebrae), len(origins), origins.count("predicted"), seed)
