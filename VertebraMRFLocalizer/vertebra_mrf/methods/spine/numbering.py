"""Naming a row of vertebrae as a radiologist does: by the ribs, the sacrum and a count between them.

Every numbering that the row could have is weighed. In an unusual count one level's look is dropped or repeated, so the
shapes of a dozen vertebrae cannot outvote the first and the last rib.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from vertebra_mrf.anatomy.levels import LEVELS, USUAL_LEVELS, codes_at, region_of
from vertebra_mrf.learning.activations import softmax

USUAL_COUNTS = {"thoracic": 12, "lumbar": 5}
_VARIANT_RATE = 0.02  # of each of 11 and 13 thoracic, and 4 and 6 lumbar vertebrae

# The chance of each of `naming.ATTACHMENTS`, by region, and where it differs for a region's first or last vertebra.
_ATTACHED = {
    "cervical": (1, 0.01, 0.002, 0.002),
    "thoracic": (0.002, 0.03, 1, 0.002),
    "lumbar": (1, 0.01, 0.002, 0.01),
    "sacral": (0.02, 0.002, 0.002, 1),
}
_ATTACHED_AT_ENDS = {
    ("cervical", -1): (1, 0.2, 0.01, 0.002),
    ("thoracic", -1): (0.02, 0.8, 1, 0.002),
    ("lumbar", 0): (1, 0.25, 0.01, 0.002),
    ("lumbar", -1): (1, 0.01, 0.002, 0.25),
}


@dataclass(frozen=True)
class Evidence:
    """How much the classifiers' log probabilities count. Neighbours share most of what they see."""

    shape_weight: float = 0.6
    rib_weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Numbering:
    """The likeliest names, with (n, `LEVELS`) marginal probabilities, and the next likeliest."""

    levels: tuple[str, ...]
    probabilities: np.ndarray
    other_levels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Columns:
    """Every spine, as (spines, places) arrays padded with -1: each place's level, and the one it looks like."""

    levels: np.ndarray
    looks: np.ndarray
    attached: np.ndarray
    log_priors: np.ndarray
    unusual: dict[str, np.ndarray]


def number(
    log_looks: np.ndarray,
    attachments: np.ndarray,
    steps: Sequence[int],
    end_costs: np.ndarray,
    evidence: Evidence,
    given: tuple[int, str] | None = None,
) -> Numbering:
    """From (n, usual levels) log probabilities, (n, attachments) probabilities, and the levels from each to the next.

    `end_costs` are those of a first vertebra other than C2 and a last other than S1. `given` is a row with its level.
    """
    columns, rows = _columns(), np.arange(len(log_looks))
    offsets = np.cumsum([0, *steps])
    places = np.arange(columns.levels.shape[1] - offsets[-1])[:, None] + offsets
    spines, starts = np.nonzero(columns.levels[:, places[:, -1]] >= 0)
    index = spines[:, None], places[starts]
    levels = columns.levels[index]
    scores = columns.log_priors[spines] + evidence.shape_weight * log_looks[rows, columns.looks[index]].sum(axis=1)
    scores += evidence.rib_weight * np.log((columns.attached[index] * attachments).sum(axis=2)).sum(axis=1)
    scores -= (levels[:, [0, -1]] != [LEVELS.index("C2"), LEVELS.index("S1")]) @ end_costs
    for region, (above, below) in {"thoracic": ("C7", "L1"), "lumbar": ("T13", "S1")}.items():
        counted = (levels[:, 0] <= LEVELS.index(above)) & (levels[:, -1] >= LEVELS.index(below))
        if not (given and region_of(given[1]) == region and given[1] not in USUAL_LEVELS):
            scores[columns.unusual[region][spines] & ~counted] = -np.inf  # an unusual count must be seen whole
    if given and np.isfinite(scores[fits := levels[:, given[0]] == LEVELS.index(given[1])]).any():
        scores[~fits] = -np.inf

    distinct, which = np.unique(levels[np.isfinite(scores)], axis=0, return_inverse=True)
    shares = np.bincount(which.ravel(), softmax(scores[np.isfinite(scores)]))
    probabilities = np.array([np.bincount(own, shares, len(LEVELS)) for own in distinct.T])
    best, *others = (tuple(LEVELS[n] for n in distinct[k]) for k in np.argsort(-shares, kind="stable")[:2])
    return Numbering(best, probabilities, others[0] if others else ())


@cache
def _columns() -> _Columns:
    spines, log_priors, unusual = [], [], []
    for (thoracic, first), (lumbar, second) in product(_variants("thoracic"), _variants("lumbar")):
        regions = {"cervical": _usual("cervical"), "thoracic": thoracic, "lumbar": lumbar, "sacral": _usual("sacral")}
        spines.append([place for region, looks in regions.items() for place in _places(region, looks)])
        log_priors.append(np.log(first * second))
        unusual.append((first < 1, second < 1))
    table = np.full((len(spines), len(LEVELS), len(spines[0][0])), -1.0)
    for own, places in zip(table, spines, strict=True):
        own[: len(places)] = places
    levels, looks = table[..., :2].astype(int).transpose(2, 0, 1)
    return _Columns(
        levels, looks, table[..., 2:], np.array(log_priors), dict(zip(USUAL_COUNTS, np.transpose(unusual), strict=True))
    )


def _usual(region: str) -> list[str]:
    return [level for level in USUAL_LEVELS if region_of(level) == region and codes_at(level)]


def _variants(region: str) -> list[tuple[list[str], float]]:
    """The looks of a region's vertebrae with their rate: as usual, or with any but the first dropped or repeated."""
    usual = _usual(region)
    changed = [usual[:n] + usual[n + 1 :] for n in range(1, len(usual))]
    changed += [usual[: n + 1] + usual[n:] for n in range(1, len(usual))]
    return [(usual, 1.0), *((looks, _VARIANT_RATE / (len(usual) - 1)) for looks in changed)]


def _places(region: str, looks: list[str]) -> list[tuple[float, ...]]:
    names = [level for level in LEVELS if region_of(level) == region and codes_at(level)]
    return [
        (
            LEVELS.index(name),
            USUAL_LEVELS.index(look),
            *_ATTACHED_AT_ENDS.get((region, -1 if n == len(looks) - 1 else n), _ATTACHED[region]),
        )
        for n, (name, look) in enumerate(zip(names, looks, strict=False))
    ]
