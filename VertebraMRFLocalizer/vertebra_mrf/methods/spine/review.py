"""Saying how sure the result is, and what a person should look at."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.anatomy.levels import LEVELS, STEP_RATES, USUAL_LEVELS, codes_at
from vertebra_mrf.methods.spine.chain import Chain, level_chances
from vertebra_mrf.methods.spine.confidence import Calibration

_SURE_NAME = 0.9
_SURE_VERTEBRA = 0.94
_SURE_POINT = 0.75
_SURE_LOG_ODDS = 2.0
_UNANCHORED_CEILING = 0.85
_ANCHOR_PAIRS = {("C7", "T1"), ("T11", "L1"), ("T12", "L1"), ("T13", "L1")}


@dataclass(frozen=True)
class Name:
    level: str
    confidence: float = 1.0
    runner_up: str | None = None
    doubts: tuple[Doubt, ...] = ()


def names_of(chain: Chain, calibration: Calibration) -> list[Name]:
    levels = chain.levels
    anchored = is_anchored(chain)
    variant = next((n for n in range(1, len(levels)) if _is_variant(levels[n - 1], levels[n])), None)
    names = []
    for n, (level, chances) in enumerate(zip(levels, level_chances(chain, calibration.name_sharpness), strict=True)):
        own = LEVELS.index(level)
        confidence = float(min(chances[own], 1 if anchored else _UNANCHORED_CEILING))
        runner_up = LEVELS[int(np.argmax(np.where(np.arange(len(LEVELS)) == own, -1, chances)))]
        causes = {
            "level-unanchored": not anchored,
            "level-variant": variant is not None and abs(n - variant + 0.5) < 1,
            "level-beside-gap": any(step > 1 for step in chain.steps[max(0, n - 1) : n + 1]),
            "level-ambiguous": confidence < _SURE_NAME,
        }
        doubts = [Doubt(kind, other=runner_up) for kind, holds in causes.items() if holds]
        names.append(Name(level, confidence, runner_up, tuple(doubts[:1])))
    return names


def is_anchored(chain: Chain) -> bool:
    """Whether the sacrum, C2, or the first or last rib is in view, together with a neighbour."""
    pairs = set(zip(chain.levels, chain.levels[1:], strict=False))
    return bool(pairs) and bool({"C2", "S1"} & set(chain.levels) or pairs & _ANCHOR_PAIRS)


def _is_variant(upper: str, lower: str) -> bool:
    return lower not in USUAL_LEVELS or STEP_RATES.get((upper, lower), 1) < 1


@dataclass(frozen=True, eq=False)
class Found:
    """One vertebra's (codes, 3) points, with the errors to expect and which of them the scan shows."""

    codes: tuple[str, ...]
    points_lps: np.ndarray
    errors_mm: np.ndarray
    in_view: np.ndarray
    log_odds: float
    level_was_trained: bool


def reviewed(found: Found, name: Name, pins_lps: Mapping[str, np.ndarray], calibration: Calibration) -> Vertebra:
    landmarks, judged = [], []
    chances = calibration.point_chances(found.errors_mm)
    for code in dict.fromkeys((*codes_at(name.level, found.codes), *pins_lps)):
        n = found.codes.index(code)
        if code in pins_lps:
            landmarks.append(Landmark(code, as_point(pins_lps[code]), "placed", pinned=True))
        elif found.in_view[n]:
            landmarks.append(Landmark(code, as_point(found.points_lps[n]), "predicted", float(chances[n])))
            judged.append(n)
        else:
            landmarks.append(Landmark(code, None, "predicted"))
    confidence = calibration.vertebra_chance(found.errors_mm[judged]) if judged else 1.0
    doubtful = [found.codes[n] for n in judged if chances[n] < _SURE_POINT]
    reasons = list(name.doubts)
    if not found.level_was_trained:
        reasons.append(Doubt("untrained-level"))
    if found.log_odds < _SURE_LOG_ODDS:
        reasons.append(Doubt("unlike-vertebra"))
    if doubtful:
        reasons.append(Doubt("unclear-points", codes=", ".join(doubtful)))
    elif confidence < _SURE_VERTEBRA:
        reasons.append(Doubt("unclear-vertebra"))
    centre_lps = as_point(found.points_lps[CORNER_ROWS].mean(axis=0))
    return Vertebra(
        name.level, tuple(landmarks), confidence, name.confidence, name.runner_up, tuple(reasons), centre_lps
    )


def posture_notes(chain: Chain) -> list[str]:
    """A note if the patient does not lie as the header says."""
    left, _, up = chain.guesses.poses.axes.mean(axis=0).T
    if up[2] < 0:
        return ["The header has head and feet exchanged. The points and names follow the anatomy."]
    turn_deg = abs(np.degrees(np.arctan2(left[1], left[0])))
    if turn_deg <= 55:
        return []
    cause = "prone was entered as supine, or the reverse" if turn_deg > 135 else "the patient lay on the side"
    return [
        f"The spine is turned by about {round(turn_deg / 10) * 10} degrees from what the header says, "
        f"as when {cause}. LT and RT are the patient's own left and right."
    ]


def gap_notes(chain: Chain) -> list[str]:
    return [
        f"{step - 1} vertebra(e) between {upper} and {lower} could not be seen, but were counted."
        for upper, lower, step in zip(chain.levels, chain.levels[1:], chain.steps, strict=False)
        if step > 1
    ]
