"""The table of levels. A new level is a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from vertebra_mrf.anatomy.codes import STANDARD_CODES
from vertebra_mrf.errors import InputError

Colour = tuple[float, float, float]
Region = Literal["cervical", "thoracic", "lumbar", "sacral"]

_RED, _BLUE, _YELLOW, _VIOLET = (0.95, 0.35, 0.35), (0.30, 0.75, 0.95), (0.98, 0.80, 0.20), (0.70, 0.50, 0.95)
_GREEN, _ORANGE, _TEAL, _PINK = (0.35, 0.85, 0.45), (0.98, 0.55, 0.20), (0.25, 0.90, 0.85), (0.95, 0.50, 0.80)


@dataclass(frozen=True)
class Level:
    """`mask_id` is VerSe's, and `snomed_code` SNOMED CT's if it has one. Neighbours differ clearly in `colour`.

    `below` has the levels that may follow, each with its rate relative to the usual one. `only_codes` are its
    landmarks, unless it has them all. A level that only some people have `resembles` one that all have.
    """

    name: str
    region: Region
    mask_id: int
    snomed_code: str | None
    colour: Colour
    below: Mapping[str, float]
    only_codes: tuple[str, ...] | None = None
    resembles: str | None = None


_LEVELS = (
    Level("C1", "cervical", 1, "14806007", _RED, {"C2": 1.0}, only_codes=()),
    Level("C2", "cervical", 2, "39976000", _BLUE, {"C3": 1.0}, only_codes=("PI", "AI")),
    Level("C3", "cervical", 3, "113205007", _YELLOW, {"C4": 1.0}),
    Level("C4", "cervical", 4, "5329002", _VIOLET, {"C5": 1.0}),
    Level("C5", "cervical", 5, "36978003", _GREEN, {"C6": 1.0}),
    Level("C6", "cervical", 6, "36054005", _ORANGE, {"C7": 1.0}),
    Level("C7", "cervical", 7, "87391001", _TEAL, {"T1": 1.0}),
    Level("T1", "thoracic", 8, "64864005", _PINK, {"T2": 1.0}),
    Level("T2", "thoracic", 9, "53733008", _RED, {"T3": 1.0}),
    Level("T3", "thoracic", 10, "1626008", _BLUE, {"T4": 1.0}),
    Level("T4", "thoracic", 11, "73071006", _YELLOW, {"T5": 1.0}),
    Level("T5", "thoracic", 12, "56401006", _VIOLET, {"T6": 1.0}),
    Level("T6", "thoracic", 13, "45296009", _GREEN, {"T7": 1.0}),
    Level("T7", "thoracic", 14, "62487009", _ORANGE, {"T8": 1.0}),
    Level("T8", "thoracic", 15, "11068009", _TEAL, {"T9": 1.0}),
    Level("T9", "thoracic", 16, "82687006", _PINK, {"T10": 1.0}),
    Level("T10", "thoracic", 17, "7610001", _RED, {"T11": 1.0}),
    Level("T11", "thoracic", 18, "12989004", _BLUE, {"T12": 1.0, "L1": 0.01}),
    Level("T12", "thoracic", 19, "23215003", _YELLOW, {"L1": 1.0, "T13": 0.01}),
    Level("T13", "thoracic", 28, None, _VIOLET, {"L1": 1.0}, resembles="T12"),
    Level("L1", "lumbar", 20, "66794005", _GREEN, {"L2": 1.0}),
    Level("L2", "lumbar", 21, "14293000", _ORANGE, {"L3": 1.0}),
    Level("L3", "lumbar", 22, "36470004", _TEAL, {"L4": 1.0}),
    Level("L4", "lumbar", 23, "11994002", _PINK, {"L5": 1.0, "S1": 0.01}),
    Level("L5", "lumbar", 24, "49668003", _RED, {"S1": 1.0, "L6": 0.015}),
    Level("L6", "lumbar", 25, None, _BLUE, {"S1": 1.0}, resembles="L5"),
    Level("S1", "sacral", 26, "65985001", _YELLOW, {}, only_codes=("PS", "AS")),
)
LEVEL_TABLE = {level.name: level for level in _LEVELS}

LEVELS = tuple(LEVEL_TABLE)
"""From head to foot, with the variants T13 and L6."""

USUAL_LEVELS = tuple(level.name for level in _LEVELS if not level.resembles)
VERSE_IDS = {level.name: level.mask_id for level in _LEVELS}
STEP_RATES = {(level.name, lower): rate for level in _LEVELS for lower, rate in level.below.items()}
"""By upper and lower level, for each pair that can be neighbours."""


def parse_level(text: str) -> str:
    """`" l3"` gives `"L3"`."""
    level = text.strip().upper()
    if level not in LEVELS:
        raise InputError(f"'{text}' is not a level; use C1 to C7, T1 to T13, L1 to L6 or S1.")
    return level


def parse_levels(text: str) -> tuple[str, ...]:
    """The levels of a list of ranges such as `"L1-L5"` or `"C7,T10-L2"`, from head to foot."""
    chosen: set[str] = set()
    for item in text.split(","):
        ends = sorted(LEVELS.index(parse_level(end)) for end in item.split("-", 1))
        chosen.update(LEVELS[ends[0] : ends[-1] + 1])
    return tuple(level for level in LEVELS if level in chosen)


def usual_index(level: str) -> int:
    """Place in `USUAL_LEVELS`. A variant counts as the level that it resembles."""
    return USUAL_LEVELS.index(LEVEL_TABLE[level].resembles or level)


def region_of(level: str) -> Region:
    return LEVEL_TABLE[level].region


def is_of_trunk(level: str) -> bool:
    return region_of(level) in ("thoracic", "lumbar")


def codes_at(level: str, codes: tuple[str, ...] = STANDARD_CODES) -> tuple[str, ...]:
    """Those of `codes` that exist at a level: S1 has only its upper endplate and C2 only its lower one."""
    only = LEVEL_TABLE[level].only_codes if level else None
    return codes if only is None else tuple(code for code in codes if code in only)


def level_colour(level: str) -> Colour:
    """RGB from 0 to 1. Freely named points are yellow."""
    return LEVEL_TABLE[level].colour if level in LEVEL_TABLE else _YELLOW
