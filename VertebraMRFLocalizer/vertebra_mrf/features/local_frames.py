"""The orientation (eq. 2) and scale that the gradient vector flow gives a point (Donner et al., section 2.1)."""

import numpy as np

from vertebra_mrf.features.flow import Flow
from vertebra_mrf.geometry.sampling import sample_patches

_ORIENTATION_VOXELS = 10  # the paper's radius
_SCALE_VOXELS = 40  # how far a maximum is sought
_SCALE_STEP_VOXELS = 0.5


def upright(count: int) -> np.ndarray:
    """(count, 3, 3) axes of the image itself."""
    return np.broadcast_to(np.eye(3), (count, 3, 3))


def orientations(flow: Flow, points_lps: np.ndarray) -> np.ndarray:
    """Estimate each point's (3, 3) rotation, whose first column is where the flow round it varies most.

    In 3D the second is that of the next largest variance. The paper leaves their signs open; here each points to the
    side where the flow is stronger.
    """
    d = flow.dimensions
    offsets = flow.lattice(_ORIENTATION_VOXELS, d - 1)
    offsets = offsets[np.linalg.norm(offsets, axis=1) <= (_ORIENTATION_VOXELS + 1e-6) * flow.step_mm]
    vectors = flow.around(points_lps, upright(len(points_lps)), offsets)
    stronger_side = np.linalg.norm(vectors, axis=1) @ offsets[:, :d]
    vectors -= vectors.mean(axis=2, keepdims=True)
    modes = np.linalg.eigh(vectors @ vectors.swapaxes(1, 2))[1][:, :, ::-1]
    modes = modes * np.where(stronger_side[:, None] @ modes < 0, -1, 1)
    modes[:, :, -1] *= np.sign(np.linalg.det(modes))[:, None]
    axes = upright(len(points_lps)).copy()
    axes[:, :d, :d] = modes
    return axes


def scales_mm(flow: Flow, points_lps: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Estimate each point's scale.

    (n,) mean distances to the nearest maximum of the flow's magnitude, both ways along the first axis.
    """
    distances_mm = np.arange(0, _SCALE_VOXELS, _SCALE_STEP_VOXELS) * flow.step_mm
    reached = []
    for side in (1, -1):
        ray = sample_patches(flow.magnitude, points_lps, axes, np.outer(distances_mm, [side, 0, 0]))
        peaks = (ray[:, 1:-1] > ray[:, :-2]) & (ray[:, 1:-1] >= ray[:, 2:])
        peaks[:, -1] = True
        reached.append(distances_mm[1 + peaks.argmax(axis=1)])
    return np.mean(reached, axis=0)
