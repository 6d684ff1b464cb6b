"""Interest points of local symmetry, with orientation and scale (Donner et al., section 2.1)."""

import numpy as np

from vertebra_mrf.detection.extrema import local_maxima
from vertebra_mrf.features.flow import Flow
from vertebra_mrf.geometry.volume import Volume


def symmetry_points(flow: Flow) -> np.ndarray:
    """Find the (n, 3) local minima of the flow's magnitude, where its field lines start or end, lowest first.

    `features.local_frames` gives their orientations and scales.
    """
    return local_maxima(Volume(-flow.magnitude.voxels_kji, flow.ijk_to_lps))
