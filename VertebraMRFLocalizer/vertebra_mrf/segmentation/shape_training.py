"""Learning a region's shape model from corresponding surfaces."""

from collections.abc import Mapping, Sequence

import numpy as np

from vertebra_mrf.anatomy.codes import STANDARD_CODES, are_corners, mirrored_code
from vertebra_mrf.anatomy.levels import region_of, usual_index
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.pose import similarity
from vertebra_mrf.geometry.volume import apply_affine
from vertebra_mrf.segmentation.correspondence import Template
from vertebra_mrf.segmentation.modes import principal_modes
from vertebra_mrf.segmentation.shape import ShapeModel

_MODES = 40
_BEND = 0.04
_COLLAPSE_SHARES = (0.1, 0.14, 0.1, 0.07, 0.08, 0.08)  # of the height, as standard deviations
_LEVEL_BLUR = 0.6  # a level's mean borrows from its neighbours, as there are few examples of each


def train_shape(
    template: Template,
    surfaces_lps: np.ndarray,
    levels: Sequence[str],
    landmarks_lps: Sequence[Mapping[str, np.ndarray]],
    whole: np.ndarray,
) -> ShapeModel | None:
    """Learn from corresponding (n, vertices, 3) surfaces. None if too few landmarks are known to give a frame.

    Only the `whole` surfaces enter the modes. Those with landmarks fix where on the mesh the landmarks lie.
    """
    to_model = [similarity(surface, template.vertices) for surface in surfaces_lps]
    aligned = np.array([apply_affine(m, surface) for m, surface in zip(to_model, surfaces_lps, strict=True)])
    marks = [{c: apply_affine(m, p) for c, p in own.items()} for m, own in zip(to_model, landmarks_lps, strict=True)]
    marks += [{mirrored_code(code): point * (-1, 1, 1) for code, point in own.items()} for own in marks]
    aligned = np.concatenate([aligned, template.mirrored(aligned)])
    codes = tuple(code for code in STANDARD_CODES if any(code in own for own in marks))
    if not codes or not whole.any():
        return None
    points = np.concatenate([aligned, np.stack([_transferred(aligned, marks, code) for code in codes], axis=1)], axis=1)
    points = points[np.tile(whole, 2)]
    pose = pose_of(dict(zip(codes, points.mean(axis=0)[-len(codes) :], strict=True)))
    if pose is None:
        return None
    points = points @ pose.axes

    indices = np.tile([usual_index(level) for level in levels], 2)[np.tile(whole, 2)]
    sizes = np.tile([1 / np.linalg.norm(m[:3, 0]) for m in to_model], 2)[np.tile(whole, 2)]
    gaps = np.abs(np.arange(indices.min(), indices.max() + 1)[:, None] - indices)
    weights = np.exp(-0.5 * (gaps**2 - gaps.min(axis=1, keepdims=True) ** 2) / _LEVEL_BLUR**2)
    weights /= weights.sum(axis=1, keepdims=True)
    means, level_sizes = np.tensordot(weights, points, 1), (weights @ sizes)[:, None, None]
    residuals = (points - means[indices - indices.min()]) * level_sizes[indices - indices.min()]
    means = (means - means[:, -len(codes) :][:, are_corners(codes)].mean(axis=1, keepdims=True)) * level_sizes
    further = [_bends(means.mean(axis=0), len(residuals))]
    if region_of(template.level) == "thoracic":
        further.append(_collapses(means.mean(axis=0), codes) * np.sqrt(len(residuals)))
    residuals = np.concatenate([residuals, *further])
    modes = principal_modes(residuals.reshape(len(residuals), -1), _MODES).reshape(-1, *points.shape[1:])
    triangles = template.topology.triangles.astype(np.uint16)
    return ShapeModel(int(indices.min()), codes, triangles, means.astype(np.float16), modes)


def _bends(points: np.ndarray, examples: int) -> np.ndarray:
    """Stretches, shears and bends of (n, 3) points, as further residuals. A few examples show too little variety."""
    centred = points - points.mean(axis=0)
    radius_mm = np.sqrt((centred**2).sum(axis=1).mean())
    x = centred / radius_mm
    terms = np.hstack([x, x * x, x * np.roll(x, 1, axis=1)])
    fields = (terms - terms.mean(axis=0)).T[:, None, :, None] * np.eye(3)[:, None]
    return fields.reshape(-1, *points.shape) * (_BEND * radius_mm * np.sqrt(min(examples, _MODES) + 27))


def _collapses(points: np.ndarray, codes: Sequence[str]) -> np.ndarray:
    """Each endplate sinking as a whole, at the front and in the middle. Few masks show a fracture above the loin."""
    corners = dict(zip(codes, points[-len(codes) :], strict=True))
    half_depth_mm, half_height_mm = (corners["PS"] - corners["AI"])[1:] / 2
    x, y, z = (points / (1.2 * half_depth_mm, half_depth_mm, half_height_mm)).T
    body = np.clip((1.35 - y) / 0.35, 0, 1)
    patterns = np.array([np.ones(len(y)), np.clip(1 - y, 0, 2) / 2, np.maximum(1 - x**2 - y**2, 0)]) * body
    sinkings = np.concatenate([sign * np.clip(1 + sign * z, 0, 2.2) * patterns for sign in (1, -1)])
    return sinkings[..., None] * np.array([0, 0, half_height_mm]) * np.array(_COLLAPSE_SHARES)[:, None, None]


def _transferred(aligned: np.ndarray, marks: Sequence[Mapping[str, np.ndarray]], code: str) -> np.ndarray:
    """A landmark on every shape: a fixed offset from the vertices that lie nearest to it where it is known."""
    known = [n for n, own in enumerate(marks) if code in own]
    points = np.array([marks[n][code] for n in known])
    distances = np.linalg.norm(aligned[known] - points[:, None], axis=2).mean(axis=0)
    weights = np.exp(distances.min() - distances)
    anchors = weights @ aligned / weights.sum()
    return anchors + np.median(points - anchors[known], axis=0)
