"""What every method offers. Callers ask these, and never which method they have."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.schema import Part
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.methods.recipe import Recipe
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.segmentation.appearance import AppearanceModel


@dataclass(frozen=True, eq=False)
class Request:
    """What the user says beyond the scan. With `near_lps` or `pins_lps` (points to keep), one vertebra is wanted."""

    near_lps: np.ndarray | None = None
    level: str | None = None
    pins_lps: Mapping[str, np.ndarray] = field(default_factory=dict)
    interest_points_lps: np.ndarray | None = None


class Localizer(Protocol):
    """A trained method."""

    @property
    def codes(self) -> tuple[str, ...]:
        """The landmarks that it places."""

    @property
    def only_levels(self) -> tuple[str, ...] | None:
        """Those that it reports of a whole scan, if it was trained to leave some out."""

    @property
    def caveats(self) -> tuple[str, ...]:
        """Sentences that belong beside any figure of its accuracy."""

    def localize(self, volume: Volume, request: Request, progress: Progress = silent) -> Localization: ...

    def refit(self, volume: Volume, vertebra: Vertebra) -> Vertebra:
        """Solve one vertebra again round its pinned points."""

    def completed_by(self, bundled: Callable[[], Any]) -> "Localizer":
        """A copy that borrows what it lacks from the bundled model's localiser, which `bundled` loads."""


@dataclass(frozen=True)
class Method:
    """A way to train and to localise. One that never `searches_whole_spine` is tested on each vertebra in turn.

    `train` is also given a function that loads the bundled model.
    """

    name: str
    settings: MatchSettings
    part: Part
    train: Callable[[Sequence[Case], Recipe, Callable[[], Any], Progress], tuple[Localizer, AppearanceModel | None]]
    searches_whole_spine: bool = False
    reads_pictures: bool = False
    takes_interest_points: bool = False
