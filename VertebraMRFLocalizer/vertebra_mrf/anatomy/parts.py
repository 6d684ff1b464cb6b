"""The table of a level's parts, and the ids, names and colours of all that a label map may hold."""

from dataclasses import dataclass

from vertebra_mrf.anatomy.levels import VERSE_IDS, Colour, level_colour

Term = tuple[str, str]
"""A SNOMED CT code and its meaning."""


@dataclass(frozen=True)
class Part:
    """In a map of parts it has its level's id plus `offset`. Its colour is the level's, mixed with `tint`."""

    name: str
    offset: int
    term: Term
    is_bone: bool
    tint: Colour
    tint_share: float


@dataclass(frozen=True)
class MaskSegment:
    """What a file says of one id of a label map. A part lies `within` its bone. `terminology` is Slicer's entry."""

    label: int
    name: str
    colour: Colour
    term: Term
    within: Term | None = None
    terminology: str = ""
    review_reasons: tuple[str, ...] = ()


_PARTS = (
    Part("body", 0, ("3572006", "Vertebral body"), True, (0.0, 0.0, 0.0), 0.0),
    Part("arch", 100, ("40265002", "Arch of vertebra"), True, (0.0, 0.0, 0.0), 0.35),
    Part("disc", 200, ("360499006", "Intervertebral disc"), False, (0.92, 0.95, 1.0), 0.75),
    Part("canal", 300, ("61853006", "Vertebral canal"), False, (0.25, 0.35, 0.75), 0.75),
)
PART_TABLE = {part.name: part for part in _PARTS}
"""The arch includes the processes, and a level's disc is the one below it."""

SACRUM_LEVEL = "S1"
"""The level whose mask is the whole sacrum."""

SACRUM_TERM: Term = ("54735007", "Sacrum")
HIP_TERM: Term = ("29836001", "Hip")
FEMUR_TERM: Term = ("71341001", "Femur")
HIP_IDS = {"left": 40, "right": 41}
FEMUR_IDS = {"left": 42, "right": 43}
LEVELS_BY_ID = {mask_id: level for level, mask_id in VERSE_IDS.items()}

_PARTS_BY_ID = {VERSE_IDS[level] + part.offset: (level, part.name) for level in VERSE_IDS for part in _PARTS}


def part_id(level: str, part: str) -> int:
    """`("L3", "arch")` gives 122."""
    return VERSE_IDS[level] + PART_TABLE[part].offset


def part_of(label: int) -> tuple[str, str] | None:
    """The level and the part that an id of a map of parts stands for."""
    return _PARTS_BY_ID.get(label)


def bone_id(label: int) -> int:
    """The id of the whole bone that an id belongs to; 0 for a disc, a canal or anything unknown."""
    if found := part_of(label):
        return VERSE_IDS[found[0]] if PART_TABLE[found[1]].is_bone else 0
    return label if label in (*HIP_IDS.values(), *FEMUR_IDS.values()) else 0


def is_whole_bone(level: str, part: str | None) -> bool:
    """The sacrum is not divided, so its "body" is all of it."""
    return part is None or (level, part) == (SACRUM_LEVEL, "body")


def segment_name(level: str, part: str | None = None) -> str:
    """Such as "L3", "Sacrum" or "L3 arch"."""
    if is_whole_bone(level, part):
        return SACRUM_TERM[1] if level == SACRUM_LEVEL else level
    return f"{level} {part}"


def segment_colour(level: str, part: str | None = None) -> Colour:
    """RGB from 0 to 1."""
    row = PART_TABLE[part or "body"]
    pairs = zip(level_colour(level), row.tint, strict=True)
    red, green, blue = (round(own + row.tint_share * (tint - own), 3) for own, tint in pairs)
    return red, green, blue
