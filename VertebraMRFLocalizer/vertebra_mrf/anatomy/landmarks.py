"""Landmarks, vertebrae and a scan's result: what every interface passes round."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.counts import Count
from vertebra_mrf.anatomy.doubts import Doubt, as_doubts
from vertebra_mrf.anatomy.levels import parse_level
from vertebra_mrf.saveable import Saveable

Point = tuple[float, float, float]
Origin = Literal["placed", "accepted", "predicted"]


def as_point(position: np.ndarray) -> Point:
    x, y, z = map(float, position)
    return x, y, z


@dataclass(frozen=True)
class Landmark:
    """One point of a vertebra, or of other anatomy.

    Attributes
    ----------
    code : str
        Such as ``"PS"``, or a free name.
    position_lps : tuple of 3 floats, or None
        In millimetres. None for a missing point.
    origin : {"placed", "accepted", "predicted"}
        Whether a person placed it, a person accepted a prediction, or nobody has confirmed it.
    confidence : float or None
        The probability that a prediction is within 4 mm. The ``thesis`` and ``gvf`` presets give only a likeness.
    pinned : bool
        Whether `refit` keeps it where it is.
    at_border : bool
        A predicted corner at the scan's border may truly lie beyond it, so nothing is measured from it.
    """

    code: str
    position_lps: Point | None
    origin: Origin = "placed"
    confidence: float | None = None
    pinned: bool = False
    at_border: bool = False


@dataclass(frozen=True)
class Vertebra:
    """The landmarks of one level, and how far to trust them.

    Attributes
    ----------
    level : str
        Such as ``"L3"``; an unknown one raises `InputError`. Freely named points form one entry of the level ``""``.
    landmarks : tuple of Landmark
        Missing points are among them.
    confidence : float
        The probability that the points are within 4 mm on average.
    level_confidence : float
        The probability that the name is right.
    runner_up_level : str or None
        The next likeliest name.
    review_reasons : tuple of Doubt
        Why a person should look at it.
    pose_centre_lps : tuple of 3 floats, or None
        The localiser's estimate of the body's centre, which exists even when corners are missing.
    """

    level: str
    landmarks: tuple[Landmark, ...]
    confidence: float = 1.0
    level_confidence: float = 1.0
    runner_up_level: str | None = None
    review_reasons: tuple[Doubt, ...] = ()
    pose_centre_lps: Point | None = None

    def __post_init__(self) -> None:
        if self.level:
            object.__setattr__(self, "level", parse_level(self.level))
        object.__setattr__(self, "review_reasons", as_doubts(self.review_reasons))

    @property
    def needs_review(self) -> bool:
        """Whether there is any reason for review."""
        return bool(self.review_reasons)

    @property
    def level_doubts(self) -> tuple[Doubt, ...]:
        """The reasons for review that concern its name."""
        return tuple(doubt for doubt in self.review_reasons if doubt.is_about_level)

    @property
    def point_doubts(self) -> tuple[Doubt, ...]:
        """All other reasons for review."""
        return tuple(doubt for doubt in self.review_reasons if not doubt.is_about_level)

    def has_doubt(self, kind: str) -> bool:
        """Tell whether a reason for review is of this kind, such as `"off-bone"`."""
        return any(doubt.kind == kind for doubt in self.review_reasons)

    @property
    def points_lps(self) -> dict[str, np.ndarray]:
        """Positions by code, without the missing points."""
        return {mark.code: np.array(mark.position_lps) for mark in self.landmarks if mark.position_lps is not None}

    @property
    def origins(self) -> list[Origin]:
        """The origin of each point that is not missing."""
        return [mark.origin for mark in self.landmarks if mark.position_lps is not None]

    @property
    def centre_lps(self) -> np.ndarray | None:
        """The mean of the four corners, or else the best estimate there is."""
        points = self.points_lps
        corners = [points[code] for code in CORNERS if code in points]
        if len(corners) < 4 and self.pose_centre_lps is not None:
            return np.array(self.pose_centre_lps)
        return np.mean(corners or list(points.values()), axis=0) if points else None

    @property
    def body_centre_lps(self) -> np.ndarray | None:
        """As `centre_lps`, but None if no point of the body is known: processes lie far behind it."""
        is_known = self.pose_centre_lps is not None or any(code in CORNERS for code in self.points_lps)
        return self.centre_lps if is_known else None

    def label(self, code: str) -> str:
        """Give the label of one of its points, such as `"L3-PS"` for `"PS"`."""
        return f"{self.level}-{code}" if self.level else code

    def with_reasons(self, reasons: Iterable[Doubt]) -> "Vertebra":
        """Return a copy with further reasons for review."""
        return replace(self, review_reasons=(*self.review_reasons, *reasons))

    def with_unpinned_from(self, solved: "Vertebra") -> "Vertebra":
        """Return `solved` with this one's order of points, its pinned points and any that `solved` lacks."""
        fresh = {mark.code: mark for mark in solved.landmarks}
        pairs = [(mark, fresh.pop(mark.code, mark)) for mark in self.landmarks]
        return replace(solved, landmarks=(*(old if old.pinned else new for old, new in pairs), *fresh.values()))


@dataclass(frozen=True)
class MatchStages:
    """What the MRF saw and chose for one vertebra, before refinement."""

    candidates_lps: Mapping[str, np.ndarray]
    matched_lps: Mapping[str, np.ndarray]
    edges: tuple[tuple[str, str], ...]
    quality: float
    bound: float
    decided: bool = True


@dataclass(frozen=True)
class Localization(Saveable):
    """A scan's landmarks, as `localize` and `read_landmarks` give them.

    Attributes
    ----------
    vertebrae : tuple of Vertebra
        From head to foot.
    notes : tuple of str
        What the user should know about the whole scan, such as a doubtful header.
    stages : tuple
        For each vertebra, the MRF's candidates, graph and match before refinement. Files do not keep them.
    seconds : mapping of str to float
        The time that each stage took.
    count : Count or None
        What the names were counted from, the counts, and any variant with its other numbering.
    is_untouched : bool
        Whether it is the localiser's own result. Only then may a later run replace its landmark file.
    """

    vertebrae: tuple[Vertebra, ...]
    notes: tuple[str, ...] = ()
    stages: tuple[MatchStages, ...] = field(default=(), compare=False, repr=False)
    seconds: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    count: Count | None = field(default=None, compare=False)
    is_untouched: bool = field(default=False, init=False, compare=False, repr=False)

    def as_untouched(self) -> "Localization":
        """Return a copy that counts as the localiser's own result. A changed copy of that is somebody's work again."""
        untouched = replace(self)
        object.__setattr__(untouched, "is_untouched", True)
        return untouched

    @property
    def points_lps(self) -> dict[str, np.ndarray]:
        """Positions by label, such as `"L3-PS"`, without the missing points."""
        return {v.label(code): point for v in self.vertebrae for code, point in v.points_lps.items()}


def carried(vertebrae: tuple[Vertebra, ...], move: Callable[[np.ndarray], np.ndarray]) -> tuple[Vertebra, ...]:
    """The vertebrae with all their points moved, by one call of `move`."""
    old = [p for v in vertebrae for p in (v.pose_centre_lps, *(mark.position_lps for mark in v.landmarks)) if p]
    if not old:
        return vertebrae
    new = dict(zip(old, map(as_point, move(np.array(old))), strict=True))
    return tuple(
        replace(
            v,
            pose_centre_lps=v.pose_centre_lps and new[v.pose_centre_lps],
            landmarks=tuple(replace(m, position_lps=m.position_lps and new[m.position_lps]) for m in v.landmarks),
        )
        for v in vertebrae
    )
