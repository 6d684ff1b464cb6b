"""Telling whose ids a label map has when it names none: under the right ones, the vertebrae form a column."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS, region_of, usual_index
from vertebra_mrf.anatomy.parts import PART_TABLE, SACRUM_LEVEL, bone_id, part_id
from vertebra_mrf.anatomy.segment_names import mask_id_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.totalsegmentator import LAST_ID_V1, LAST_ID_V2, NAMES_V1, NAMES_V2
from vertebra_mrf.geometry.blobs import Blob, blobs_of, merged
from vertebra_mrf.geometry.volume import Volume

_WIDEST_RADIUS_MM = 45.0  # root mean square; the published vertebrae reach 33 mm, and two of them as one 40
_WIDEST_SACRUM_MM = 70.0
_LARGEST_ML = {"cervical": 65.0, "thoracic": 130.0, "lumbar": 220.0, "sacral": 220.0}  # over twice the published
_LONGEST_STEP_MM = 50.0
_SMALLEST_ML = 0.1
_COCCYX_ID = 27
_NAME_THEM = "give the file or folder as TotalSegmentator wrote it, or segments that are named after their levels"


@dataclass(frozen=True, eq=False)
class Scheme:
    """`bones` has VerSe's id for each of its own that is spine or pelvis. `known` has all of its ids."""

    name: str
    bones: Mapping[int, int]
    known: frozenset[int]


def _ours(name: str, labels: list[int]) -> Scheme:
    labels = [*labels, *(label for label in range(100) if bone_id(label)), _COCCYX_ID]
    return Scheme(name, {label: bone_id(label) for label in labels if bone_id(label)}, frozenset(labels))


def _theirs(name: str, names: Mapping[int, str], last_id: int) -> Scheme:
    return Scheme(name, {label: mask_id_of(text) for label, text in names.items()}, frozenset(range(1, last_id + 1)))


VERSE = _ours("VerSe's", [])
PARTS = _ours("a map of parts", [part_id(level, part) for level in LEVELS for part in PART_TABLE])
_V1 = _theirs("those of TotalSegmentator's version 1", NAMES_V1, LAST_ID_V1)
_V2 = _theirs("those of TotalSegmentator's version 2", NAMES_V2, LAST_ID_V2)


def scheme_of(labels: Volume, source: str) -> Scheme:
    """The ids under which the labels make the best spine. VerSe's win a tie; one between the others is refused."""
    blobs = {label: blob for label, blob in blobs_of(labels).items() if blob.volume_ml >= _SMALLEST_ML}
    scores = {scheme: score for scheme in (VERSE, PARTS, _V1, _V2) if (score := _score(scheme, blobs)) is not None}
    best = [scheme for scheme, score in scores.items() if score == max(scores.values())]
    if not best:
        cause = "has one label for everything" if len(blobs) == 1 else "names no vertebra"
        raise InputError(f"{source} {cause}; label each vertebra with VerSe's id (C2 = 2, T1 = 8, L1 = 20).")
    if _order(best[0], blobs) < 0:
        raise InputError(
            f"The ids of {source} are neither VerSe's nor TotalSegmentator's, since under those its vertebrae are "
            "out of order; label them with VerSe's ids (C2 = 2, T1 = 8, L1 = 20), or name the segments."
        )
    if best == [_V1, _V2]:
        label = min(blobs.keys() & _V1.bones.keys() & _V2.bones.keys(), default=min(blobs))
        raise InputError(
            f"{source} has no table of labels, and its ids fit both versions of TotalSegmentator "
            f"({label} is {NAMES_V1.get(label, 'no bone')} in 1 and {NAMES_V2.get(label, 'no bone')} in 2); "
            f"{_NAME_THEM}."
        )
    return best[0]


def _vertebrae(scheme: Scheme, blobs: Mapping[int, Blob]) -> dict[str, Blob | None]:
    """From head to foot, what the scheme takes for each level; None if that cannot be one."""
    found: dict[str, Blob | None] = {}
    for level in LEVELS:
        if own := [blob for label, blob in blobs.items() if scheme.bones.get(label) == VERSE_IDS[level]]:
            blob = merged(own)
            fits = blob.radius_mm < _WIDEST_RADIUS_MM and blob.volume_ml < _LARGEST_ML[region_of(level)]
            found[level] = blob if fits or (level == SACRUM_LEVEL and blob.radius_mm < _WIDEST_SACRUM_MM) else None
    return found


def _order(scheme: Scheme, blobs: Mapping[int, Blob]) -> int:
    """The number of vertebrae that lie below the one named before them, less the number that lie elsewhere."""
    column = [(level, blob) for level, blob in _vertebrae(scheme, blobs).items() if blob]
    total = 0
    for (upper, above), (lower, below) in pairwise(column):
        step_lps = above.centre_lps - below.centre_lps
        reach_mm = _LONGEST_STEP_MM * (usual_index(lower) - usual_index(upper) + 1)
        is_below = 0 < step_lps[2] < reach_mm and np.linalg.norm(step_lps[:2]) < 2 * step_lps[2] + 20
        total += 1 if is_below else -1
    return total


def _score(scheme: Scheme, blobs: Mapping[int, Blob]) -> int | None:
    """None if most of what it takes for vertebrae are not."""
    vertebrae = _vertebrae(scheme, blobs)
    unlike = sum(blob is None for blob in vertebrae.values())
    if 2 * unlike >= len(vertebrae):
        return None
    return _order(scheme, blobs) - unlike - len(blobs.keys() - scheme.known)
