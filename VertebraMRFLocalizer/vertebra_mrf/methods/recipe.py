"""How a model is to be trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from vertebra_mrf.anatomy.levels import parse_levels
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.dataset import Case, read_shapes

Preset = Literal["default", "thesis", "gvf"]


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
        if self.seed < 0:
            raise InputError("The seed cannot be negative; give 0 or more.")
        if self.shapes and not read_shapes(self.shapes):
            raise InputError(f"'{self.shapes}' holds no label maps named *_mask.nii.gz; check the folder.")
        object.__setattr__(self, "level_names", parse_levels(self.levels) if self.levels else None)

    def chosen(self, cases: Sequence[Case]) -> list[Case]:
        return cases_at(cases, self.level_names)

    @property
    def shape_paths(self) -> list[Path]:
        shapes = read_shapes(self.shapes) if self.shapes else []
        return [shape.path for shape in shapes if shape.path not in self.withheld_shapes]


def cases_at(cases: Sequence[Case], levels: tuple[str, ...] | None) -> list[Case]:
    """The cases with only their vertebrae at `levels` (all, if None), and without those that then have no point."""
    kept = [replace(c, vertebrae=tuple(v for v in c.vertebrae if not levels or v.level in levels)) for c in cases]
    return [case for case in kept if any(vertebra.points_lps for vertebra in case.vertebrae)]
