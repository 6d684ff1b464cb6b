"""The thesis's figures 5.3 to 5.5 in one: each vertebra's error, by configuration."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, THESIS_CODES, TRANSVERSE_TIPS
from vertebra_mrf.evaluation.thesis_experiment import Trial
from vertebra_mrf.evaluation.thesis_methods import CONFIGURATIONS, DEFAULT, GROUPS
from vertebra_mrf.evaluation.thesis_tables import trials_of
from vertebra_mrf.files.ownership import Output, write_outputs

_PARTS = {"all six landmarks": THESIS_CODES, "body": CORNERS, "processes": TRANSVERSE_TIPS}


def write_plot(path: Path, trials: Sequence[Trial]) -> None:
    from matplotlib.figure import Figure

    methods = [method for method in (*CONFIGURATIONS, DEFAULT) if trials_of(trials, method)]
    figure = Figure(figsize=(12, 7), layout="constrained")
    panels = figure.subplots(len(GROUPS), len(_PARTS), sharex=True, sharey="row")
    for row, group in enumerate(GROUPS):
        panels[row, 0].set_ylabel("Error (mm)")
        for panel, (name, codes) in zip(panels[row], _PARTS.items(), strict=True):
            panel.set_title(f"{group}, {name}")
            panel.set_xticks(range(len(methods)), [method.name.replace(" + ", "\n+ ") for method in methods])
            for place, method in enumerate(methods):
                _draw(panel, place, trials_of(trials, method, group), codes)
                if method.published_mm and codes == THESIS_CODES:
                    panel.plot(place, method.published_mm[row], "D", color="tab:orange", label="published mean")
        panels[row, 0].set_ylim(bottom=0)
    keys = {label: key for panel in panels.flat for key, label in zip(*panel.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys.keys(), loc="outside lower center", ncols=len(keys))
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=110)
    write_outputs({path: Output(stream.getvalue())}, "set aside")


def _draw(panel: Any, place: int, trials: Sequence[Trial], codes: tuple[str, ...]) -> None:
    measured = [(mm, t.outcome.flipped) for t in trials if (mm := t.outcome.mean_mm(codes)) is not None]
    if not measured:
        return
    errors_mm, flipped = map(np.array, zip(*measured, strict=True))
    across = place + np.linspace(-0.25, 0.25, len(errors_mm))
    panel.plot(across[~flipped], errors_mm[~flipped], ".", color="tab:blue", label="vertebra")
    panel.plot(across[flipped], errors_mm[flipped], "x", color="tab:red", label="flipped vertebra")
    panel.hlines(errors_mm.mean(), place - 0.35, place + 0.35, color="black", label="mean")
