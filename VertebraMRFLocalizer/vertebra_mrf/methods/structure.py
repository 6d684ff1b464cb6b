"""A match as a vertebra, for the presets that find one structure and do not count levels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra, as_point
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching.sparse_model import Match
from vertebra_mrf.methods.protocol import Localizer, Request
from vertebra_mrf.progress import Progress, silent

_WEAK_SIMILARITY = 0.5
_GUESSED_NAME = 0.5  # at most, even if every example was of one level


class StructureLocalizer(ABC):
    """The part of the `Localizer` protocol that such methods share."""

    only_levels = None
    caveats = ()

    @property
    @abstractmethod
    def codes(self) -> tuple[str, ...]: ...

    @abstractmethod
    def localize(self, volume: Volume, request: Request, progress: Progress = silent) -> Localization: ...

    def refit(self, volume: Volume, vertebra: Vertebra) -> Vertebra:
        pinned = {mark.code for mark in vertebra.landmarks if mark.pinned} & set(self.codes)
        pins_lps = {code: point for code, point in vertebra.points_lps.items() if code in pinned}
        found = self.localize(volume, Request(vertebra.centre_lps, vertebra.level or None, pins_lps)).vertebrae
        return vertebra.with_unpinned_from(found[0]) if found else vertebra

    def completed_by(self, bundled: Callable[[], Localizer]) -> Localizer:
        return self


def structure_of(match: Match, codes: tuple[str, ...], levels: Mapping[str, int], request: Request) -> Vertebra:
    """Turn a match into a vertebra, with its confidence and doubts.

    Without a level in the request, it gets the commonest of `levels`, which counts the examples by level.
    """

    def landmark(code: str) -> Landmark:
        position = as_point(match.points_lps[code]) if code in match.points_lps else None
        if code in request.pins_lps:
            return Landmark(code, position, "placed", pinned=True)
        return Landmark(code, position, "predicted", match.posteriors.get(code))

    similarity = sum(match.posteriors.values()) / len(codes)
    level = max(levels, key=levels.__getitem__)
    share = min(levels[level] / sum(levels.values()), _GUESSED_NAME) if level else 1.0
    if level and request.level:
        level, share = request.level, 1.0
    reasons = {
        "uncalibrated": True,
        "weak-match": similarity < _WEAK_SIMILARITY,
        "points-not-found": len(match.points_lps) < len(codes),
        "undecided": not match.stages.decided,
        "level-not-counted": bool(level) and not request.level,
    }
    review_reasons = tuple(Doubt(kind) for kind, holds in reasons.items() if holds)
    return Vertebra(level, tuple(map(landmark, codes)), similarity, share, review_reasons=review_reasons)
