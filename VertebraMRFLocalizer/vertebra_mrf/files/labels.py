"""From labelled points, in a file or a scene, to vertebrae."""

import re
from collections.abc import Iterable

from vertebra_mrf.anatomy.landmarks import Landmark, Point, Vertebra
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.descriptions import Description, parse_description

LabelledPoint = tuple[str, Point | None, str]
"""A label, a position in LPS unless the point is missing, and a description."""

_LABEL = re.compile(r"([CTLS]\d+) ?[-_\u2010-\u2015\u2212] ?(.+)")


def parse_label(label: str) -> tuple[str, str]:
    """Split a label into level and code.

    `" l3 - ps"` gives `("L3", "PS")`. A free name has the level `""` and keeps its case.
    """
    text = " ".join(label.split())
    match = _LABEL.fullmatch(text.upper())
    return (match[1], match[2]) if match and match[1] in LEVELS else ("", text)


def vertebrae_of(points: Iterable[LabelledPoint], source: str) -> tuple[Vertebra, ...]:
    """Group points by level, from head to foot, with free names last. `source` names them in messages."""
    groups: dict[str, dict[str, tuple[Landmark, Description]]] = {}
    for number, (label, position_lps, text) in enumerate(points, 1):
        level, code = parse_label(label)
        if not code:
            raise InputError(f"Point {number} of {source} has no label; name it, as in L3-PS, or delete it.")
        group = groups.setdefault(level, {})
        if code.casefold() in group:
            raise InputError(f"The label '{label.strip()}' occurs twice in {source}; rename or delete one of them.")
        known = parse_description(text)
        mark = Landmark(code, position_lps, known.origin, known.confidence, known.pinned, known.at_border)
        group[code.casefold()] = mark, known
    return tuple(
        _vertebra(level, *zip(*groups[level].values(), strict=True)) for level in (*LEVELS, "") if level in groups
    )


def _vertebra(level: str, landmarks: tuple[Landmark, ...], known: tuple[Description, ...]) -> Vertebra:
    return Vertebra(
        level,
        landmarks,
        confidence=min((k.vertebra_confidence for k in known if k.vertebra_confidence is not None), default=1.0),
        level_confidence=min((k.level_confidence for k in known if k.level_confidence is not None), default=1.0),
        runner_up_level=next((k.runner_up_level for k in known if k.runner_up_level in LEVELS), None),
        review_reasons=tuple(dict.fromkeys(reason for k in known for reason in k.review_reasons)),
    )
