"""The thesis's descriptors, on smooth shapes whose answer is known."""

import numpy as np
import pytest

from vertebra_mrf.descriptors.dissimilarity import dissimilarity
from vertebra_mrf.descriptors.edge_gradient import EdgeGradient
from vertebra_mrf.descriptors.shape_index import ShapeIndexHistogram
from vertebra_mrf.descriptors.spin_image import SpinImage
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.volume import Volume, from_matvec

TURN = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3  # 60 degrees about a diagonal; every third voxel lands on one
POINT_DESCRIPTORS = [SpinImage(), ShapeIndexHistogram(bins=20), ShapeIndexHistogram(rings=3, bins=10)]


def volume_of(function, step_mm=1.0, size=41):
    """`function(x, y, z)` on a cube about the origin."""
    z, y, x = (np.indices((size,) * 3) - size // 2) * step_mm
    return Volume(
        function(x, y, z).astype(np.float32), from_matvec(np.eye(3) * step_mm, np.full(3, -(size // 2) * step_mm))
    )


def waves(turn):
    vectors = np.random.default_rng(0).normal(0, 0.22, (12, 3)) @ turn.T
    return volume_of(
        lambda x, y, z: sum(200 * np.sin(a * x + b * y + c * z + 9 * n) for n, (a, b, c) in enumerate(vectors)), 0.5, 71
    )


def describe(descriptor, volume, points):
    return descriptor.describe(descriptor.field(volume), np.array(points, float))


def test_radii_are_spaced_geometrically():
    np.testing.assert_allclose(SpinImage(2, 8, rings=3).radii_mm, [2, 4, 8])
    np.testing.assert_allclose(ShapeIndexHistogram().radii_mm, [6])
    with pytest.raises(InputError, match="min_radius_mm"):
        SpinImage(7, 6)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, y, z: -(x * x + y * y + z * z), 0),
        (lambda x, y, z: -(x * x + y * y) + 0 * z, 0.25),
        (lambda x, y, z: 100 * x + y * y - z * z, 0.5),
        (lambda x, y, z: x * x + z * z + 0 * y, 0.75),
        (lambda x, y, z: x * x + y * y + z * z, 1),
    ],
    ids=["peak", "ridge", "saddle", "valley", "pit"],
)
def test_shape_index_names_the_shapes_of_table_3_1(function, expected):
    histogram = describe(ShapeIndexHistogram(), volume_of(function), [[12, 0, 0]])[0, 0]
    assert histogram[np.abs(np.arange(100) + 0.5 - 100 * expected) < 2].sum() == pytest.approx(1)


def test_a_plane_has_no_shape_index():
    np.testing.assert_allclose(
        describe(ShapeIndexHistogram(), volume_of(lambda x, y, z: x + 2 * y + z), [[0, 0, 0]]), 0.01
    )


def test_spin_image_of_a_radial_field_by_direct_counting():
    centre, offsets = np.array([3, 1, 0]), np.indices((13, 13, 13)).reshape(3, -1).T - 6
    radii, gradients = np.linalg.norm(offsets, axis=1), centre + offsets + 0.3
    magnitudes = np.linalg.norm(gradients, axis=1)
    cosines = (gradients @ (centre + 0.3) / magnitudes / np.linalg.norm(centre + 0.3)).clip(-1, 1)
    edges = np.append(0, np.geomspace(2, 6, 10) + 1e-6), np.linspace(-1, 1, 11)
    counts = np.histogram2d(radii, cosines, edges, weights=magnitudes)[0]
    bowl = volume_of(lambda x, y, z: (x + 0.3) ** 2 + (y + 0.3) ** 2 + (z + 0.3) ** 2)
    expected = counts / counts.sum(axis=1, keepdims=True) / 10
    np.testing.assert_allclose(describe(SpinImage(), bowl, [centre])[0], expected, atol=1e-5)


@pytest.mark.parametrize("descriptor", POINT_DESCRIPTORS)
def test_points_are_recognised_after_a_rotation(descriptor):
    points = 1.5 * np.random.default_rng(1).integers(-4, 5, (8, 3))
    before, after = describe(descriptor, waves(np.eye(3)), points), describe(descriptor, waves(TURN), points @ TURN.T)
    assert [dissimilarity("chi-square", after, own).argmin() for own in before] == list(range(8))


@pytest.mark.parametrize("descriptor", POINT_DESCRIPTORS)
def test_a_support_cut_by_the_border_ignores_the_far_side(descriptor):
    volume = waves(np.eye(3))
    changed = volume.voxels_kji.copy()
    changed[:, :, 40:] = 0
    corner = [[-17.5, 0, 17.5]]
    histogram = describe(descriptor, volume, corner)
    np.testing.assert_array_equal(histogram, describe(descriptor, Volume(changed, volume.ijk_to_lps), corner))
    assert histogram.sum() == pytest.approx(1)
    assert describe(descriptor, volume, np.zeros((0, 3))).shape == (0, descriptor.rings, descriptor.bins)


def test_edge_descriptor_on_a_ramp():
    edge = EdgeGradient(middle_hu_per_mm=60)
    starts, ends = np.zeros((3, 3)), np.array([[9.0, 0, 0], [0, 9, 0], [-5, 0, 5]])
    profiles = edge.describe(edge.field(volume_of(lambda x, y, z: 60 * x)), starts, ends)
    np.testing.assert_allclose(profiles, np.repeat([[[1, 1]], [[1, 0]], [[1, -(0.5**0.5)]]], 20, axis=1), atol=1e-6)


def test_edges_are_recognised_among_all_pairs_after_a_rotation():
    edge, (starts, ends) = EdgeGradient(), np.random.default_rng(2).uniform(-9, 9, (2, 6, 3))
    references = edge.describe(edge.field(waves(np.eye(3))), starts, ends)
    field, starts, ends = edge.field(waves(TURN)), starts @ TURN.T, ends @ TURN.T
    every_pair = edge.describe(edge.field(waves(TURN)), starts.repeat(6, axis=0), np.tile(ends, (6, 1)))
    for n, reference in enumerate(references):
        distances = edge.distances(field, starts, ends, reference)
        np.testing.assert_allclose(distances.ravel(), dissimilarity("euclidean", every_pair, reference), rtol=1e-4)
        assert distances.argmin() == 7 * n
