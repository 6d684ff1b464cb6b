"""What we know about a point, as the readable text of its description: the one field that Slicer always keeps.

For example `"Spinous process tip; predicted; confidence 0.97; pinned"`. A vertebra's first point also carries
that vertebra's confidences and reasons for review.
"""

import re
from dataclasses import dataclass
from typing import get_args

from vertebra_mrf.anatomy.codes import full_name
from vertebra_mrf.anatomy.doubts import Doubt, as_doubts
from vertebra_mrf.anatomy.landmarks import Landmark, Origin, Vertebra

_REVIEW = "; review: "
_AT_BORDER = "at the border"
_SHARE = r" (0(?:\.\d+)?|1(?:\.0+)?)"


@dataclass(frozen=True)
class Description:
    """The fields of a `Landmark`, then those of its `Vertebra`, where the text has them."""

    origin: Origin
    confidence: float | None
    pinned: bool
    at_border: bool
    vertebra_confidence: float | None
    level_confidence: float | None
    runner_up_level: str | None
    review_reasons: tuple[Doubt, ...]


def description_of(landmark: Landmark, vertebra: Vertebra | None = None) -> str:
    """Write a point's description.

    The full name, origin, confidence and pin; on the first point of `vertebra`, also what is known of that.
    """
    parts = [full_name(landmark.code), landmark.origin]
    if landmark.confidence is not None:
        parts.append(f"confidence {_share(landmark.confidence)}")
    if landmark.pinned:
        parts.append("pinned")
    if landmark.at_border and landmark.origin == "predicted":
        parts.append(_AT_BORDER)
    if vertebra is None or landmark.code != vertebra.landmarks[0].code:
        return "; ".join(parts)
    if vertebra.confidence < 1:
        parts.append(f"vertebra confidence {_share(vertebra.confidence)}")
    if vertebra.level_confidence < 1:
        parts.append(f"level confidence {_share(vertebra.level_confidence)}")
    if vertebra.runner_up_level:
        parts.append(f"or else {vertebra.runner_up_level}")
    return _REVIEW.join(["; ".join(parts), *map(Doubt.stored, vertebra.review_reasons)])


def parse_description(text: str) -> Description:
    """Read `description_of`'s text. Any other text is that of a point which somebody placed."""
    head, *reasons = text.split(_REVIEW)
    parts = [part.strip() for part in head.split(";")]

    def value(pattern: str) -> str | None:
        return next((match[1] for part in parts if (match := re.fullmatch(pattern, part))), None)

    def share(name: str) -> float | None:
        return None if (found := value(name + _SHARE)) is None else float(found)

    return Description(
        origin=next((origin for origin in get_args(Origin) if origin in parts), "placed"),
        confidence=share("confidence"),
        pinned="pinned" in parts,
        at_border=_AT_BORDER in parts,
        vertebra_confidence=share("vertebra confidence"),
        level_confidence=share("level confidence"),
        runner_up_level=value(r"or else ([CTLS]\d+)"),
        review_reasons=as_doubts(reasons),
    )


def _share(value: float) -> str:
    return f"{round(value, 3):g}"
