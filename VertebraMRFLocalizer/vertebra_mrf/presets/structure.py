"""A match as a vertebra, for the presets that find one structure and do not count levels."""

from collections.abc import Mapping

from vertebra_mrf.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.matching.sparse_model import Match
from vertebra_mrf.renaming import NAME_DOUBT
from vertebra_mrf.request import Request

UNCALIBRATED = "This preset cannot tell a wrong match from a right one; its confidence is only a likeness."
_DOUBTFUL_LIKENESS = 0.5
_GUESSED_NAME = 0.5  # at most, even if every example was of one level


def structure_of(match: Match, codes: tuple[str, ...], levels: Mapping[str, int], request: Request) -> Vertebra:
    """Without a level in the request, it gets the commonest of `levels`, which counts the examples by level."""

    def landmark(code: str) -> Landmark:
        position = as_point(match.points_lps[code]) if code in match.points_lps else None
        if code in request.pins_lps:
            return Landmark(code, position, "placed", pinned=True)
        return Landmark(code, position, "predicted", match.posteriors.get(code))

    likeness = sum(match.posteriors.values()) / len(codes)
    level = max(levels, key=levels.__getitem__)
    share = min(levels[level] / sum(levels.values()), _GUESSED_NAME) if level else 1.0
    if level and request.level:
        level, share = request.level, 1.0
    reasons = {
        UNCALIBRATED: True,
        "The match is only weakly like the examples.": likeness < _DOUBTFUL_LIKENESS,
        "Some landmarks were not found.": len(match.points_lps) < len(codes),
        "The solver ended undecided, so the points are means of several.": not match.stages.decided,
        f"{NAME_DOUBT}: this model does not count levels.": bool(level) and not request.level,
    }
    review_reasons = tuple(reason for reason, holds in reasons.items() if holds)
    return Vertebra(level, tuple(map(landmark, codes)), likeness, share, review_reasons=review_reasons)
