"""A body's loss of height, against its own back wall and its neighbours', and Genant's grade of that."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.levels import LEVELS, USUAL_LEVELS, is_of_trunk, usual_index
from vertebra_mrf.measurements.remarks import Remark

# Medians of sound vertebrae, from Testing/benchmarks/normal_heights.py: the back wall over that of the level above,
# and the front and the middle over the back.
_NORMAL = {
    "T1": (1.081, 0.937, 0.998),
    "T2": (1.066, 0.961, 1.018),
    "T3": (1.040, 0.957, 1.022),
    "T4": (1.032, 0.934, 1.016),
    "T5": (1.029, 0.905, 1.008),
    "T6": (1.020, 0.881, 0.999),
    "T7": (1.023, 0.889, 0.992),
    "T8": (1.031, 0.917, 0.992),
    "T9": (1.043, 0.936, 0.988),
    "T10": (1.063, 0.934, 0.974),
    "T11": (1.075, 0.923, 0.972),
    "T12": (1.070, 0.926, 0.976),
    "L1": (1.050, 0.945, 0.972),
    "L2": (1.019, 0.976, 0.972),
    "L3": (0.990, 1.012, 0.992),
    "L4": (0.950, 1.060, 1.042),
    "L5": (0.863, 1.150, 1.112),
}
_STEPS, _FRONTS, _MIDDLES = np.array(list(_NORMAL.values())).T
_INDICES = [USUAL_LEVELS.index(level) for level in _NORMAL]

_NORMAL_HOLLOW = 0.09
_GRADES_FROM = (0.20, 0.25, 0.40)
_NEIGHBOURS = 2
_ERROR_MM, _USUAL_GAP_MM = 0.45, 2.0
_SURELY_BROKEN_FROM, _SURELY_SOUND_TO, _CAUTION = 0.12, 0.29, 1.3
_CRUSH_SHARE, _WEDGE_SHARE = 0.6, 0.55


@dataclass(frozen=True)
class Heights:
    """Between a body's points, NaN where unknown. `blur_mm` is how unsure the image leaves the place of an endplate.

    `gaps_mm` is by how much the fitted surface makes each wall taller than its points do.
    """

    front_mm: float
    middle_mm: float
    back_mm: float
    blur_mm: float = 0.0
    may_be_cut: bool = False
    gaps_mm: tuple[float, ...] = ()


@dataclass(frozen=True)
class HeightLoss:
    """`share` is the greatest loss at the front, middle or back, and `error` the half width of its 95% interval.

    A reader counts the endplates' normal hollow as lost too, and so `apparent_share` does. The grade is read off that.
    """

    share: float = np.nan
    apparent_share: float = np.nan
    error: float = np.nan
    shape: str | None = None
    withheld: Remark | None = None

    @property
    def grade(self) -> float:
        return np.nan if self.withheld else _grade(self.apparent_share)

    @property
    def grade_range(self) -> str | None:
        """Such as "1 to 2"; a spreadsheet would make a date of "1-2"."""
        low, high = (_grade(self.apparent_share + sign * self.error) for sign in (-1, 1))
        return None if np.isnan(low) else " to ".join(dict.fromkeys(f"{grade:.0f}" for grade in (low, high)))

    @property
    def is_suspect(self) -> bool:
        """Whether it is or may well be a fracture."""
        return self.apparent_share >= _GRADES_FROM[0]


def height_losses(heights: Mapping[str, Heights]) -> dict[str, HeightLoss]:
    """Genant's grades do not apply to the neck or the sacrum."""
    graded = {level: own for level, own in heights.items() if is_of_trunk(level)}
    order = [level for level in LEVELS if level in graded]
    sizes = {level: own.back_mm / _usual_back(level) for level, own in graded.items()}
    losses = {}
    for n, level in enumerate(order):
        near = [
            sizes[other]
            for other in order[max(n - _NEIGHBOURS, 0) : n + _NEIGHBOURS + 1]
            if other != level and abs(usual_index(other) - usual_index(level)) <= _NEIGHBOURS and sizes[other] > 0
        ]
        # A fracture only ever lowers a body, so the taller witnesses are the likelier to be sound.
        theirs = np.mean(sorted(near)[-2:] if len(near) > 2 else max(near, default=sizes[level]))
        size = max(float(theirs), (theirs + sizes[level]) / 2)
        losses[level] = _loss(level, graded[level], size * _usual_back(level))
    return losses


def _usual_back(level: str) -> float:
    steps = np.interp(np.arange(_INDICES[0], usual_index(level) + 1), _INDICES, _STEPS)
    return float(steps.prod())


def _loss(level: str, heights: Heights, back_mm: float) -> HeightLoss:
    if not (heights.front_mm >= 0 and heights.back_mm >= 0 and back_mm > 0):
        return HeightLoss(withheld=Remark("grade-cut-off"))
    usual_front, usual_middle = (np.interp(usual_index(level), _INDICES, column) for column in (_FRONTS, _MIDDLES))
    front, middle, back = 1 - np.divide(
        (heights.front_mm, heights.middle_mm, heights.back_mm), back_mm * np.array([usual_front, usual_middle, 1])
    )
    share = float(np.nanmax([front, middle, back, 0]))
    apparent = float(np.nanmax([share, 1 - (1 - middle) * (1 - _NORMAL_HOLLOW)]))
    against = 1 if apparent >= _GRADES_FROM[0] else -1  # a second opinion matters where it contradicts the verdict
    dissent_mm = max((against * gap_mm - _USUAL_GAP_MM for gap_mm in heights.gaps_mm), default=0)
    error_mm = np.hypot(_ERROR_MM, max(heights.blur_mm, dissent_mm / 2))
    error = float(2 * error_mm * np.hypot(1, 1 - share) / back_mm)
    if apparent < _GRADES_FROM[0]:
        why = "grade-no-middle" if np.isnan(middle) else "grade-unsure" if apparent + error > _SURELY_SOUND_TO else None
        return HeightLoss(share, apparent, error, None if why else "none", Remark(why) if why else None)
    if heights.may_be_cut:
        return HeightLoss(withheld=Remark("grade-cut-off"))
    if apparent - _CAUTION * error < _SURELY_BROKEN_FROM:
        return HeightLoss(share, apparent, error, withheld=Remark("grade-unsure"))
    shape = "crush" if back > _CRUSH_SHARE * share else "wedge" if front > _WEDGE_SHARE * share else "biconcave"
    return HeightLoss(share, apparent, error, shape)


def _grade(share: float) -> float:
    return float(np.searchsorted(_GRADES_FROM, share, "right")) if np.isfinite(share) else np.nan
