"""Slips in one vertebra's landmarks, found from however many points are placed so far."""

from collections.abc import Mapping

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, TRANSVERSE_TIPS
from vertebra_mrf.anatomy.frames import unit

Points = Mapping[str, np.ndarray]

_HEADWARD = np.array([0.0, 0.0, 1.0])
_REGIONS = {"C": "cervical", "T": "thoracic", "L": "lumbar", "S": "lumbar"}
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


def annotation_warnings(level: str, points_lps: Points) -> tuple[str, ...]:
    """One sentence for each likely slip. `points_lps` is by code and may be partial; free names are not checked."""
    if level[:1] not in _REGIONS:
        return ()
    return (*swap_warnings(points_lps, _HEADWARD), *span_warnings(level, points_lps))


def swap_warnings(points_lps: Points, headward: np.ndarray) -> list[str]:
    """Top for bottom, front for back, or left for right."""
    return [*_upside_down(points_lps, headward), *_back_to_front(points_lps), *_sides(points_lps, headward)]


def _upside_down(points: Points, headward: np.ndarray) -> list[str]:
    return [
        f"Top and bottom look swapped: {upper} lies below {lower}."
        for upper, lower in (("PS", "PI"), ("AS", "AI"))
        if upper in points and lower in points and (points[upper] - points[lower]) @ headward < -_SLACK_MM
    ]


def _back_to_front(points: Points) -> list[str]:
    depths = _depths(points)
    if len(depths) == 2 and depths[0] @ depths[1] < 0:
        return ["Front and back look swapped on one endplate."]
    tips = [points[code] for code in (*TRANSVERSE_TIPS, "SP") if code in points]
    if depths and tips and (np.mean(tips, axis=0) - _body_centre(points)) @ unit(np.sum(depths, axis=0)) < -5:
        return ["Front and back look swapped: the processes lie in front of the body."]
    return []


def _sides(points: Points, headward: np.ndarray) -> list[str]:
    """Left comes from the vertebra's own back, so that a prone patient entered as supine raises no alarm."""
    depths = _depths(points)
    if not depths or _back_to_front(points):
        return []
    left = unit(np.cross(sum(depths), headward))
    wrong = [
        f"{code} lies on the patient's {side}"
        for code, sign, side in (("LT", 1, "right"), ("RT", -1, "left"))
        if code in points and sign * (points[code] - _body_centre(points)) @ left < -_SLACK_MM
    ]
    return [f"The sides look swapped: {' and '.join(wrong)}."] if wrong else []


def span_warnings(level: str, points: Points) -> list[str]:
    """Distances that no adult's vertebra of this level has."""
    region = _REGIONS[level[0]]
    warnings = []
    for pairs, ranges_mm in _SPANS_MM.items():
        low_mm, high_mm = ranges_mm[("cervical", "thoracic", "lumbar").index(region)]
        for a, b in pairs:
            if a in points and b in points and not low_mm <= (mm := np.linalg.norm(points[a] - points[b])) <= high_mm:
                warnings.append(f"{a} and {b} are {mm:.0f} mm apart; expect {low_mm} to {high_mm} mm at {level}.")
    return warnings


def _depths(points: Points) -> list[np.ndarray]:
    """From front to back along each endplate that has both corners."""
    return [points[p] - points[a] for p, a in (("PS", "AS"), ("PI", "AI")) if p in points and a in points]


def _body_centre(points: Points) -> np.ndarray:
    return np.mean([points[code] for code in CORNERS if code in points], axis=0)
