"""Saying how sure the result is, and what a person should look at."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.codes import CORNER_ROWS, CORNERS
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.anatomy.levels import codes_at
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.spine.chain import Chain
from vertebra_mrf.methods.spine.confidence import Calibration
from vertebra_mrf.methods.spine.counting import Name

_SURE_VERTEBRA, _SURE_CORNERS, _SURE_POINT = 0.9, 0.8, 0.6
_SURE_LOG_ODDS = 2.0
_CLOSE_MARGIN = 0.05
_SOME_BONE_HU, _SMALLEST_VIEW_MM, _THICKEST_SLICE_MM = 150, 25.0, 6.0


@dataclass(frozen=True, eq=False)
class Found:
    """One vertebra's (codes, 3) points, their expected errors, which the scan shows, and the MRF's margins."""

    codes: tuple[str, ...]
    points_lps: np.ndarray
    errors_mm: np.ndarray
    in_view: np.ndarray
    margins: np.ndarray
    log_odds: float
    level_was_trained: bool


def reviewed(found: Found, name: Name, pins_lps: Mapping[str, np.ndarray], calibration: Calibration) -> Vertebra:
    landmarks, judged = [], []
    probabilities = calibration.point_probabilities(found.errors_mm)
    for code in dict.fromkeys((*codes_at(name.level, found.codes), *pins_lps)):
        n = found.codes.index(code)
        if code in pins_lps:
            landmarks.append(Landmark(code, as_point(pins_lps[code]), "placed", pinned=True))
        elif found.in_view[n]:
            landmarks.append(Landmark(code, as_point(found.points_lps[n]), "predicted", float(probabilities[n])))
            judged.append(n)
        else:
            landmarks.append(Landmark(code, None, "predicted"))
    confidence = calibration.vertebra_probability(found.errors_mm[judged]) if judged else 1.0
    doubtful = [found.codes[n] for n in judged if probabilities[n] < _SURE_POINT]
    corners = [n for n in judged if found.codes[n] in CORNERS]
    reasons = list(name.doubts)
    if not found.level_was_trained:
        reasons.append(Doubt("untrained-level"))
    if found.log_odds < _SURE_LOG_ODDS:
        reasons.append(Doubt("unlike-vertebra"))
    if doubtful:
        reasons.append(Doubt("unclear-points", codes=", ".join(doubtful)))
    elif confidence < _SURE_VERTEBRA or probabilities[corners].prod() < _SURE_CORNERS:
        reasons.append(Doubt("unclear-vertebra"))
    if contested := [found.codes[n] for n in judged if found.margins[n] < _CLOSE_MARGIN]:
        reasons.append(Doubt("close-second", codes=", ".join(contested)))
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


def gap_notes(levels: tuple[str, ...], steps: tuple[int, ...]) -> list[str]:
    return [
        f"{step - 1} vertebra(e) between {upper} and {lower} could not be seen, but were counted."
        for upper, lower, step in zip(levels, levels[1:], steps, strict=False)
        if step > 1
    ]


def why_nothing(medium: Volume, chain: Chain) -> str:
    """What is likely to be wrong with a scan in which no vertebra was found."""
    extent_mm = np.ptp(medium.bounds_lps, axis=0) + medium.spacing_mm
    if not (medium.voxels_kji > _SOME_BONE_HU).any():
        return "The scan holds no bone: it may show no spine, or its values may be shifted or rescaled."
    if extent_mm.min() < _SMALLEST_VIEW_MM:
        return f"The scan is only {extent_mm.min():.0f} mm across; it must show a whole vertebral body."
    if medium.spacing_mm.max() > _THICKEST_SLICE_MM:
        return f"Slices of {medium.spacing_mm.max():.0f} mm may be too thick; give a thinner reconstruction."
    if len(chain.guesses) and chain.guesses.log_odds.max() > 0:
        return "Something is faintly like a vertebra; if it is one, give a point in it (--near)."
    return "The scan holds bone but no vertebra was seen; check that it shows the spine, and its voxel size."
