"""Harris corners in 2D and 3D, the second detector of Donner et al."""

from itertools import combinations_with_replacement

import numpy as np

from vertebra_mrf.detection.extrema import local_maxima
from vertebra_mrf.features.flow import relative_gradient
from vertebra_mrf.geometry.volume import Volume

_WINDOW_VOXELS = 1.5
_EDGE_PENALTY = {2: 0.04, 3: 0.005}  # Harris and Stephens's k, and Laptev's for three dimensions
_LEAST_RESPONSE = 1e-4  # a corner between typical edges gives about 1


def harris_corners(volume: Volume) -> np.ndarray:
    """Find Harris corners.

    (n, 3) maxima of `det(M) - k trace(M)^d` in an isotropic volume, where M is the structure tensor. Best first.
    """
    from scipy.ndimage import gaussian_filter

    gradient = relative_gradient(volume)
    d = len(gradient)
    m = {
        (a, b): gaussian_filter(gradient[a] * gradient[b], _WINDOW_VOXELS, truncate=3)
        for a, b in combinations_with_replacement(range(d), 2)
    }
    determinant = m[0, 0] * m[1, 1] - m[0, 1] ** 2
    if d == 3:
        determinant *= m[2, 2]
        determinant += 2 * m[0, 1] * m[0, 2] * m[1, 2] - m[0, 0] * m[1, 2] ** 2 - m[1, 1] * m[0, 2] ** 2
    response = determinant - _EDGE_PENALTY[d] * sum(m[a, a] for a in range(d)) ** d
    return local_maxima(Volume(response, volume.ijk_to_lps), _LEAST_RESPONSE)
