"""Clinical measurements and findings from a scan's landmarks and surfaces (thesis 1.1 and 4.2.1)."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.anatomy.marking import marked
from vertebra_mrf.anatomy.plausibility import NEIGHBOURS, faults_of
from vertebra_mrf.files.hounsfield import is_ct
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.bodies import bodies_of, region_in
from vertebra_mrf.measurements.contrast import seems_enhanced
from vertebra_mrf.measurements.geometry import Body, Segment, Spine
from vertebra_mrf.measurements.remarks import Remark
from vertebra_mrf.measurements.results import SPINE, Measurement, Measurements
from vertebra_mrf.measurements.solid import Solid
from vertebra_mrf.measurements.table import Quantity, quantities_of

_LOW_DENSITY_HU = 110.0
_SCOLIOSIS_DEG = 10.0
_CONTRAST_WORDS = {True: "yes", False: "no", None: "unknown"}


def measure_landmarks(
    localization: Localization,
    volume: Volume | None = None,
    solids: Mapping[str, Solid] | None = None,
    mask: Volume | None = None,
) -> Measurements:
    """Compute every row of the table. What needs a point that is missing, on the border or impossible is None.

    `solids` are by level. They were fitted to the `mask` if there is one.
    """
    by_level, faults = {v.level: v for v in marked(localization).vertebrae}, faults_of(localization.vertebrae)
    levels = [level for level in LEVELS if level in by_level]
    if not levels:
        return Measurements((), notes=localization.notes)
    ct = volume if volume is not None and is_ct(volume) else None
    possible = [
        replace(by_level[level], landmarks=()) if level in faults.bodies else by_level[level] for level in levels
    ]
    bodies = bodies_of(possible, solids or {}, ct, mask or ct)
    segments = {
        f"{upper}-{lower}": Segment(Body(), Body()) if upper in faults.discs else Segment(bodies[upper], bodies[lower])
        for upper, lower in pairwise(levels)
        if (upper, lower) in NEIGHBOURS
    }
    spine = Spine(bodies, (ct and ct.tube_voltage_kv) or np.nan)
    regions = tuple(filter(None, map(region_in, bodies.values())))
    words: dict[str, Mapping[str, str | None]] = {
        level: {"genant_range": body.loss.grade_range, "fracture_shape": body.loss.shape}
        for level, body in bodies.items()
    }
    words[SPINE] = {
        "curves": "; ".join(f"{c.upper}-{c.lower} {c.convex_to} {c.angle_deg:.0f}" for c in spine.curves) or None,
        "density_level": spine.density_level,
        "contrast": _CONTRAST_WORDS[seems_enhanced(ct, regions)] if ct else None,
    }
    withheld = {level: tuple(filter(None, [b.loss.withheld, b.density.withheld])) for level, b in bodies.items()}
    return Measurements(
        items=tuple(
            _measured(quantity, where, subject)
            for where, subject in {**bodies, **segments, SPINE: spine}.items()
            for quantity in quantities_of(type(subject))
        ),
        regions=regions,
        cobb_levels=f"{main.upper}-{main.lower}" if (main := spine.main_curve) else None,
        review_reasons={level: by_level[level].review_reasons for level in levels},
        findings={**{level: _findings(body) for level, body in bodies.items()}, SPINE: _spine_findings(spine)},
        withheld={**withheld, SPINE: (Remark("no-sound-level"),) if ct and not spine.density_level else ()},
        pedicles=tuple(p for body in bodies.values() for p in body.pedicles.values() if np.isfinite(p.length_mm)),
        curves=tuple(spine.curves),
        words=words,
        notes=localization.notes,
    )


def _measured(quantity: Quantity, where: str, subject: object) -> Measurement:
    value = quantity.compute(subject)
    return Measurement(where, quantity.name, quantity.unit, float(value) if np.isfinite(value) else None)


def _findings(body: Body) -> tuple[Remark, ...]:
    fracture = Remark(f"fracture-{body.loss.shape}", grade=int(body.loss.grade)) if body.loss.grade > 0 else None
    return tuple(filter(None, [fracture, body.density.finding]))


def _spine_findings(spine: Spine) -> tuple[Remark, ...]:
    curves = [
        Remark(f"curve-{curve.convex_to}", degrees=round(curve.angle_deg), upper=curve.upper, lower=curve.lower)
        for curve in spine.curves
        if curve.angle_deg >= _SCOLIOSIS_DEG
    ]
    if (hu := spine.density_hu()) < _LOW_DENSITY_HU:
        return Remark("low-density", hu=round(hu), level=spine.density_level), *curves
    return tuple(curves)
