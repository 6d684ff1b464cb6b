"""A body's corners at the height of its fitted endplates. By correspondence alone they slide along the walls."""

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.sections import extents, section
from vertebra_mrf.segmentation.bones import Bone

_INWARDS = 0.07  # of the body's depth, to stay clear of the rounded rim and of spurs
_CORTEX_MM = 1.05  # a corner is labelled in the cortex, and a mask ends outside it
_FARTHEST_MM = 5.0


def corners_on_plates(bone: Bone) -> dict[str, np.ndarray]:
    """By code, for the endplates that the level has."""
    implied, pose = bone.landmarks_lps, pose_of(bone.landmarks_lps)
    assert pose is not None
    _, back, up = pose.axes.T
    outline = section(bone.solid.body, pose.centre_lps, back, up)
    depth_mm = (implied["PS"] + implied["PI"] - implied["AS"] - implied["AI"]) @ back / 2
    corners = {}
    for code in (code for code in CORNERS if code[1] in bone.marks.plates):
        inwards, outwards = (1 if code[0] == "A" else -1), (1 if code[1] == "S" else -1)
        start = (implied[code] - pose.centre_lps) @ pose.axes[:, 1:] + (inwards * _INWARDS * depth_mm, 0)
        rise_mm = extents(outline, start, np.array([0.0, outwards]))[1][0] - _CORTEX_MM
        corners[code] = implied[code] + outwards * up * (rise_mm if abs(rise_mm) < _FARTHEST_MM else 0)
    return corners
