"""The centres of the femoral heads, found as spheres below a fitted sacrum."""

import numpy as np
from scipy import ndimage

from vertebra_mrf.geometry.frames import axes_from, unit
from vertebra_mrf.geometry.sampling import resample_box
from vertebra_mrf.geometry.shrinking import shrink
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.bones import Bone

# From the middle of the sacrum's endplate, along its left, back and up, for a sacrum of the usual width.
_EXPECTED_MM, _USUAL_WIDTH_MM = np.array([88.0, -86.0, -68.0]), 121.0
_SEARCH_MM, _STEP_MM = 40.0, 2.5
_RADII_MM = (18.0, 29.0)
_BONE_HU = (50.0, 700.0)
_EDGE_HU, _DIRECTIONS, _FULL_VOTE = 25.0, 40, 0.7
_PEAK_SHARE, _LEAST_ROUNDNESS = 0.75, 0.58
_IN_VIEW_MM = 5.0
_LEAST_LEVEL = 0.97  # cosine between the line through both and the sacrum's left


def femoral_heads(image: Volume, sacrum: Bone) -> dict[str, np.ndarray]:
    """LFH and RFH, each if its centre is in view and its outline is a sphere. In `image` bone is as bright as in CT."""
    left, _, up = sacrum.axes.T
    scale = np.ptp(sacrum.vertices_lps @ left) / _USUAL_WIDTH_MM
    heads = {}
    for code, side in (("LFH", 1), ("RFH", -1)):
        expected = sacrum.places_lps["MS"] + axes_from(left, up) @ (_EXPECTED_MM * (side, 1, 1) * scale)
        if image.depth_mm(expected) > -_SEARCH_MM * scale:
            box = image.crop(expected, (_SEARCH_MM + _RADII_MM[1] + 8) * scale)
            box = Volume(box.voxels_kji.clip(*_BONE_HU).astype(np.float32), box.ijk_to_lps)
            centre, roundness = _voted_centre(box, expected, scale)
            if roundness > _LEAST_ROUNDNESS and image.depth_mm(centre) > _IN_VIEW_MM:
                heads[code] = centre
    if len(heads) == 2 and abs(unit(heads["LFH"] - heads["RFH"]) @ left) < _LEAST_LEVEL:
        return {}  # one of them is something else
    return heads


def _voted_centre(image: Volume, expected_lps: np.ndarray, scale: float) -> tuple[np.ndarray, float]:
    """The best centre, and the share of directions that agree with it.

    Each edge votes along its gradient, as the head's cortex and the socket's share their centre.
    A shaft or a wall gathers more votes than a sphere, but from few directions. So each direction has a limited say.
    """
    step_mm, reach_mm = _STEP_MM * scale, np.full(3, (_SEARCH_MM + _RADII_MM[1]) * scale)
    box = resample_box(shrink(image, step_mm), expected_lps, np.eye(3), -reach_mm, reach_mm, step_mm, outside=np.nan)
    gradients = np.stack(np.gradient(box.voxels_kji), axis=-1)
    voters = np.nonzero(np.linalg.norm(gradients, axis=-1) > _EDGE_HU)
    normals, radii = unit(gradients[voters]), np.arange(*_RADII_MM, _STEP_MM) / _STEP_MM
    directions = _directions(_DIRECTIONS)
    rim = int(_RADII_MM[1] / _STEP_MM)
    shape = (len(directions), *(np.array(box.voxels_kji.shape) - 2 * rim))
    votes = np.zeros(np.prod(shape), np.float32)
    for inwards in (normals, -normals):
        cells = np.rint(np.column_stack(voters) + radii[:, None, None] * inwards).astype(int) - rim
        within = ((cells >= 0) & (cells < shape[1:])).all(axis=2)
        classes = np.broadcast_to((inwards @ directions.T).argmax(axis=1), within.shape)
        votes += np.bincount(np.ravel_multi_index((classes[within], *cells[within].T), shape), minlength=len(votes))
    smooth = ndimage.uniform_filter(votes.reshape(shape), (1, 3, 3, 3))
    support = ndimage.gaussian_filter(np.minimum(smooth / _FULL_VOTE, 1).mean(axis=0), 0.7)
    peaks = ndimage.label(support >= _PEAK_SHARE * support.max())[0]
    top = (peaks == peaks.flat[support.argmax()]) * (support - _PEAK_SHARE * support.max() + 1e-9)
    return box.to_lps(np.array(ndimage.center_of_mass(top))[::-1] + rim), float(support.max())


def _directions(count: int) -> np.ndarray:
    """Spread evenly, on a spiral with the golden angle."""
    heights, turns = np.linspace(-1, 1, 2 * count + 1)[1::2], np.arange(count) * np.pi * (3 - 5**0.5)
    return np.column_stack([np.sqrt(1 - heights**2) * np.cos(turns), np.sqrt(1 - heights**2) * np.sin(turns), heights])
