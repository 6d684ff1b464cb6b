"""Putting together all that is known of each vertebra: its points, and what its surface and the CT add."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, WALLS
from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra
from vertebra_mrf.anatomy.levels import is_of_trunk
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.canal import canal_at
from vertebra_mrf.measurements.density import Density, DensityRegion, density_in, density_region, without_outliers
from vertebra_mrf.measurements.fractures import HeightLoss, Heights, height_losses
from vertebra_mrf.measurements.geometry import Body, left_of
from vertebra_mrf.measurements.metal import Metal
from vertebra_mrf.measurements.pedicles import SIDES, measured_pedicle
from vertebra_mrf.measurements.remarks import Remark
from vertebra_mrf.measurements.solid import Solid
from vertebra_mrf.threads import thread_map

_OUTLINE_DOUBTS = ("off-bone", "missing-slices", "mask-split", "mask-joined")
_DISC_IN_VIEW_MM, _PADDING_HU = 2.0, -950.0
_BLUR_PER_SLICE, _BLUR_PER_SPREAD, _UNKNOWN_BLUR_MM = 0.22, 0.8, 0.7


def bodies_of(
    vertebrae: Sequence[Vertebra], solids: Mapping[str, Solid], ct: Volume | None, grid: Volume | None
) -> dict[str, Body]:
    """By level. `grid` is that of the image which the points and surfaces were found in."""
    bodies = {vertebra.level: _body(vertebra, solids.get(vertebra.level)) for vertebra in vertebrae}
    doubtful = {vertebra.level for vertebra in vertebrae if _has_doubtful_outline(vertebra)}
    losses = height_losses(
        {v.level: _heights(v, solids.get(v.level), grid) for v in vertebrae if v.level not in doubtful}
    )
    losses |= dict.fromkeys(filter(is_of_trunk, doubtful), HeightLoss(withheld=Remark("grade-doubtful")))
    regions = [region for v in vertebrae if not v.has_doubt("off-bone") and (region := region_in(bodies[v.level]))]
    densities = _densities(ct, regions, losses) if ct and regions else {}
    for level, density in densities.items():  # the edge of cement passes for a sunken endplate
        if density.finding == Remark("cement") and level in losses and losses[level].shape == "biconcave":
            losses[level] = HeightLoss(withheld=Remark("grade-doubtful"))
    spine_left = left_of(list(bodies.values()))
    return {
        level: replace(
            body, spine_left=spine_left, loss=losses.get(level, body.loss), density=densities.get(level, body.density)
        )
        for level, body in bodies.items()
    }


def region_in(body: Body) -> DensityRegion | None:
    if body.pose is None:
        return None
    height_mm = min(body.distance_mm("AS", "AI"), body.distance_mm("PS", "PI"))
    return density_region(body.level, body.pose, body.depth_mm(), height_mm)


def _body(vertebra: Vertebra, solid: Solid | None) -> Body:
    level, cut_off = vertebra.level, {mark.code for mark in vertebra.landmarks if _is_cut_off(mark)}
    points = {code: point for code, point in vertebra.points_lps.items() if code not in cut_off}
    body = Body(level, points, pose_of(points), is_cut_off=bool(cut_off))
    if solid is None or vertebra.has_doubt("off-bone"):
        return body
    pedicles = {
        side: measured_pedicle(level, side, solid, points[f"{side}ENT"], points[f"{side}PED"])
        for side in SIDES
        if {f"{side}ENT", f"{side}PED"} <= points.keys()
    }
    return replace(body, pedicles=pedicles, canal=canal_at(solid, points["CAN"]) if "CAN" in points else None)


def _is_cut_off(mark: Landmark) -> bool:
    return mark.code in CORNERS and mark.origin == "predicted" and (mark.position_lps is None or mark.at_border)


def _heights(vertebra: Vertebra, solid: Solid | None, grid: Volume | None) -> Heights:
    """Corners at the scan's border count here, as a cut can only make a body look lower."""
    whole = Body(points_lps=vertebra.points_lps)
    front_mm, middle_mm, back_mm = (whole.distance_mm(f"{place}S", f"{place}I") for place in "AMP")
    blur_mm = _BLUR_PER_SPREAD * solid.plate_spread_mm if solid else _UNKNOWN_BLUR_MM
    if not (pose := pose_of(whole.points_lps)) or grid is None:
        return Heights(front_mm, middle_mm, back_mm, blur_mm, any(map(_is_cut_off, vertebra.landmarks)))
    if solid and np.isnan(middle_mm):  # an endplate's middle is beyond the scan
        return Heights(np.nan, np.nan, back_mm)
    up = pose.axes[:, 2]
    slice_mm = max(float(np.linalg.norm(up @ grid.ijk_to_lps[:3, :3])), grid.slice_thickness_mm or 0.0)
    is_cut = _ends_near(grid, whole, up * (_DISC_IN_VIEW_MM + slice_mm))
    blur_mm, gaps_mm = max(blur_mm, _BLUR_PER_SLICE * slice_mm), _gaps_mm(vertebra, whole, solid) if solid else ()
    return Heights(front_mm, middle_mm, back_mm, blur_mm, is_cut, gaps_mm)


def _gaps_mm(vertebra: Vertebra, body: Body, solid: Solid) -> tuple[float, ...]:
    predicted = {mark.code for mark in vertebra.landmarks if mark.origin == "predicted"} & solid.corners_lps.keys()
    fitted = Body(points_lps=solid.corners_lps)
    return tuple(fitted.distance_mm(*wall) - body.distance_mm(*wall) for wall in WALLS if predicted.issuperset(wall))


def _has_doubtful_outline(vertebra: Vertebra) -> bool:
    """A fracture often makes either the points or the shape unsure. Both at once mean that neither was found."""
    both_unsure = vertebra.has_doubt("unclear-points") and vertebra.has_doubt("mask-shape")
    return both_unsure or any(map(vertebra.has_doubt, _OUTLINE_DOUBTS))


def _ends_near(grid: Volume, body: Body, rise_mm: np.ndarray) -> bool:
    """Whether the scan ends, or the air with which it was padded begins, where a disc should be."""
    corners = np.array([body[code] for code in CORNERS])
    discs = corners + np.outer([1 if code[1] == "S" else -1 for code in CORNERS], rise_mm)
    leaves = grid.depth_mm(discs) < np.minimum(grid.depth_mm(corners) - _DISC_IN_VIEW_MM, 0)
    return bool(leaves.any() or any(sample(grid.crop(at, 1), at) < _PADDING_HU for at in discs))


def _densities(ct: Volume, regions: Sequence[DensityRegion], losses: Mapping[str, HeightLoss]) -> dict[str, Density]:
    metal = Metal(ct, [region.centre_lps for region in regions])
    suspect = {level for level, loss in losses.items() if loss.is_suspect}
    return without_outliers(
        dict(thread_map(lambda r: (r.level, density_in(ct, r, metal, r.level in suspect)), regions))
    )
