import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from vertebra_mrf.features import gvf
from vertebra_mrf.features.flow import flow_of
from vertebra_mrf.features.gvf import gradient_vector_flow
from vertebra_mrf.geometry.volume import Volume


def blobs(shape):
    """Sharp edges round wide even regions, where diffusion is slowest."""
    noise = np.random.default_rng(0).normal(size=shape)
    return (ndimage.gaussian_filter(noise, max(shape) / 10) > 0).astype(np.float32)


@pytest.mark.parametrize("shape", [(61, 90), (21, 32, 17)])
@pytest.mark.parametrize("mu", [0.02, 2.0])
def test_the_flow_satisfies_its_euler_equations(shape, mu):
    gradient = np.array(np.gradient(blobs(shape)))
    weight = (gradient**2).sum(axis=0)
    for v, g in zip(gradient_vector_flow(gradient, mu, tolerance=1e-6), gradient, strict=True):
        np.testing.assert_allclose(mu * ndimage.laplace(v, mode="nearest"), weight * (v - g), atol=1e-5)


def test_the_default_tolerance_is_close_to_a_direct_solution():
    gradient = np.array(np.gradient(blobs((70, 45))))
    weight = (gradient**2).sum(axis=0).ravel()
    rows, columns = (sparse.csr_matrix(np.diff(np.eye(n), axis=0)) for n in (70, 45))
    matrix = (sparse.diags(weight) + 0.1 * sparse.kronsum(columns.T @ columns, rows.T @ rows)).tocsc()
    expected = [spsolve(matrix, weight * g.ravel()).reshape(70, 45) for g in gradient]
    np.testing.assert_allclose(gradient_vector_flow(gradient, 0.1), expected, atol=0.01)


def test_a_clinical_image_needs_few_steps(monkeypatch):
    gradient = np.array(np.gradient(blobs((512, 512))))
    converged = gradient_vector_flow(gradient, 0.1, tolerance=1e-6)
    monkeypatch.setattr(gvf, "_MOST_STEPS", 15)
    np.testing.assert_allclose(gradient_vector_flow(gradient, 0.1, tolerance=0), converged, atol=0.005)


def test_the_units_of_grey_do_not_matter():
    image = ndimage.gaussian_filter(np.random.default_rng(1).random((1, 40, 50)), 2)
    first, second = (flow_of(Volume(grey, np.eye(4)), 0.1).vectors for grey in (image, 3000 * image - 1000))
    np.testing.assert_allclose(first, second, atol=1e-3)


def test_an_even_image_has_no_flow():
    assert not flow_of(Volume(np.full((4, 5, 6), 7.0), np.eye(4)), 0.1).vectors.any()
