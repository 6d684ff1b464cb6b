import numpy as np
import pytest
from scipy import ndimage

from support.blobs import grid_points
from vertebra_mrf.features.differential import (
    derivatives_at,
    gradients_at,
    nearest_voxels,
    principal_curvatures,
    smooth,
)
from vertebra_mrf.geometry.volume import Volume, from_matvec

SHEARED = np.array([[0.6, 0.1, 0.0], [-0.1, 0.5, 0.2], [0.0, 0.1, 0.9]])


def filled(function, size=61):
    empty = Volume(np.zeros((size,) * 3), from_matvec(SHEARED, -SHEARED @ np.full(3, size // 2)))
    return Volume(function(grid_points(empty)).astype(np.float32), empty.ijk_to_lps)


@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 6, 7)])
def test_the_gradient_is_scipys_sobel_at_the_borders_too(shape):
    voxels = np.random.default_rng(0).integers(-1000, 1000, shape).astype(np.int16)
    volume = Volume(voxels, np.diag([0.5, 1, 2, 1]))
    expected = [ndimage.sobel(voxels.astype(float), axis, mode="nearest") / 32 for axis in (2, 1, 0)]
    np.testing.assert_allclose(
        gradients_at(volume, grid_points(volume)), np.stack(expected, axis=-1) / (0.5, 1, 2), atol=1e-3
    )


def test_derivatives_of_a_quadratic_are_exact_on_a_sheared_grid():
    hessian, slope = np.array([[2.0, 1, -1], [1, -3, 0.5], [-1, 0.5, 4]]), np.array([5.0, -2, 1])
    volume = filled(lambda p: ((p @ hessian) * p).sum(axis=-1) / 2 + p @ slope, size=9)
    point = volume.to_lps([[3, 6, 5]])
    found_gradient, found_hessian = derivatives_at(volume, nearest_voxels(volume, point))
    np.testing.assert_allclose(found_gradient, point @ hessian + slope, atol=1e-3)
    np.testing.assert_allclose(found_hessian[0], hessian, atol=1e-3)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda p: -np.linalg.norm(p, axis=-1), (1, 1)),
        (lambda p: np.linalg.norm(p, axis=-1), (-1, -1)),
        (lambda p: -np.linalg.norm(p[..., :2], axis=-1), (1, 0)),
        (lambda p: np.tanh(p[..., 0] / 9), (0, 0)),
        (lambda p: np.zeros(p.shape[:-1]), (0, 0)),
    ],
    ids=["bright ball", "dark ball", "cylinder", "plane", "constant"],
)
def test_curvatures_are_the_inverse_radii(function, expected):
    volume = filled(function)
    point = volume.to_lps([[45, 40, 30]])
    curvatures = principal_curvatures(*derivatives_at(volume, nearest_voxels(volume, point)))
    np.testing.assert_allclose(np.ravel(curvatures) * np.linalg.norm(point), expected, atol=0.02)


def test_curvatures_are_the_eigenvalues_of_kindlmanns_geometry_tensor():
    rng = np.random.default_rng(1)
    gradient, half = rng.normal(size=(20, 3)), rng.normal(size=(20, 3, 3))
    hessian = half + half.swapaxes(1, 2)
    for g, h, k1, k2 in zip(gradient, hessian, *principal_curvatures(gradient, hessian), strict=True):
        tangents = np.linalg.svd(g[None])[2][1:]
        np.testing.assert_allclose([k2, k1], np.linalg.eigvalsh(-tangents @ h @ tangents.T / np.linalg.norm(g)))


def test_smoothing_is_a_binomial_filter():
    voxels = expected = np.random.default_rng(2).normal(size=(4, 5, 6))
    for axis in range(3):
        expected = ndimage.convolve1d(expected, [0.25, 0.5, 0.25], axis, mode="nearest")
    np.testing.assert_allclose(smooth(Volume(voxels, np.eye(4))).voxels_kji, expected, atol=1e-6)
