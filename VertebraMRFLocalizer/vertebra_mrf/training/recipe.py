"""How a model is to be trained."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vertebra_mrf.anatomy.levels import parse_levels
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.dataset import read_shapes
from vertebra_mrf.matching.settings import GUIDED_SETTINGS, MatchSettings
from vertebra_mrf.model import Preset
from vertebra_mrf.presets.gvf import GVF_SETTINGS
from vertebra_mrf.presets.thesis import THESIS_SETTINGS

PRESET_SETTINGS: dict[str, MatchSettings] = {
    "default": GUIDED_SETTINGS,
    "thesis": THESIS_SETTINGS,
    "gvf": GVF_SETTINGS,
}


@dataclass(frozen=True)
class Recipe:
    """How to train, whatever on. It is checked on creation, before any long work."""

    preset: Preset = "default"
    levels: str | None = None
    seed: int = 0
    settings: Mapping[str, Any] | None = None
    shapes: PathLike | None = None
    cache: PathLike | None = None
    withheld_shapes: frozenset[Path] = frozenset()
    level_names: tuple[str, ...] | None = field(init=False)

    def __post_init__(self) -> None:
        if self.preset not in PRESET_SETTINGS:
            raise InputError(f"There is no preset '{self.preset}'; choose from {', '.join(PRESET_SETTINGS)}.")
        if self.seed < 0:
            raise InputError("The seed cannot be negative; give 0 or more.")
        PRESET_SETTINGS[self.preset].updated(self.settings)
        if self.shapes and not read_shapes(self.shapes):
            raise InputError(f"'{self.shapes}' holds no label maps named *_mask.nii.gz; check the folder.")
        object.__setattr__(self, "level_names", parse_levels(self.levels) if self.levels else None)

    @property
    def shape_paths(self) -> list[Path]:
        shapes = read_shapes(self.shapes) if self.shapes else []
        return [shape.path for shape in shapes if shape.path not in self.withheld_shapes]
