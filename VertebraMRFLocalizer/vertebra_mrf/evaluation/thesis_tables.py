"""The tables of the thesis's experiment, as Markdown, and every trial as CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.codes import THESIS_CODES
from vertebra_mrf.evaluation.summary import cell, row_of
from vertebra_mrf.evaluation.thesis_experiment import Trial
from vertebra_mrf.evaluation.thesis_methods import (
    CHOICES,
    CONFIGURATIONS,
    CURES,
    DEFAULT,
    DISSIMILARITIES,
    GROUPS,
    LEFT_OUT,
    SOLVERS,
    Method,
)
from vertebra_mrf.files.atomic import encode_text
from vertebra_mrf.files.ownership import Output, write_outputs
from vertebra_mrf.files.tables import encode_csv

_SAME_QUALITY = 1e-4
_LEGEND = (
    "Folds are split by patient, except in the thesis's own protocol: up to 12 vertebrae of three patients, of which "
    "one is left out at a time. Errors are eq. 5.1 in millimetres over the points that were found, averaged over "
    "vertebrae. `upright` leaves out the flipped matches. `missing` counts points; `flipped` and `undecided` count "
    "vertebrae. Times are medians of processor time per crop. `gap` is the optimum's quality less that of the solver's "
    "labelling."
)


def write_tables(folder: Path, trials: Sequence[Trial]) -> str:
    """Write results.md and trials.csv, and return the former's text."""
    sections = {
        "The three configurations": _error_rows(trials, (*CONFIGURATIONS, DEFAULT), by_group=True),
        "The thesis's own protocol": _error_rows(trials, LEFT_OUT, by_group=True),
        "What the thesis leaves open": _error_rows(trials, CHOICES, by_group=True),
        "What cures the flips?": _error_rows(trials, CURES, by_group=True),
        "Dissimilarities": _error_rows(trials, DISSIMILARITIES, by_group=False),
        "Solvers": _solver_rows(trials),
    }
    tables = "".join(f"## {title}\n\n{_markdown(rows)}\n\n" for title, rows in sections.items() if rows)
    text = f"# The thesis's experiment\n\n{tables}{_LEGEND}\n"
    rows = list(map(_trial_row, trials))
    outputs = {"results.md": Output(encode_text(text)), "trials.csv": encode_csv(list(rows[0]), rows)}
    write_outputs({folder / name: output for name, output in outputs.items()}, "set aside")
    return text


def trials_of(trials: Sequence[Trial], method: Method, group: str | None = None) -> list[Trial]:
    return [t for t in trials if t.method == method and (group is None or t.outcome.level in GROUPS[group])]


def _error_rows(trials: Sequence[Trial], methods: Sequence[Method], *, by_group: bool) -> list[dict[str, Any]]:
    rows = []
    for n, group in enumerate(GROUPS if by_group else [None]):
        for method in methods:
            if not (chosen := trials_of(trials, method, group)):
                continue
            outcomes = [trial.outcome for trial in chosen]
            errors = row_of("", outcomes)
            row: dict[str, Any] = {"levels": group or "L1-L5", "method": method.name, "n": len(chosen)}
            if all(each.published_mm or each == DEFAULT for each in methods):
                row["published"] = method.published_mm and method.published_mm[n]
            rows.append(
                {
                    **row,
                    "mean": errors["mean_mm"],
                    "body": errors["body_mm"],
                    "processes": errors["processes_mm"],
                    "upright": row_of("", [o for o in outcomes if not o.flipped])["mean_mm"],
                    "flipped": errors["flipped"],
                    "undecided": sum(not trial.decided for trial in chosen),
                    "missing": sum(code not in o.errors_mm for o in outcomes for code in THESIS_CODES),
                    "seconds": float(np.median([trial.seconds for trial in chosen])),
                }
            )
    return rows


def _solver_rows(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    exact = next(method for method in SOLVERS if method.settings.solver == "maxsum")
    optimum = np.array([trial.quality for trial in trials_of(trials, exact)])
    rows = []
    for method in SOLVERS:
        chosen = trials_of(trials, method)
        gaps = (optimum - [trial.quality for trial in chosen]).clip(min=0)
        allowed = gaps[np.isfinite(gaps)]
        rows.append(
            {
                "solver": method.name,
                "n": len(chosen),
                "optimal": int((gaps < _SAME_QUALITY).sum()),
                "forbidden": len(gaps) - len(allowed),
                "undecided": sum(not trial.decided for trial in chosen),
                "mean gap": float(allowed.mean()) if len(allowed) else None,
                "worst gap": float(allowed.max()) if len(allowed) else None,
                "mean": row_of("", [trial.outcome for trial in chosen])["mean_mm"],
                "milliseconds": 1000 * float(np.median([trial.solver_seconds or 0 for trial in chosen])),
            }
        )
    return rows


def _trial_row(trial: Trial) -> dict[str, Any]:
    outcome = trial.outcome
    return {
        "method": trial.method.name,
        "case": outcome.case,
        "level": outcome.level,
        **{f"{code}_mm": outcome.errors_mm.get(code) for code in THESIS_CODES},
        "flipped": outcome.flipped,
        "decided": trial.decided,
        "quality": trial.quality,
        "seconds": trial.seconds,
    }


def _markdown(rows: list[dict[str, Any]]) -> str:
    """Padded, so that it also reads well in a terminal."""
    table = [list(rows[0]), *([cell(value) for value in row.values()] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in table)
