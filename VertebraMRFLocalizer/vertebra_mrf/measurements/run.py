"""Clinical measurements from a scan's landmarks (thesis 1.1 and 4.2.1)."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.anatomy.marking import marked
from vertebra_mrf.anatomy.plausibility import NEIGHBOURS, faults_of
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.files.hounsfield import is_ct
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.density import density_region
from vertebra_mrf.measurements.geometry import Body, Segment, Spine, left_of
from vertebra_mrf.measurements.results import SPINE, Measurement, Measurements
from vertebra_mrf.measurements.table import Quantity, quantities_of


def measure_landmarks(localization: Localization, volume: Volume | None = None) -> Measurements:
    """Compute every row of the table. What needs a point that is missing, on the border or impossible is None."""
    by_level, faults = {v.level: v for v in marked(localization).vertebrae}, faults_of(localization.vertebrae)
    levels = [level for level in LEVELS if level in by_level]
    if not levels:
        return Measurements(())
    ct = volume if volume is not None and is_ct(volume) else None
    alone = [Body(level) if level in faults.bodies else _body(by_level[level], ct) for level in levels]
    spine_left = left_of(alone)
    bodies = {body.level: replace(body, spine_left=spine_left) for body in alone}
    segments = {
        f"{upper}-{lower}": Segment(Body(), Body()) if upper in faults.discs else Segment(bodies[upper], bodies[lower])
        for upper, lower in pairwise(levels)
        if (upper, lower) in NEIGHBOURS
    }
    spine = Spine(bodies)
    items = tuple(
        _measured(quantity, where, subject)
        for where, subject in {**bodies, **segments, SPINE: spine}.items()
        for quantity in quantities_of(type(subject))
    )
    regions = tuple(filter(None, map(density_region, alone)))
    reasons = {level: by_level[level].review_reasons for level in levels}
    return Measurements(items, regions, spine.cobb_levels(), reasons)


def _measured(quantity: Quantity, where: str, subject: object) -> Measurement:
    value = quantity.compute(subject)
    return Measurement(where, quantity.name, quantity.unit, float(value) if np.isfinite(value) else None)


def _body(vertebra: Vertebra, ct: Volume | None) -> Body:
    cut_off = {mark.code for mark in vertebra.landmarks if _is_cut_off(mark)}
    points_lps = {code: point for code, point in vertebra.points_lps.items() if code not in cut_off}
    ct = None if vertebra.has_doubt("off-bone") else ct
    return Body(vertebra.level, points_lps, pose_of(points_lps), is_cut_off=bool(cut_off), ct=ct)


def _is_cut_off(mark: Landmark) -> bool:
    return mark.code in CORNERS and mark.origin == "predicted" and (mark.position_lps is None or mark.at_border)
