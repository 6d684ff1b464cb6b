"""From what other programs and people call a segment to its id."""

import re

from vertebra_mrf.anatomy.levels import LEVEL_TABLE, VERSE_IDS
from vertebra_mrf.anatomy.parts import (
    FEMUR_IDS,
    FEMUR_TERM,
    HIP_IDS,
    HIP_TERM,
    PART_TABLE,
    SACRUM_LEVEL,
    SACRUM_TERM,
    bone_id,
    part_id,
)

_FILLERS = {"vertebra", "vertebrae", "vertebral", "vert", "bone", "of", "intervertebral", "spinal"}
_PAIRED = {"hip": HIP_IDS, "femur": FEMUR_IDS}
_WORDS_BY_CODE = {
    **{level.snomed_code: level.name for level in LEVEL_TABLE.values() if level.snomed_code},
    **{part.term[0]: part.name for part in PART_TABLE.values()},
    SACRUM_TERM[0]: "sacrum",
    HIP_TERM[0]: "hip",
    FEMUR_TERM[0]: "femur",
    "7771000": "left",
    "24028007": "right",
}


def mask_id_of(name: str, terminology: str = "") -> int:
    """VerSe's id of the bone that a segment is, or is a part of; 0 for any other segment.

    `terminology` is Slicer's entry. The name rules, since renaming a segment leaves its term as it was.
    """
    return bone_id(part_id_of(name, terminology))


def part_id_of(name: str, terminology: str = "") -> int:
    """As `mask_id_of`, but an arch, a disc or a canal has its id in a map of parts."""
    codes = re.findall(r"SCT\^(\d+)\^", "~".join(terminology.split("~")[2:]))  # after the context and the category
    known = [_WORDS_BY_CODE.get(code, "") for code in codes]
    return _id_in(name) or (_id_in(" ".join(known)) if known and known[0] else 0)


def _id_in(name: str) -> int:
    """Understands "L3", "vertebrae_L3", "Th12 vertebra", "L3 arch", "Sacrum" and "hip_left", but not "L3 screw"."""
    words = {re.sub(r"^th(?=\d)", "t", word) for word in re.findall(r"[^\W_]+", name.lower())} - _FILLERS
    for bone, ids in _PAIRED.items():
        for side, label in ids.items():
            if words == {bone, side}:
                return label
    parts = words & PART_TABLE.keys()
    levels = {SACRUM_LEVEL if word == "sacrum" else word.upper() for word in words - parts}
    if len(levels) == 1 and len(parts) <= 1 and levels <= VERSE_IDS.keys():
        return part_id(levels.pop(), parts.pop() if parts else "body")
    return 0
