"""Integral volumes (eq. 3.18) and Haar-like features in three dimensions."""

from itertools import product

import numpy as np

_CHUNK_LOOKUPS, _CHUNK_VOXELS = 1 << 18, 1 << 14  # indices and values stay in the processor's cache
_CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T


def integral_volume(voxels_kji: np.ndarray) -> np.ndarray:
    """Sum whole-numbered voxels, so that entry `[k, j, i]` covers all up to and including it.

    It may wrap round in 32 bits; a box's sum is still exact as long as that sum itself fits.
    """
    total = np.cumsum(voxels_kji, axis=2, dtype=np.int32)
    for planes in (total, total.swapaxes(0, 1)):  # several times faster than cumsum along a slow axis
        previous = planes[0]
        for plane in planes[1:]:
            plane += previous
            previous = plane
    return total


def box_means(integral: np.ndarray, flat_index: np.ndarray, boxes_kji: np.ndarray) -> np.ndarray:
    """Average boxes of voxels by way of the integral volume.

    (b, n) means of (b, 2, 3) boxes, given by their first and last voxel relative to each of n voxels.

    The boxes, and one more voxel before them, must lie inside the volume.
    """
    strides = np.array(integral.strides) // integral.itemsize
    sizes = boxes_kji[:, 1] - boxes_kji[:, 0] + 1
    offsets = ((boxes_kji[:, 0] - 1) @ strides + _CORNERS @ (sizes * strides).T)[:, :, None]
    flat = integral.reshape(-1)
    means = np.empty((len(boxes_kji), len(flat_index)), np.float32)
    step = max(1, _CHUNK_LOOKUPS // (8 * max(1, min(len(flat_index), _CHUNK_VOXELS))))
    for first, start in product(range(0, len(flat_index), _CHUNK_VOXELS), range(0, len(boxes_kji), step)):
        boxes, voxels = slice(start, start + step), slice(first, first + _CHUNK_VOXELS)
        sums = flat.take(offsets[:, boxes] + flat_index[voxels], mode="wrap")
        sums = sums[4:] - sums[:4]
        sums = sums[2:] - sums[:2]
        means[boxes, voxels] = sums[1] - sums[0]
    means /= sizes.prod(axis=1, dtype=np.float32)[:, None]
    return means


def random_haar_features(count: int, reach_voxels: int, rng: np.random.Generator) -> np.ndarray:
    """Draw Haar-like features as (count, 2, 2, 3) pairs of boxes: the first's mean less the second's.

    There are four kinds in turn: two boxes side by side (an edge), a box and its middle third along one axis
    (the dark-bright-dark of figure 3.10), two boxes apart, and one box alone, which is written as a pair of equals.
    """
    features = np.empty((count, 2, 2, 3), np.intp)
    for n in range(count):
        reach = int(rng.integers(min(2, reach_voxels), reach_voxels + 1))  # near boxes tell most, so draw more
        size = rng.integers(1, max(1, (2 * reach + 1) // 3) + 1, 3)
        step = size * np.eye(3, dtype=int)[rng.integers(3)]
        kind = n % 4
        extent = size + step * (1, 2, 0, 0)[kind]
        low, elsewhere = rng.integers(-reach, reach + 2 - extent, (2, 3))
        box = np.array([low, low + size - 1])
        features[n] = (
            (box, box + step),
            ([low, low + extent - 1], box + step),
            (box, box - low + elsewhere),
            (box, box),
        )[kind]
    return features


def haar_values(integral: np.ndarray, flat_index: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Compute the (f, n) values of features that `random_haar_features` drew."""
    paired = (features[:, 0] != features[:, 1]).any(axis=(1, 2))
    means = box_means(integral, flat_index, np.concatenate([features[:, 0], features[paired, 1]]))
    values = means[: len(features)]
    values[paired] -= means[len(features) :]
    return values
