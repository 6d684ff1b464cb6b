"""Training the `thesis` preset: sections 4.2 and 4.3 of Major's thesis."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS, THESIS_CODES
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.matching.building import build_sparse_model
from vertebra_mrf.matching.examples import MatchExample
from vertebra_mrf.methods.thesis.crops import augmented, clicked_centre, crop_at, crop_example, is_complete
from vertebra_mrf.methods.thesis.detectors import CropDetectors, train_crop_detectors
from vertebra_mrf.methods.thesis.localizer import ThesisLocalizer
from vertebra_mrf.methods.thesis.settings import THESIS_SETTINGS, reading_for
from vertebra_mrf.progress import Progress, part, silent

_FEWEST_VERTEBRAE = 2
_CROPS_PER_VERTEBRA = 16
_ENOUGH_CROPS = 200


def train_thesis(
    cases: Sequence[Case], overrides: Mapping[str, Any] | None = None, seed: int = 0, progress: Progress = silent
) -> ThesisLocalizer:
    """Learn from every vertebra that has the thesis's six landmarks."""
    settings, rng = THESIS_SETTINGS.updated(overrides), np.random.default_rng(seed)
    levels = Counter(vertebra.level for case in cases for vertebra in case.vertebrae if is_complete(vertebra))
    if levels.total() < _FEWEST_VERTEBRAE:
        raise InputError(
            f"The data set has too few examples: the thesis preset needs {_FEWEST_VERTEBRAE} vertebrae that have "
            f"all of {', '.join(THESIS_CODES)}, and there are {levels.total()}; label more."
        )
    examples = []
    for n, case in enumerate(cases):
        progress(0.2 * n / len(cases), f"Cropping scan {n + 1} of {len(cases)}")
        if complete := list(filter(is_complete, case.vertebrae)):
            require_ct(volume := case.read_volume())
            for vertebra in complete:
                crop = crop_at(volume, clicked_centre(vertebra, rng))
                examples.append(crop_example(crop, vertebra, THESIS_CODES))
    model = build_sparse_model(examples, settings, reading_for(settings))
    detectors = train_thesis_detectors(examples, rng, part(progress, 0.2, 1))
    shape = np.mean([[example.points_lps[code] for code in THESIS_CODES] for example in examples], axis=0)
    return ThesisLocalizer(
        detectors,
        model,
        dict(zip(THESIS_CODES, shape - shape[CORNER_ROWS].mean(axis=0), strict=True)),
        {level: levels[level] for level in LEVELS if level in levels},
    )


def train_thesis_detectors(
    examples: Sequence[MatchExample], rng: np.random.Generator, progress: Progress = silent
) -> CropDetectors:
    """Train on the crops and augmented copies of them, as a dozen vertebrae alone are too few for a tree."""
    copies = min(_ENOUGH_CROPS, _CROPS_PER_VERTEBRA * len(examples)) - len(examples)
    originals = np.resize(rng.permutation(len(examples)), max(copies, 0)).tolist()
    return train_crop_detectors([*examples, *(augmented(examples[n], rng) for n in originals)], rng, progress)
