"""Marks for review that hold for the landmarks of any method, and for a user's own."""

from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.anatomy.plausibility import faults_of
from vertebra_mrf.geometry.volume import Volume

_GAP_MARGIN_MM = 2.0
_BORDER_MM = 1.0


def marked(localization: Localization, volume: Volume | None = None) -> Localization:
    """Add the reasons for review that hold for any landmarks: missing slices, and impossible anatomy."""
    reasons = faults_of(localization.vertebrae).reasons
    vertebrae = [vertebra.with_reasons(reasons.get(vertebra.level, ())) for vertebra in localization.vertebrae]
    if volume is None or volume.is_2d:
        return replace(localization, vertebrae=tuple(vertebrae))
    notes = tuple(dict.fromkeys((*localization.notes, *volume.notes)))
    return replace(localization, vertebrae=tuple(_in_scan(vertebra, volume) for vertebra in vertebrae), notes=notes)


def _in_scan(vertebra: Vertebra, volume: Volume) -> Vertebra:
    points_lps = np.array(list(vertebra.points_lps.values()))
    in_gap = len(points_lps) and volume.touches_gap(points_lps, _GAP_MARGIN_MM)
    marks = tuple(replace(mark, at_border=_at_border(mark, volume)) for mark in vertebra.landmarks)
    return replace(vertebra, landmarks=marks).with_reasons([Doubt("missing-slices")] if in_gap else [])


def _at_border(mark: Landmark, volume: Volume) -> bool:
    """A corner that lies beyond the scan is often predicted in its outermost half voxel."""
    if mark.code not in CORNERS or mark.origin != "predicted" or mark.position_lps is None:
        return False
    return bool(volume.depth_mm(np.array(mark.position_lps)) < max(_BORDER_MM, volume.spacing_mm.max() / 2))
