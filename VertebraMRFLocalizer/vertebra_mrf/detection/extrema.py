"""Local maxima of a whole image."""

import numpy as np

from vertebra_mrf.geometry.volume import Volume


def local_maxima(scores: Volume, floor: float = -np.inf) -> np.ndarray:
    """Find the (n, 3) LPS points of the local maxima above `floor`, highest first. Flat regions have none."""
    values = scores.voxels_kji
    peaks = (values >= _neighbourhood_maximum(values)) & (values > floor)
    peaks &= values > -_neighbourhood_maximum(-values)
    return scores.to_lps(np.argwhere(peaks)[np.argsort(-values[peaks], kind="stable"), ::-1])


def _neighbourhood_maximum(values: np.ndarray) -> np.ndarray:
    # scipy's `maximum_filter` gives the same, but takes 7 times as long on 128^3 voxels and 20 times on 512^2.
    for axis in range(3):
        lines = values.swapaxes(0, axis)
        wider = lines.copy(order="K")
        np.maximum(wider[1:], lines[:-1], out=wider[1:])
        np.maximum(wider[:-1], lines[1:], out=wider[:-1])
        values = wider.swapaxes(0, axis)
    return values
