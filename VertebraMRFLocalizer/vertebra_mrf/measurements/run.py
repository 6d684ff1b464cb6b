"""Clinical measurements from a scan's landmarks (thesis 1.1 and 4.2.1)."""

from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.levels import LEVELS, USUAL_LEVELS
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.hounsfield import is_ct
from vertebra_mrf.files.images import ImageSource, read_volume
from vertebra_mrf.files.markups import read_landmarks, require_inside
from vertebra_mrf.landmarks import Localization
from vertebra_mrf.measurements.density import mean_density_hu, region_of
from vertebra_mrf.measurements.geometry import Body, body_values, left_of, lordosis_deg, pose_values, segment_values
from vertebra_mrf.measurements.results import SPINE, UNITS, Measurement, Measurements

_NEIGHBOURS = {*pairwise(LEVELS), *pairwise(USUAL_LEVELS)}


def measure(landmarks: Localization | PathLike, image: ImageSource | None = None) -> Measurements:
    """Heights, discs, angles and, if `image` is a CT, density. Whatever needs a missing point is None."""
    localization = landmarks if isinstance(landmarks, Localization) else read_landmarks(landmarks)
    by_level = {vertebra.level: vertebra for vertebra in localization.vertebrae}
    bodies = {level: Body.of(by_level[level].points_lps) for level in LEVELS if level in by_level}
    if not bodies:
        return Measurements(())
    regions = tuple(region for level, body in bodies.items() if (region := region_of(level, body)))
    left = left_of(list(bodies.values()))
    values = {level: body_values(b) | pose_values(b, left) | {"density": np.nan} for level, b in bodies.items()}
    if image is not None:
        volume = read_volume(image)
        require_inside(localization, volume)
        for region in regions if is_ct(volume) else ():
            values[region.level]["density"] = mean_density_hu(volume, region)
    cobb_deg, cobb_levels = _cobb({level: found["coronal_tilt"] for level, found in values.items()})
    for upper, lower in pairwise(bodies):
        if (upper, lower) in _NEIGHBOURS:
            values[f"{upper}-{lower}"] = segment_values(bodies[upper], bodies[lower])
    values[SPINE] = {**_curves(bodies), "cobb_angle": cobb_deg}
    items = tuple(
        Measurement(where, name, UNITS[name], float(value) if np.isfinite(value) else None)
        for where, found in values.items()
        for name, value in found.items()
    )
    return Measurements(items, regions, cobb_levels)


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
