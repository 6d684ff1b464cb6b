"""Training examples for the edge fit: nearly right surfaces, on scans made denser, softer, thicker or noisier."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from vertebra_mrf.geometry.pyramid import shrink_ct
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.augmentation import rescanned_volume, thickened
from vertebra_mrf.learning.simulation.chance import clouds
from vertebra_mrf.learning.simulation.grids import labels_on
from vertebra_mrf.segmentation.edges import edge_features, edge_targets
from vertebra_mrf.segmentation.lessons import Lesson
from vertebra_mrf.segmentation.shape import Shape
from vertebra_mrf.segmentation.training_sets import Example

_SCANS, _UNCHANGED_SCANS = 10, 2
_MARGIN_MM, _NOISE_HU = 14.0, 70.0
_SURFACES = 2
_FURTHER_MARROW_HU, _MOTTLE_HU, _MARROW_TO_HU = (-30.0, 220.0), 60.0, 650.0
_MOST_BLUR_MM, _MOST_SLICE_BLUR_MM = 0.9, 1.6


def edge_examples(
    lesson: Lesson, example: Example, fitted: Shape, count: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` features and targets for the edge network, given the search's fit of an example."""
    assert example.specimen is not None
    image, true_lps = lesson.pyramid.base, example.vertices_lps
    rows_each = max(count // (_SCANS * _SURFACES), 1)
    plain = shrink_ct(image, 1.0, true_lps, _MARGIN_MM)
    labels = labels_on(plain, lesson.labels)
    assert labels is not None
    bone = ndimage.gaussian_filter((labels.voxels_kji > 0).astype(np.float32), 0.7 / plain.spacing_mm[::-1], truncate=2)
    for n in range(_SCANS):
        scan = plain
        if n >= _UNCHANGED_SCANS:
            scan = rescanned_volume(thickened(_softened(_denser(scan, bone, rng), rng), rng), rng, _NOISE_HU)
        for _ in range(_SURFACES):
            size = rng.uniform(0.1, 1)
            vertices = true_lps + 1.5 * size * (fitted.vertices_lps - true_lps) + 1.5 * size * _waves(true_lps, rng)
            normals = fitted.model.topology.normals(vertices)
            rows = rng.permutation(np.flatnonzero(image.contains(vertices)))[:rows_each]
            features = edge_features(scan, fitted, vertices, normals, rows)
            yield features.astype(np.float16), edge_targets(example.specimen.mask, vertices[rows], normals[rows])


def _denser(scan: Volume, bone: np.ndarray, rng: np.random.Generator) -> Volume:
    """Most masked scans are of old bone. In young or enhanced marrow the endplates hardly stand out."""
    mottle = clouds(bone.shape, scan.spacing_mm[::-1], rng.uniform(4, 10), rng)
    further_hu = rng.uniform(*_FURTHER_MARROW_HU) * rng.random() ** 0.5 + _MOTTLE_HU * rng.random() * mottle
    marrow = bone * np.clip(1.2 - scan.voxels_kji / _MARROW_TO_HU, 0, 1)
    return Volume(scan.voxels_kji + marrow * further_hu, scan.ijk_to_lps)


def _softened(scan: Volume, rng: np.random.Generator) -> Volume:
    """A soft kernel, and slices that are thicker than their step."""
    headward = np.abs(scan.ijk_to_lps[2, :3]) / scan.spacing_mm
    sigmas_mm = (rng.random() < 0.7) * np.hypot(
        rng.uniform(0, _MOST_BLUR_MM), rng.uniform(0, _MOST_SLICE_BLUR_MM) * headward
    )
    return Volume(
        ndimage.gaussian_filter(scan.voxels_kji, (sigmas_mm / scan.spacing_mm)[::-1], truncate=2), scan.ijk_to_lps
    )


def _waves(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A smooth random displacement of about 1 mm along each axis."""
    return np.sin(points @ rng.normal(0, 0.1, (3, 8)) + rng.uniform(0, 2 * np.pi, 8)) @ rng.normal(0, 0.5, (8, 3))
