"""The centres of the femoral heads, found as spheres below a fitted sacrum."""

import numpy as np
from scipy import ndimage

from vertebra_mrf.geometry.frames import axes_from
from vertebra_mrf.geometry.sampling import resample_box, sample_patches
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.segmentation.bones import Bone

# From the middle of the sacrum's endplate, along its left, back and up, for a sacrum of the usual width.
_EXPECTED_MM, _USUAL_WIDTH_MM = np.array([88.0, -86.0, -68.0]), 121.0
_SEARCH_MM, _STEP_MM = 36.0, 2.5
_RADII_MM = (18.0, 29.0)
_BONE_HU = (50.0, 700.0)
_VOTERS = 6000
_RAYS = 400
_ON_SPHERE_MM = 1.2
_LEAST_SEEN, _LEAST_ON_SPHERE = 0.45, 0.45


def femoral_heads(image: Volume, sacrum: Bone) -> dict[str, np.ndarray]:
    """LFH and RFH, each if its centre is in view and its outline is a sphere. In `image` bone is as bright as in CT."""
    left, _, up = sacrum.solid.axes.T
    scale = np.ptp(sacrum.vertices_lps @ left) / _USUAL_WIDTH_MM
    heads = {}
    for code, side in (("LFH", 1), ("RFH", -1)):
        expected = sacrum.places_lps["MS"] + axes_from(left, up) @ (_EXPECTED_MM * (side, 1, 1) * scale)
        if image.depth_mm(expected) > -_SEARCH_MM * scale:
            box = image.crop(expected, (_SEARCH_MM + _RADII_MM[1] + 8) * scale)
            box = Volume(box.voxels_kji.clip(*_BONE_HU).astype(np.float32), box.ijk_to_lps)
            centre = _sphere(box, _voted_centre(box, expected, scale), scale)
            if centre is not None and image.contains(centre):
                heads[code] = centre
    return heads


def _voted_centre(image: Volume, expected_lps: np.ndarray, scale: float) -> np.ndarray:
    """Each strong edge votes along its gradient. The head's cortex and the socket's share their centre."""
    step_mm, reach_mm = _STEP_MM * scale, np.full(3, (_SEARCH_MM + _RADII_MM[1]) * scale)
    box = resample_box(image, expected_lps, np.eye(3), -reach_mm, reach_mm, step_mm)
    gradients = np.stack(np.gradient(ndimage.gaussian_filter(box.voxels_kji, 0.6)), axis=-1).reshape(-1, 3)
    strengths = np.linalg.norm(gradients, axis=1) + 1e-6
    voters, shape = np.argpartition(-strengths, _VOTERS)[:_VOTERS], box.voxels_kji.shape
    radii = np.arange(*_RADII_MM, _STEP_MM) / _STEP_MM
    along = np.r_[radii, -radii - 1][:, None, None] * gradients[voters] / strengths[voters, None]
    cells = np.rint(np.column_stack(np.unravel_index(voters, shape)) + along).astype(int).reshape(-1, 3)
    votes = np.bincount(np.ravel_multi_index(tuple(cells.T), shape, mode="clip"), minlength=len(strengths))
    rim = int(_RADII_MM[1] / _STEP_MM)
    smooth = ndimage.gaussian_filter(votes.reshape(shape).astype(np.float32), 1.0)[rim:-rim, rim:-rim, rim:-rim]
    return box.to_lps(np.array(np.unravel_index(smooth.argmax(), smooth.shape))[::-1] + rim)


def _sphere(image: Volume, centre_lps: np.ndarray, scale: float) -> np.ndarray | None:
    """Fit the radius at which most rays leave bone, and move the centre to suit those that do."""
    heights = np.linspace(-1, 1, _RAYS)
    turns = np.arange(_RAYS) * np.pi * (3 - 5**0.5)
    rays = np.column_stack([np.sqrt(1 - heights**2) * np.cos(turns), np.sqrt(1 - heights**2) * np.sin(turns), heights])
    radii_mm = np.arange(_RADII_MM[0] - 3, _RADII_MM[1] + 3, 0.5) * scale
    for window_mm in (3.5, 3.0, 2.0, 2.0, 2.0):
        offsets = (rays[:, None] * radii_mm[:, None]).reshape(-1, 3)
        values = sample_patches(image, centre_lps[None], np.eye(3)[None], offsets, outside=np.nan).reshape(_RAYS, -1)
        seen = ~np.isnan(values).any(axis=1)
        if seen.mean() < _LEAST_SEEN:
            return None
        falls = np.maximum(-ndimage.gaussian_filter1d(values[seen], 1.5, order=1), 0) ** 0.5
        radius_mm = radii_mm[falls.sum(axis=0).argmax()]
        near = falls * (np.abs(radii_mm - radius_mm) <= window_mm * scale)
        edges_mm, terms = radii_mm[near.argmax(axis=1)], np.column_stack([rays[seen], np.ones(seen.sum())])
        weights, gaps_mm = np.minimum(near.max(axis=1), 3.0), edges_mm - radius_mm
        for _ in range(4):
            weighted = terms.T * weights / (1 + (gaps_mm / (_ON_SPHERE_MM * scale)) ** 2)
            solution = np.linalg.solve(weighted @ terms + 1e-6 * np.eye(4), weighted @ edges_mm)
            gaps_mm = edges_mm - terms @ solution
        centre_lps = centre_lps + solution[:3]
    on_sphere = (np.abs(gaps_mm) < _ON_SPHERE_MM * scale) & (near.max(axis=1) > 2.5)
    return centre_lps if on_sphere.mean() >= _LEAST_ON_SPHERE else None
