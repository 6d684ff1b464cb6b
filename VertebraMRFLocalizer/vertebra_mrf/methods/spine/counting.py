"""From a numbering to each vertebra's name with its doubts, and to what the scan shows of the count."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.counts import Anchor, Count
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.levels import LEVELS, region_of
from vertebra_mrf.methods.spine.naming import ATTACHMENTS
from vertebra_mrf.methods.spine.numbering import USUAL_COUNTS, Numbering

_SURE_NAME = 0.9
_SURE_ATTACHMENT = 0.7
# The most that a name can be trusted, by what it was counted from. What is out of view may be a variant.
_CEILINGS = {(): 0.85, ("sacrum",): 0.88, ("last rib",): 0.93, ("last rib", "sacrum"): 0.98}
_BORDERS: dict[tuple[str, str], Anchor] = {
    ("cervical", "thoracic"): "first rib",
    ("thoracic", "lumbar"): "last rib",
    ("lumbar", "sacral"): "sacrum",
}


@dataclass(frozen=True)
class Name:
    level: str
    confidence: float = 1.0
    runner_up: str | None = None
    doubts: tuple[Doubt, ...] = ()


def count_of(numbering: Numbering, attachments: np.ndarray, rows: Sequence[int]) -> Count:
    """`rows` are the vertebrae that the result holds."""
    levels = numbering.levels
    borders = {_BORDERS.get((region_of(a), region_of(b))): a for a, b in pairwise(levels)}
    anchors: list[Anchor] = ["C2"] if levels[0] == "C2" and len(levels) > 1 else []
    anchors += [anchor for anchor in _BORDERS.values() if anchor in borders]
    sizes = {
        region: int(borders[end][1:]) if start in borders and end in borders else None
        for region, start, end in zip(USUAL_COUNTS, ("first rib", "last rib"), ("last rib", "sacrum"), strict=True)
    }
    variants = [f"{n} {region} vertebrae" for region, n in sizes.items() if n not in (None, USUAL_COUNTS[region])]
    for level, shares in zip(levels, attachments, strict=True):
        attached = ATTACHMENTS[shares.argmax()] if shares.max() > _SURE_ATTACHMENT else None
        if attached == "stump" and level in (borders.get("last rib"), "T12", "L1", "C7"):
            variants.append(f"stump ribs at {level}")
        elif attached == "wing" and level == borders.get("sacrum"):
            variants.append(f"sacralised {level}")
    others = tuple(numbering.other_levels[row] for row in rows) if variants and numbering.other_levels else ()
    return Count(tuple(anchors), sizes["thoracic"], sizes["lumbar"], tuple(variants), others)


def names_of(numbering: Numbering, count: Count, steps: Sequence[int]) -> list[Name]:
    anchors = count.counted_from
    ceiling = _CEILINGS.get(anchors, 1.0)
    unusual = {
        r for r, n in (("thoracic", count.thoracic), ("lumbar", count.lumbar)) if n not in (None, USUAL_COUNTS[r])
    }
    # A transitional vertebra is counted either way, and only a count from above says which is meant.
    transitional = bool(count.variants) and len(anchors) < 2
    names = []
    for n, (level, probabilities) in enumerate(zip(numbering.levels, numbering.probabilities, strict=True)):
        own = LEVELS.index(level)
        confidence = float(min(probabilities[own], ceiling))
        rivals = np.where(np.arange(len(LEVELS)) == own, -1, probabilities)
        runner_up = LEVELS[int(rivals.argmax())]
        causes = {
            "level-unanchored": not anchors,
            "level-variant": region_of(level) in unusual
            or (transitional and ceiling < 1)
            or f"sacralised {level}" in count.variants,
            "level-beside-gap": any(step > 1 for step in steps[max(0, n - 1) : n + 1]),
            "level-from-sacrum": anchors == ("sacrum",),
            "level-ambiguous": confidence < _SURE_NAME,
        }
        doubts = [Doubt(kind, other=runner_up) for kind, holds in causes.items() if holds]
        names.append(Name(level, confidence, runner_up, tuple(doubts[:1])))
    return names
