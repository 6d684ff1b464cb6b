"""Training examples for the edge fit: nearly right surfaces, on scans made thicker, noisier or softer."""

from collections.abc import Iterator

import numpy as np

from vertebra_mrf.geometry.pyramid import shrink_ct
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.augmentation import rescanned_volume, thickened
from vertebra_mrf.segmentation.edges import edge_features, edge_targets
from vertebra_mrf.segmentation.shape import Shape

_SCANS, _UNCHANGED_SCANS = 8, 2
_MARGIN_MM, _NOISE_HU = 14.0, 70.0
_SURFACES = 3
_MAX_VERTICES = 600


def edge_examples(
    image: Volume, mask: Volume, true_lps: np.ndarray, fitted: Shape, count: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Make training examples for the edge network.

    Up to `count` features and targets of a vertebra whose vertices belong at `true_lps`, given the search's fit.
    """
    rows_each = np.clip(count // (_SCANS * _SURFACES), 1, _MAX_VERTICES)
    for n in range(_SCANS):
        scan = shrink_ct(image, 1.0, true_lps, _MARGIN_MM)
        if n >= _UNCHANGED_SCANS:
            scan = rescanned_volume(thickened(scan, rng), rng, _NOISE_HU)
        for _ in range(_SURFACES):
            size = rng.uniform(0.1, 1)
            vertices = true_lps + 1.5 * size * (fitted.vertices_lps - true_lps) + 1.5 * size * _waves(true_lps, rng)
            normals = fitted.model.topology.normals(vertices)
            rows = rng.permutation(np.flatnonzero(image.contains(vertices)))[:rows_each]
            features = edge_features(scan, fitted, vertices, normals, rows)
            yield features.astype(np.float16), edge_targets(mask, vertices[rows], normals[rows])


def _waves(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A smooth random displacement of about 1 mm along each axis."""
    return np.sin(points @ rng.normal(0, 0.1, (3, 8)) + rng.uniform(0, 2 * np.pi, 8)) @ rng.normal(0, 0.5, (8, 3))
