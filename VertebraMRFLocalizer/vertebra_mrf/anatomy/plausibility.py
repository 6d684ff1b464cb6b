"""Landmarks that no spine could have, judged along the spine's own direction."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.checks import span_warnings, swap_warnings
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.levels import LEVELS, STEP_RATES, USUAL_LEVELS, region_of
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.frames import unit

NEIGHBOURS = {pair for pair, rate in STEP_RATES.items() if rate == 1 or pair[1] not in USUAL_LEVELS}
"""Without T11-L1 and L4-S1, which may also lie round a hidden vertebra."""

_MAX_DISC_MM = {"cervical": 14.0, "thoracic": 20.0, "lumbar": 25.0}  # real ones reach about 8, 11 and 15
_MAX_OVERLAP_MM = 5.0
_MAX_SHIFT_MM = 45.0  # more than a whole body's depth


@dataclass(frozen=True)
class Faults:
    """What is anatomically impossible in a scan's landmarks.

    `reasons` by level. Nothing can be measured on the `bodies`, or on the `discs` below those levels.
    """

    reasons: dict[str, list[Doubt]] = field(default_factory=dict)
    bodies: set[str] = field(default_factory=set)
    discs: set[str] = field(default_factory=set)


def faults_of(vertebrae: Sequence[Vertebra]) -> Faults:
    """Find swapped corners, sizes outside any adult's, and discs of impossible height."""
    named = sorted((v for v in vertebrae if v.level and v.points_lps), key=lambda v: LEVELS.index(v.level))
    faults = Faults({vertebra.level: [] for vertebra in named})
    for vertebra, headward in zip(named, _headward(named), strict=True):
        swaps = swap_warnings(vertebra.points_lps, headward)
        faults.reasons[vertebra.level] += swaps or span_warnings(vertebra.level, vertebra.points_lps)
        if swaps:
            faults.bodies.add(vertebra.level)
    for upper, lower in pairwise(named):
        sound = not faults.bodies & {upper.level, lower.level}
        if sound and (upper.level, lower.level) in NEIGHBOURS and (reason := _disc_fault(upper, lower)):
            faults.discs.add(upper.level)
            faults.reasons[upper.level].append(reason)
            faults.reasons[lower.level].append(reason)
    return faults


def _headward(named: Sequence[Vertebra]) -> list[np.ndarray]:
    """Towards the vertebra above. A lone one stands upright, unless the localiser found it lying otherwise."""
    centres = np.array([replace(v, pose_centre_lps=None).centre_lps for v in named])  # an edit leaves that stale
    if len(named) > 1:
        return [
            unit(np.subtract(centres[max(n - 1, 0)], centres[min(n + 1, len(named) - 1)])) for n in range(len(named))
        ]
    poses = [pose_of(v.points_lps) if set(v.origins) == {"predicted"} else None for v in named]
    return [np.array([0.0, 0.0, 1.0]) if pose is None else pose.axes[:, 2] for pose in poses]


def _disc_fault(upper: Vertebra, lower: Vertebra) -> Doubt | None:
    above, below = upper.points_lps, lower.points_lps
    pose = pose_of(above) or pose_of(below)
    if pose is None or not ({"PI", "AI"} <= above.keys() and {"PS", "AS"} <= below.keys()):
        return None
    across_mm = (above["PI"] + above["AI"] - below["PS"] - below["AS"]) / 2
    height_mm = across_mm @ pose.axes[:, 2]
    if (
        -_MAX_OVERLAP_MM < height_mm < _MAX_DISC_MM[region_of(upper.level)]
        and np.linalg.norm(across_mm) < _MAX_SHIFT_MM
    ):
        return None
    gap_mm = np.copysign(np.linalg.norm(across_mm), height_mm)
    return Doubt("impossible-disc", upper=upper.level, lower=lower.level, mm=round(gap_mm))
