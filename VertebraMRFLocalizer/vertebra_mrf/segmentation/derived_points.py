"""The points that follow from fitted surfaces: endplates, pedicles, facet joints and canal."""

from dataclasses import replace

import numpy as np

from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.mesh import joined
from vertebra_mrf.learning.activations import softmax
from vertebra_mrf.measurements.canal import canal_at
from vertebra_mrf.measurements.pedicles import SIDES
from vertebra_mrf.measurements.solid import Solid
from vertebra_mrf.segmentation.bones import Bone
from vertebra_mrf.segmentation.ends import ATLAS
from vertebra_mrf.segmentation.isthmus import entry_of, narrowest

_ALONG_PEDICLE_MM = np.arange(-2.0, 2.1)
_JOINT_SPACE_MM, _WIDEST_JOINT_MM, _JOINT_SOFTNESS_MM = 2.0, 7.0, 1.0
_BEHIND_LAMINA_MM = np.arange(0.0, 5.1)[:, None]


def derived_points(bone: Bone, below: Bone | None) -> dict[str, np.ndarray]:
    """By code. `below` is the next bone of the column. A point that the surfaces do not give is left out."""
    points = {code: at for code, at in (bone.places_lps | bone.pedicles_lps).items() if code != "lamina"}
    up = bone.axes[:, 2]
    if {"MS", "MI"} <= points.keys():  # one above the other, so that their distance is a height
        aside = points["MS"] - points["MI"]
        aside = (aside - up * (aside @ up)) / 2
        points |= {"MS": points["MS"] - aside, "MI": points["MI"] + aside}
    for side in SIDES:
        if f"{side}PED" in points:
            points |= _pedicle(bone, side)
        if below and side in bone.marks.facets:
            points[f"{side}FAC"] = _facet_joint(bone.vertices_lps[bone.marks.facets[side]], below.vertices_lps)
    if "lamina" in bone.places_lps and (below or bone.level != ATLAS):
        points["CAN"] = _canal_centre(bone, solid_round_canal(bone, below))
    return {code: at for code, at in points.items() if np.isfinite(at).all()}


def solid_round_canal(bone: Bone, below: Bone | None) -> Solid:
    """At C1 the dens of C2 is the canal's front wall."""
    return (
        replace(bone.solid, surface=joined([bone.surface, below.surface]))
        if bone.level == ATLAS and below
        else bone.solid
    )


def inside_lamina_lps(bone: Bone) -> np.ndarray:
    """(n, 3) points of which some lie in bone, unless the laminae were removed or never closed."""
    return bone.places_lps["lamina"] + _BEHIND_LAMINA_MM * bone.axes[:, 1]


def _pedicle(bone: Bone, side: str) -> dict[str, np.ndarray]:
    ring, up = bone.pedicles_lps[f"{side}PED"], bone.axes[:, 2]
    axis = unit(ring - bone.pedicles_lps[f"{side}ENT"])
    found = narrowest(bone.surface, ring, axis, up, _ALONG_PEDICLE_MM)
    centre = found[0] if found else np.full(3, np.nan)
    return {f"{side}PED": centre, f"{side}ENT": entry_of(bone.surface, centre, axis, up) if found else centre}


def _facet_joint(own_lps: np.ndarray, below_lps: np.ndarray) -> np.ndarray:
    """The middle of the stretch over which two surfaces face each other closely."""
    low, high = own_lps.min(axis=0) - _WIDEST_JOINT_MM, own_lps.max(axis=0) + _WIDEST_JOINT_MM
    near = below_lps[((below_lps > low) & (below_lps < high)).all(axis=1)]
    if not len(near):
        return np.full(3, np.nan)
    partners = near[((near**2).sum(axis=1) - 2 * own_lps @ near.T).argmin(axis=1)]
    gaps_mm = np.linalg.norm(partners - own_lps, axis=1)
    weights = softmax(-np.maximum(gaps_mm, _JOINT_SPACE_MM) / _JOINT_SOFTNESS_MM)
    return weights @ (own_lps + partners) / 2 if gaps_mm.min() < _WIDEST_JOINT_MM else np.full(3, np.nan)


def _canal_centre(bone: Bone, solid: Solid) -> np.ndarray:
    lamina, (_, back, up) = bone.places_lps["lamina"], solid.axes.T
    depth_mm = (lamina - (bone.landmarks_lps["PS"] + bone.landmarks_lps["PI"]) / 2) @ back
    return canal_at(solid, lamina - back * depth_mm / 2 + up * solid.lamina_drop_mm).centroid_lps
