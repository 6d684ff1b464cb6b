"""Clinical measurements from a scan's landmarks (thesis 1.1 and 4.2.1)."""

from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.anatomy.marking import marked
from vertebra_mrf.anatomy.plausibility import NEIGHBOURS, faults_of
from vertebra_mrf.files.hounsfield import is_ct
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.density import density_region, mean_density_hu
from vertebra_mrf.measurements.geometry import Body, body_values, left_of, lordosis_deg, pose_values, segment_values
from vertebra_mrf.measurements.results import SPINE, UNITS, Measurement, Measurements

_HEIGHTS = ("anterior_height", "posterior_height", "wedge_ratio")


def measure_landmarks(localization: Localization, volume: Volume | None = None) -> Measurements:
    """Whatever needs a point that is missing, on the scan's border or impossible is None."""
    localization, faults = marked(localization), faults_of(localization.vertebrae)
    by_level = {vertebra.level: vertebra for vertebra in localization.vertebrae}
    bodies = {
        level: Body.of({} if level in faults.bodies else _sure_points(by_level[level]))
        for level in LEVELS
        if level in by_level
    }
    if not bodies:
        return Measurements(())
    regions = tuple(region for level, body in bodies.items() if (region := density_region(level, body)))
    left = left_of(list(bodies.values()))
    values = {level: body_values(b) | pose_values(b, left) | {"density": np.nan} for level, b in bodies.items()}
    for level in bodies:
        if any(map(_is_cut_off, by_level[level].landmarks)):
            values[level] |= dict.fromkeys(_HEIGHTS, np.nan)
    if volume is not None and is_ct(volume):
        for region in regions:
            if not by_level[region.level].has_doubt("off-bone"):
                values[region.level]["density"] = mean_density_hu(volume, region)
    cobb_deg, cobb_levels = _cobb({level: found["coronal_tilt"] for level, found in values.items()})
    for upper, lower in pairwise(bodies):
        if (upper, lower) in NEIGHBOURS:
            disc = segment_values(bodies[upper], bodies[lower])
            values[f"{upper}-{lower}"] = dict.fromkeys(disc, np.nan) if upper in faults.discs else disc
    values[SPINE] = {**_curves(bodies), "cobb_angle": cobb_deg}
    items = tuple(
        Measurement(where, name, UNITS[name], float(value) if np.isfinite(value) else None)
        for where, found in values.items()
        for name, value in found.items()
    )
    return Measurements(items, regions, cobb_levels, {level: by_level[level].review_reasons for level in bodies})


def _is_cut_off(mark: Landmark) -> bool:
    return mark.code in CORNERS and mark.origin == "predicted" and (mark.position_lps is None or mark.at_border)


def _sure_points(vertebra: Vertebra) -> dict[str, np.ndarray]:
    cut_off = {mark.code for mark in vertebra.landmarks if _is_cut_off(mark)}
    return {code: point for code, point in vertebra.points_lps.items() if code not in cut_off}


def _curves(bodies: dict[str, Body]) -> dict[str, float]:
    def span(first: str, last: str) -> tuple[Body, Body, np.ndarray]:
        between = [bodies.get(level, Body.of({})) for level in LEVELS[LEVELS.index(first) : LEVELS.index(last) + 1]]
        return between[0], between[-1], left_of(between)

    t4, t12, thoracic_left = span("T4", "T12")
    l1, s1, lumbar_left = span("L1", "S1")
    return {
        "kyphosis_t4_t12": -lordosis_deg(t4.upper_plate, t12.lower_plate, thoracic_left),
        "lordosis_l1_s1": lordosis_deg(l1.upper_plate, s1.upper_plate, lumbar_left),
    }


def _cobb(tilts_deg: dict[str, float]) -> tuple[float, str | None]:
    """The angle between the two vertebrae that tilt most against each other, and their levels."""
    known = sorted((tilt, LEVELS.index(level)) for level, tilt in tilts_deg.items() if np.isfinite(tilt))
    if len(known) < 2:
        return np.nan, None
    return known[-1][0] - known[0][0], "-".join(LEVELS[index] for index in sorted((known[0][1], known[-1][1])))
