"""The user names one vertebra, and the others follow."""

from dataclasses import replace
from itertools import accumulate, pairwise

from vertebra_mrf.anatomy.levels import LEVELS, USUAL_LEVELS, parse_level
from vertebra_mrf.errors import InputError
from vertebra_mrf.landmarks import Localization, Vertebra

NAME_DOUBT = "The level is uncertain"
"""How every review reason about a vertebra's name begins. Renaming settles those and keeps the others."""

_VARIANTS: tuple[frozenset[str], ...] = (frozenset(), frozenset({"L6"}), frozenset({"T13"}), frozenset({"T13", "L6"}))


def rename(localization: Localization, index: int, level: str) -> Localization:
    """Call vertebra `index` `level`, and count up and down from it. No point is moved or dropped.

    A gap for a hidden vertebra stays a gap, and names beyond it stay as doubtful as they were. A T13 or L6 stays in
    the count, unless adding or dropping one is what keeps the sacrum the sacrum.
    """
    level = parse_level(level)
    vertebrae = list(localization.vertebrae)
    named = [n for n, vertebra in enumerate(vertebrae) if vertebra.level]
    if index not in named:
        raise InputError("Only a vertebra can be given a level; choose one in the result.")
    old = [vertebrae[n].level for n in named]
    anchor = named.index(index)
    count = _count(frozenset(old))
    places = list(accumulate((max(1, count.index(b) - count.index(a)) for a, b in pairwise(old)), initial=0))
    offsets = [place - places[anchor] for place in places]
    for order, name in enumerate(_best_names(old, offsets, anchor, level)):
        vertebra = replace(vertebrae[named[order]], level=name, runner_up_level=None)
        vertebrae[named[order]] = _settled(vertebra) if offsets[order] == order - anchor else vertebra
    return replace(localization, vertebrae=tuple(vertebrae))


def name_doubts(vertebra: Vertebra) -> tuple[str, ...]:
    """Those of its reasons for review that are about its name."""
    return tuple(reason for reason in vertebra.review_reasons if reason.startswith(NAME_DOUBT))


def _count(variants: frozenset[str]) -> list[str]:
    return [level for level in LEVELS if level in USUAL_LEVELS or level in variants]


def _best_names(old: list[str], offsets: list[int], anchor: int, level: str) -> list[str]:
    wanted = {"T13", "L6"} & {*old[:anchor], level, *old[anchor + 1 :]}
    options = []
    for variants in _VARIANTS:
        count = _count(variants)
        if level in count and -offsets[0] <= (start := count.index(level)) < len(count) - offsets[-1]:
            names = [count[start + offset] for offset in offsets]
            sacrum_changes = sum((a == "S1") != (b == "S1") for a, b in zip(old, names, strict=True))
            options.append(((sacrum_changes, len(variants ^ wanted)), names))
    if not options:
        side = "above" if LEVELS.index(level) < -offsets[0] else "below"
        raise InputError(
            f"If this is {level}, there are not enough names for the vertebrae {side} it; "
            "delete any false vertebra first, or choose another level."
        )
    return min(options, key=lambda option: option[0])[1]


def _settled(vertebra: Vertebra) -> Vertebra:
    reasons = tuple(reason for reason in vertebra.review_reasons if reason not in name_doubts(vertebra))
    return replace(vertebra, level_confidence=1.0, review_reasons=reasons)
