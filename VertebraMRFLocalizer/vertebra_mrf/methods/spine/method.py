"""The default method: a whole spine, found, named and placed."""

from collections.abc import Callable, Sequence
from typing import Any

from vertebra_mrf.files.dataset import Case
from vertebra_mrf.methods.protocol import Localizer, Method
from vertebra_mrf.methods.recipe import Recipe
from vertebra_mrf.methods.spine.parts import LOCALIZER
from vertebra_mrf.methods.spine.settings import GUIDED_SETTINGS
from vertebra_mrf.progress import Progress
from vertebra_mrf.segmentation.appearance import AppearanceModel


def _train(
    cases: Sequence[Case], recipe: Recipe, bundled: Callable[[], Any], progress: Progress
) -> tuple[Localizer, AppearanceModel | None]:
    from vertebra_mrf.methods.spine.training.stages import train_default  # it imports scipy, which localising does not

    return train_default(cases, recipe, bundled, progress)


SPINE = Method("default", GUIDED_SETTINGS, LOCALIZER, _train, searches_whole_spine=True)
