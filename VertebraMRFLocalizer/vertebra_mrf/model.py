"""A trained model and its file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from vertebra_mrf.files.archive import read_archive, write_archive
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.presets.gvf_localizer import GvfLocalizer
from vertebra_mrf.presets.thesis_localizer import ThesisLocalizer
from vertebra_mrf.segmentation.appearance import AppearanceModel
from vertebra_mrf.spine.atlas import Atlas
from vertebra_mrf.spine.localizer import SpineLocalizer

FORMAT_VERSION = 1
BUNDLED_PATH = Path(__file__).parent / "models" / "spine.vmrf"

Preset = Literal["default", "thesis", "gvf"]
Localizer = SpineLocalizer | ThesisLocalizer | GvfLocalizer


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
    """`appearance` segments, and needs masks to be trained. `atlas` is what the demo's spine is made of."""

    preset: Preset
    codes: tuple[str, ...]
    localizer: Localizer
    appearance: AppearanceModel | None
    training: Training
    atlas: Atlas | None = None

    def save(self, path: PathLike) -> None:
        write_archive(path, self, FORMAT_VERSION)


def load_model(path: Model | PathLike | None = None) -> Model:
    """The model in a file, or else the bundled one. A model is passed through."""
    if isinstance(path, Model):
        return path
    return _bundled() if path is None else read_archive(path, Model, FORMAT_VERSION)


@cache
def _bundled() -> Model:
    return load_model(BUNDLED_PATH)
