"""The tables that `evaluate` gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, TRANSVERSE_TIPS
from vertebra_mrf.anatomy.levels import LEVELS, parse_levels
from vertebra_mrf.evaluation.overlap import Overlap, overlap_text
from vertebra_mrf.evaluation.pairing import Outcome
from vertebra_mrf.files.tables import aligned
from vertebra_mrf.methods.spine.confidence import RIGHT_WITHIN_MM

_REGIONS = (
    ("C3-C7", "C3-C7", 0, np.inf),
    ("T1-T12", "T1-T13", 0, np.inf),
    ("L1-L3", "L1-L3", 0, np.inf),
    ("L4-L5", "L4-L6", 0, np.inf),
    ("T1-L5", "T1-L6", 0, np.inf),
    ("T1-L5, slices to 3 mm", "T1-L6", 0, 3.01),
    ("T1-L5, slices over 3 mm", "T1-L6", 3.01, np.inf),
)
_HEADINGS = {
    "vertebrae": "n",
    "mean_mm": "mean",
    "body_mm": "body",
    "processes_mm": "proc.",
    "spinous_mm": "SP",
    "median_mm": "median",
    "p95_mm": "95th",
    "given_percent": "given%",
    "missed": "missed",
    "invented": "invented",
    "flipped": "flipped",
    "misnamed": "misnamed",
}


@dataclass(frozen=True)
class Evaluation:
    """`method` says how the model and the scans are related, without which no figure means anything."""

    method: str
    outcomes: tuple[Outcome, ...]
    overlaps: tuple[Overlap, ...] = ()

    def rows(self) -> list[dict[str, Any]]:
        """One per level, then per region, then "all". A figure with nothing to measure is None."""
        groups = {level: [o for o in self.outcomes if o.level == level] for level in LEVELS}
        for name, levels, thinnest_mm, thickest_mm in _REGIONS:
            inside = parse_levels(levels)
            groups[name] = [o for o in self.outcomes if o.level in inside and thinnest_mm < o.slice_mm <= thickest_mm]
        groups["all"] = list(self.outcomes)
        return [row_of(name, outcomes) for name, outcomes in groups.items() if outcomes]

    def text(self) -> str:
        table = [
            ["", *_HEADINGS.values()],
            *([row["group"], *(cell(row[k]) for k in _HEADINGS)] for row in self.rows()),
        ]
        legend = (
            "Millimetres. mean: eq. 5.1 over the six landmarks, averaged over vertebrae; body: the four corners; "
            "proc.: LT and RT.\nmedian and 95th: of single points. given%: of the reference points."
        )
        parts = [self.method, aligned(table), legend, self._review_text(), overlap_text(list(self.overlaps))]
        return "\n\n".join(part for part in parts if part)

    def _review_text(self) -> str:
        paired = [o for o in self.outcomes if o.reference and o.found and o.level]
        found = [o.found for o in self.outcomes if o.found]
        if not paired:
            return ""
        wrong = [o for o in paired if o.misnamed or (o.mean_mm() or 0) > RIGHT_WITHIN_MM]
        unmarked = sum(not o.found.needs_review for o in wrong if o.found)
        return (
            f"Levels named right: {_share(sum(not o.misnamed for o in paired), len(paired))}\n"
            f"Marked for review: {_share(sum(vertebra.needs_review for vertebra in found), len(found))}\n"
            f"Misnamed or over {RIGHT_WITHIN_MM:g} mm off: {_share(len(wrong), len(paired))}; "
            f"of those, not marked: {_share(unmarked, len(paired))}"
        )


def row_of(group: str, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    errors_mm = [o.errors_mm[code] for o in outcomes for code in o.counted(o.errors_mm)]
    wanted = sum(len(o.counted(o.reference.points_lps)) for o in outcomes if o.reference)

    def mean(of: Callable[[Outcome], float | None]) -> float | None:
        values = [value for value in map(of, outcomes) if value is not None]
        return float(np.mean(values)) if values else None

    return {
        "group": group,
        "vertebrae": sum(o.reference is not None for o in outcomes),
        "mean_mm": mean(Outcome.mean_mm),
        "body_mm": mean(lambda o: o.mean_mm(CORNERS)),
        "processes_mm": mean(lambda o: o.mean_mm(TRANSVERSE_TIPS)),
        "spinous_mm": mean(lambda o: o.mean_mm(["SP"])),
        "median_mm": float(np.median(errors_mm)) if errors_mm else None,
        "p95_mm": float(np.percentile(errors_mm, 95)) if errors_mm else None,
        "given_percent": 100 * len(errors_mm) / wanted if wanted else None,
        "missed": sum(o.found is None for o in outcomes),
        "invented": sum(o.reference is None for o in outcomes),
        "flipped": sum(o.flipped for o in outcomes),
        "misnamed": sum(o.misnamed for o in outcomes),
    }


def cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _share(count: int, total: int) -> str:
    return f"{count} of {total} ({100 * count / total:.1f}%)"
