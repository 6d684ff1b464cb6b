"""The spine's curves as seen from the front, each with its end vertebrae and Cobb's angle."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from vertebra_mrf.anatomy.levels import region_of

_LEAST_TURN_DEG = 5.0  # less is no more than the error of two tilts and a slightly uneven body
_AS_STEEP_DEG = 0.7
_FEWEST_OF_TRUNK = 3


@dataclass(frozen=True)
class Curve:
    """One curve of the spine, as seen from the front.

    Attributes
    ----------
    upper, lower : str
        Its end vertebrae.
    convex_to : {"left", "right"}
        The patient's side to which it bulges.
    angle_deg : float
        Between the upper endplate of the one and the lower endplate of the other.
    """

    upper: str
    lower: str
    convex_to: Literal["left", "right"]
    angle_deg: float


def curves_of(tilts_deg: Mapping[str, tuple[float, float]]) -> list[Curve]:
    """From the tilts of each level's upper and lower endplate, head to foot, positive where the left side is higher.

    A straight spine has one: its largest. The neck counts only if little else is in view, as a head may lie askew.
    """
    known = {level: pair for level, pair in tilts_deg.items() if np.isfinite(pair).all()}
    trunk = [level for level in known if region_of(level) != "cervical"]
    levels = trunk if len(trunk) >= _FEWEST_OF_TRUNK else list(known)
    if len(levels) < 2:
        return []
    tilts = np.array([np.mean(known[level]) for level in levels])
    curves = []
    for first, last in pairwise(_turning_points(tilts)):
        sign = 1 if tilts[first] > tilts[last] else -1
        span = sign * tilts[first : last + 1]
        slack = min(_AS_STEEP_DEG, (span[0] - span[-1]) / 4)
        # Of vertebrae that are tilted alike, the one nearer the apex is the end.
        upper = np.flatnonzero(span[:-1] >= span[0] - slack)[-1]
        lower = upper + 1 + np.flatnonzero(span[upper + 1 :] <= span[-1] + slack)[0]
        top, foot = levels[first + upper], levels[first + lower]
        angle_deg = max(sign * (known[top][0] - known[foot][1]), 0.0)
        curves.append(Curve(top, foot, "left" if sign > 0 else "right", float(angle_deg)))
    return curves


def _turning_points(tilts: np.ndarray) -> list[int]:
    """The two extremes, and then each further pair of peak and trough that differ enough."""
    points = sorted({int(tilts.argmax()), int(tilts.argmin())}) if np.ptp(tilts) else [0, len(tilts) - 1]
    while True:
        options: list[tuple[float, list[int]]] = []
        for end, beyond in ((points[0], range(points[0])), (points[-1], range(points[-1] + 1, len(tilts)))):
            options += [(abs(tilts[n] - tilts[end]), [n]) for n in beyond]
        for first, last in pairwise(points):
            sign = np.sign(tilts[last] - tilts[first])
            options += [
                (sign * (tilts[a] - tilts[b]), [a, b]) for a in range(first + 1, last) for b in range(a + 1, last)
            ]
        turn_deg, added = max(options, default=(0.0, []))
        if turn_deg < _LEAST_TURN_DEG:
            return points
        points = sorted(points + added)
