"""What the `gvf` preset does to an image, in training and in search alike."""

import numpy as np

from vertebra_mrf.detection.harris import harris_corners
from vertebra_mrf.detection.symmetry import symmetry_points
from vertebra_mrf.errors import InputError
from vertebra_mrf.features.flow import Flow, flow_of
from vertebra_mrf.geometry.sampling import resample_box
from vertebra_mrf.geometry.shrinking import shrink
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.matching.settings import InterestPoints

_MARGIN_VOXELS = {2: 100, 3: 16}  # room for the patches, and enough of the image to tell its typical edge
_MOST_VOXELS = 40_000_000  # about 3 GB


def working_flow(volume: Volume, step_mm: float, mu: float, around_lps: np.ndarray | None = None) -> Flow:
    """Resample an image and compute its gradient vector flow.

    The flow on an upright isotropic grid: of the whole image, or only round (n, 3) points.
    """
    if around_lps is not None:
        volume = volume.crop(around_lps, _MARGIN_VOXELS[2 if volume.is_2d else 3] * step_mm)
    low, high = volume.bounds_lps
    if np.prod((high - low) / step_mm + 1) > _MOST_VOXELS:
        raise InputError(
            f"The image is too large to search in steps of {step_mm:.2g} mm; crop it, give a point near the structure, "
            "or train with a larger gvf_step_mm."
        )
    if ((high - low)[: 2 if volume.is_2d else 3] < 2 * step_mm).any():
        raise InputError(
            f"The image is under three of the model's steps of {step_mm:.2g} mm across; check its spacing."
        )
    centre = (low + high) / 2
    return flow_of(resample_box(shrink(volume, step_mm), centre, np.eye(3), low - centre, high - centre, step_mm), mu)


def interest_points(flow: Flow, detector: InterestPoints) -> np.ndarray:
    """Detect (n, 3) interest points with the chosen detectors."""
    detectors = {"symmetry": symmetry_points, "harris": harris_corners}
    return np.vstack([find(flow) for name, find in detectors.items() if detector in (name, "both")])
