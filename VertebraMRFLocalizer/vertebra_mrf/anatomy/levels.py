"""Names of vertebrae."""

from vertebra_mrf.errors import InputError

LEVELS = (
    *(f"C{n}" for n in range(1, 8)),
    *(f"T{n}" for n in range(1, 14)),
    *(f"L{n}" for n in range(1, 7)),
    "S1",
)
"""From head to foot, with the variants T13 and L6."""

USUAL_LEVELS = tuple(level for level in LEVELS if level not in ("T13", "L6"))

VERSE_IDS = {**{level: n for n, level in enumerate(USUAL_LEVELS[:-1], 1)}, "L6": 25, "S1": 26, "T13": 28}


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
    """Place in `USUAL_LEVELS`. A variant counts as the level above it, which it resembles."""
    return USUAL_LEVELS.index({"T13": "T12", "L6": "L5"}.get(level, level))


def level_colour(level: str) -> tuple[float, float, float]:
    """RGB from 0 to 1. Neighbours differ clearly, and a level keeps its colour everywhere."""
    palette = (
        (0.95, 0.35, 0.35),
        (0.30, 0.75, 0.95),
        (0.98, 0.80, 0.20),
        (0.70, 0.50, 0.95),
        (0.35, 0.85, 0.45),
        (0.98, 0.55, 0.20),
        (0.25, 0.90, 0.85),
        (0.95, 0.50, 0.80),
    )
    return palette[LEVELS.index(level) % len(palette) if level in LEVELS else 2]
