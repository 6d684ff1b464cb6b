"""Slips in one vertebra's landmarks, found from however many points are placed so far."""

from collections.abc import Mapping

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, TRANSVERSE_TIPS
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.levels import region_of
from vertebra_mrf.geometry.frames import unit

Points = Mapping[str, np.ndarray]

_HEADWARD = np.array([0.0, 0.0, 1.0])
_RANGE_COLUMNS = {"cervical": 0, "thoracic": 1, "lumbar": 2, "sacral": 2}
_SLACK_MM = 1.0  # a collapsed wall or a thick slice must not read as a swap

# Adult cervical, thoracic and lumbar ranges in mm, widened by about a third. A fracture can leave a wall very low.
_SPANS_MM = {
    (("PS", "AS"), ("PI", "AI")): ((8, 28), (8, 50), (16, 54)),
    (("PS", "PI"),): ((5, 24), (6, 38), (9, 42)),
    (("AS", "AI"),): ((3, 24), (2, 38), (4, 44)),
    (("PS", "AI"), ("AS", "PI")): ((11, 34), (12, 58), (20, 65)),
    (("LT", "RT"),): ((32, 105), (25, 115), (40, 140)),
    (("PS", "LT"), ("PS", "RT")): ((16, 56), (18, 68), (24, 80)),
    (("PS", "SP"),): ((18, 75), (26, 92), (30, 90)),
}


def annotation_warnings(level: str, points_lps: Points) -> tuple[Doubt, ...]:
    """Warn of likely mistakes in one vertebra's landmarks.

    One sentence for each likely slip. `points_lps` is by code and may be partial; free names are not checked.
    """
    if not level:
        return ()
    return (*swap_warnings(points_lps, _HEADWARD), *span_warnings(level, points_lps))


def swap_warnings(points_lps: Points, headward: np.ndarray) -> list[Doubt]:
    """Warn of landmarks that look swapped: top for bottom, front for back, or left for right."""
    return [*_upside_down(points_lps, headward), *_back_to_front(points_lps), *_sides(points_lps, headward)]


def _upside_down(points: Points, headward: np.ndarray) -> list[Doubt]:
    return [
        Doubt("upside-down", upper=upper, lower=lower)
        for upper, lower in (("PS", "PI"), ("AS", "AI"))
        if upper in points and lower in points and (points[upper] - points[lower]) @ headward < -_SLACK_MM
    ]


def _back_to_front(points: Points) -> list[Doubt]:
    depths = _depths(points)
    if len(depths) == 2 and depths[0] @ depths[1] < 0:
        return [Doubt("endplate-reversed")]
    tips = [points[code] for code in (*TRANSVERSE_TIPS, "SP") if code in points]
    if depths and tips and (np.mean(tips, axis=0) - _body_centre(points)) @ unit(np.sum(depths, axis=0)) < -5:
        return [Doubt("back-to-front")]
    return []


def _sides(points: Points, headward: np.ndarray) -> list[Doubt]:
    """Left comes from the vertebra's own back, so that a prone patient entered as supine raises no alarm."""
    depths = _depths(points)
    if not depths or _back_to_front(points):
        return []
    left = unit(np.cross(sum(depths), headward))
    wrong = [
        Doubt(kind)
        for code, sign, kind in (("LT", 1, "left-tip-on-right"), ("RT", -1, "right-tip-on-left"))
        if code in points and sign * (points[code] - _body_centre(points)) @ left < -_SLACK_MM
    ]
    return [Doubt("both-sides-swapped")] if len(wrong) == 2 else wrong


def span_warnings(level: str, points: Points) -> list[Doubt]:
    """Warn of distances between landmarks that no adult's vertebra of this level has."""
    warnings = []
    for pairs, ranges_mm in _SPANS_MM.items():
        low_mm, high_mm = ranges_mm[_RANGE_COLUMNS[region_of(level)]]
        for a, b in pairs:
            if a in points and b in points and not low_mm <= (mm := np.linalg.norm(points[a] - points[b])) <= high_mm:
                warnings.append(
                    Doubt("odd-distance", first=a, second=b, mm=round(mm), low=low_mm, high=high_mm, level=level)
                )
    return warnings


def _depths(points: Points) -> list[np.ndarray]:
    """From front to back along each endplate that has both corners."""
    return [points[p] - points[a] for p, a in (("PS", "AS"), ("PI", "AI")) if p in points and a in points]


def _body_centre(points: Points) -> np.ndarray:
    return np.mean([points[code] for code in CORNERS if code in points], axis=0)
