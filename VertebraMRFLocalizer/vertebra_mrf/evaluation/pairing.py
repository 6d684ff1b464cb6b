"""Pairing found vertebrae with the reference ones, and the error of each pair (eq. 5.1)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, THESIS_CODES
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.levels import LEVELS, usual_index
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.geometry.volume import Volume

PAIRING_MM = 12.0

_FLIPS = (
    {"PS": "PI", "PI": "PS", "AS": "AI", "AI": "AS"},
    {"PS": "AS", "AS": "PS", "PI": "AI", "AI": "PI"},
    {"LT": "RT", "RT": "LT"},
)


@dataclass(frozen=True)
class Outcome:
    """A reference vertebra and what was found for it. Missed: no `found`. Invented: no `reference`."""

    case: str
    slice_mm: float
    reference: Vertebra | None
    found: Vertebra | None
    errors_mm: Mapping[str, float] = field(default_factory=dict)
    flipped: bool = False

    @property
    def level(self) -> str:
        vertebra = self.reference or self.found
        return vertebra.level if vertebra else ""

    @property
    def misnamed(self) -> bool:
        return bool(self.reference and self.found and self.reference.level != self.found.level)

    def counted(self, codes: Sequence[str] | Mapping[str, object]) -> list[str]:
        """Those codes that eq. 5.1 is taken over: the thesis's six, or every free name."""
        return [code for code in codes if code in THESIS_CODES or not self.level]

    def mean_mm(self, codes: Sequence[str] | None = None) -> float | None:
        errors = [self.errors_mm[code] for code in codes or self.counted(self.errors_mm) if code in self.errors_mm]
        return float(np.mean(errors)) if errors else None


def outcomes_of(case: Case, found: Sequence[Vertebra], volume: Volume, *, by_name: bool = False) -> list[Outcome]:
    """Pairs by the nearest centre within `PAIRING_MM`. `by_name` is for a model that was told where to look."""
    references = {vertebra.level: vertebra for vertebra in case.vertebrae}
    references |= {level: Vertebra(level, ()) for level in case.rough_centres_lps if level not in references}
    centres = {level: c for level, v in references.items() if (c := reference_centre(case, v)) is not None}
    gaps = [
        (0.0 if by_name and level == vertebra.level else float(np.linalg.norm(centre - vertebra.centre_lps)), level, n)
        for level, centre in centres.items()
        for n, vertebra in enumerate(found)
        if bool(level) == bool(vertebra.level) and vertebra.centre_lps is not None
    ]
    partner: dict[str, int] = {}
    for gap_mm, level, n in sorted(gaps):
        if gap_mm <= PAIRING_MM and level not in partner and n not in partner.values():
            partner[level] = n
    slice_mm = float(volume.spacing_mm.max())
    outcomes = [
        _compared(case.name, slice_mm, references[level], found[partner[level]] if level in partner else None)
        for level in centres
        if level or any(not vertebra.level for vertebra in found) or len(centres) == 1
    ]
    for n, vertebra in enumerate(found):
        if n not in partner.values() and _is_invented(vertebra, case, centres, volume):
            outcomes.append(Outcome(case.name, slice_mm, None, vertebra))
    return outcomes


def reference_centre(case: Case, vertebra: Vertebra) -> np.ndarray | None:
    """The mean of the four corners, or else the rough centre in `cases.json`, or else of the points there are."""
    if vertebra.level in case.rough_centres_lps and not set(CORNERS) <= set(vertebra.points_lps):
        return np.array(case.rough_centres_lps[vertebra.level])
    return vertebra.centre_lps


def _compared(case: str, slice_mm: float, reference: Vertebra, found: Vertebra | None) -> Outcome:
    true, given = reference.points_lps, found.points_lps if found else {}

    def gap_mm(code: str, other: str) -> float:
        return float(np.linalg.norm(true[code] - given[other]))

    def fits_better(flip: dict[str, str]) -> bool:
        codes = [code for code in flip if code in true and code in given and flip[code] in given]
        return sum(gap_mm(code, flip[code]) - gap_mm(code, code) for code in codes) < 0

    errors_mm = {code: gap_mm(code, code) for code in true if code in given}
    return Outcome(case, slice_mm, reference, found, errors_mm, any(map(fits_better, _FLIPS)))


def _is_invented(vertebra: Vertebra, case: Case, centres: Mapping[str, np.ndarray], volume: Volume) -> bool:
    """Rough centres list all vertebrae in view. Without them, only between labelled neighbours is there surely none."""
    centre = vertebra.centre_lps
    if centre is None or vertebra.level in ("", "C1") or not volume.contains(centre):
        return False
    if case.rough_centres_lps:
        return True
    return any(
        usual_index(lower) - usual_index(upper) <= 1 and centres[lower][2] <= centre[2] <= centres[upper][2]
        for upper, lower in pairwise(level for level in LEVELS if level in centres)
    )
