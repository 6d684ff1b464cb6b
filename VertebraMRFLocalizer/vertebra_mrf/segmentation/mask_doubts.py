"""Slips in other programs' masks: names out of order or skipped, and vertebrae that are split or share a label."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.levels import LEVELS, STEP_RATES, VERSE_IDS
from vertebra_mrf.anatomy.parts import SACRUM_LEVEL
from vertebra_mrf.geometry.blobs import Blob, blobs_of, thinned
from vertebra_mrf.geometry.volume import Volume, places_kji

_STEP_MM = 2.0
_SMALLEST_ML = 0.5
_UNLIKE_NEIGHBOURS = ("C1", "C2", SACRUM_LEVEL)

_GROWTH = 1.08  # of the volume, from each level to the next
_COMPARED = 7

# Shares of the expected volume. A fracture shrinks a vertebra too, but swells no neighbour.
_SHRUNKEN, _SWOLLEN, _LOPSIDED = 0.8, 1.15, 1.6
_ONE_IN_TWO, _TWO_IN_ONE = 1.25, 1.55
_NEXT_DOOR = 1.2  # distance over the cube root of the volume: neighbours reach 1.0, and next but one start at 1.3

_Found = Iterator[tuple[str, Doubt]]


def mask_doubts(labels: Volume) -> dict[str, tuple[Doubt, ...]]:
    """By level, for a label map as `read_label_map` gives it. Levels without a doubt are left out."""
    column, blobs, touching = _layout(labels)
    cut = {label for axis in range(3) for label in np.unique(labels.voxels_kji.take([0, -1], axis))}
    whole_ml = {
        level: blob.volume_ml
        for level, blob in blobs.items()
        if VERSE_IDS[level] not in cut and level not in _UNLIKE_NEIGHBOURS
    }
    misshapen = _misshapen(column, _shares(column, whole_ml), touching)
    misnamed = list(_out_of_order(column)) or _skipped(column, _adjoin(column, blobs, touching))
    doubts: dict[str, tuple[Doubt, ...]] = {}
    for level, doubt in (*misnamed, *misshapen):
        doubts[level] = tuple(dict.fromkeys((*doubts.get(level, ()), doubt)))
    return doubts


def stacked_levels(labels: Volume) -> tuple[list[str], list[bool]]:
    """The levels as they lie from head to foot, and for each but the last whether it lies directly on the next."""
    column, blobs, touching = _layout(labels)
    return column, _adjoin(column, blobs, touching)


def _layout(labels: Volume) -> tuple[list[str], dict[str, Blob], set[frozenset[int]]]:
    coarse = thinned(labels, _STEP_MM)
    by_id = blobs_of(coarse)
    blobs = {level: by_id[VERSE_IDS[level]] for level in LEVELS if VERSE_IDS[level] in by_id}
    blobs = {level: blob for level, blob in blobs.items() if blob.volume_ml >= _SMALLEST_ML}
    return sorted(blobs, key=lambda level: -blobs[level].centre_lps[2]), blobs, _touching(coarse.voxels_kji)


def _adjoin(column: list[str], blobs: Mapping[str, Blob], touching: set[frozenset[int]]) -> list[bool]:
    def is_near(first: Blob, second: Blob) -> bool:
        size_mm = np.cbrt(1000 * min(first.volume_ml, second.volume_ml))
        return bool(np.linalg.norm(first.centre_lps - second.centre_lps) < _NEXT_DOOR * size_mm)

    return [is_near(blobs[a], blobs[b]) or _touch(a, b, touching) for a, b in pairwise(column)]


def _touching(ids: np.ndarray) -> set[frozenset[int]]:
    pairs, kji = set(), places_kji(ids > 0)
    own = ids[tuple(kji.T)]
    for step in np.eye(3, dtype=int):
        next_door = ids[tuple(np.minimum(kji + step, np.array(ids.shape) - 1).T)]
        meet = (next_door != own) & (next_door > 0)
        pairs |= set(zip(own[meet].tolist(), next_door[meet].tolist(), strict=True))
    return set(map(frozenset, pairs))


def _touch(first: str, second: str, touching: set[frozenset[int]]) -> bool:
    return {VERSE_IDS[first], VERSE_IDS[second]} in touching


def _out_of_order(column: list[str]) -> _Found:
    for upper, lower in pairwise(column):
        if LEVELS.index(upper) > LEVELS.index(lower):
            doubt = Doubt("level-out-of-order", upper=upper, lower=lower)
            yield from ((upper, doubt), (lower, doubt))


def _skipped(column: list[str], adjoin: list[bool]) -> _Found:
    for (upper, lower), lies_on in zip(pairwise(column), adjoin, strict=True):
        if lies_on and (upper, lower) not in STEP_RATES:
            doubt = Doubt("level-skipped", upper=upper, lower=lower)
            yield from ((upper, doubt), (lower, doubt))


def _shares(column: list[str], whole_ml: Mapping[str, float]) -> dict[str, float]:
    """Each whole vertebra's volume, over what those around it let one expect."""
    levelled = {n: whole_ml[level] / _GROWTH**n for n, level in enumerate(column) if level in whole_ml}
    shares = {}
    for n, own in levelled.items():
        nearest = sorted(levelled, key=lambda other: abs(other - n))[:_COMPARED]
        if len(nearest) > 2:
            shares[column[n]] = own / float(np.median([levelled[other] for other in nearest]))
    return shares


def _misshapen(column: list[str], shares: Mapping[str, float], touching: set[frozenset[int]]) -> _Found:
    """Two labels that together are one vertebra, one that has grown by what the next lacks, or one that is two."""
    split = set()
    for upper, lower in pairwise(column[1:-1]):  # the outermost are often drawn only in part
        if upper in shares and lower in shares and _touch(upper, lower, touching):
            less, more = sorted((shares[upper], shares[lower]))
            has_moved = less < _SHRUNKEN and max(_SWOLLEN, _LOPSIDED * less) < more <= _TWO_IN_ONE
            if less + more < _ONE_IN_TWO or has_moved:
                split |= {upper, lower}
                doubt = Doubt("mask-split", upper=upper, lower=lower)
                yield from ((upper, doubt), (lower, doubt))
    yield from ((level, Doubt("mask-joined")) for level in shares if shares[level] > _TWO_IN_ONE and level not in split)
