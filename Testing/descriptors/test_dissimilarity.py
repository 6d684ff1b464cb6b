import numpy as np
import pytest
from scipy import ndimage, optimize, spatial, stats

from vertebra_mrf.descriptors.dissimilarity import dissimilarity
from vertebra_mrf.errors import InputError

NAMES = ("euclidean", "chi-square", "earth-movers", "diffusion")


def histograms(*shape):
    rng = np.random.default_rng(0)
    counts = rng.random(shape) * (rng.random(shape) < 0.6)
    return counts / counts.sum(axis=(1, 2), keepdims=True)


@pytest.mark.parametrize("name", NAMES)
def test_distances_are_symmetric_and_zero_only_between_equals(name):
    h = histograms(4, 5, 6)
    table = np.array([dissimilarity(name, h, reference) for reference in h])
    np.testing.assert_allclose(table, table.T, atol=1e-7)
    np.testing.assert_array_equal(table < 1e-7, np.eye(4, dtype=bool))
    assert dissimilarity(name, h[:0], h[0]).shape == (0,)


def test_bin_to_bin_distances_by_hand():
    first, second = np.array([[[0.5, 0.5, 0, 0]]]), np.array([[0.25, 0, 0.75, 0]])
    assert dissimilarity("euclidean", first, second) == pytest.approx([np.sqrt(1 / 16 + 1 / 4 + 9 / 16)])
    assert dissimilarity("chi-square", first, second) == pytest.approx([(1 / 12 + 1 / 2 + 3 / 4) / 2])


def test_earth_movers_in_1d_is_the_wasserstein_distance():
    h, bins = histograms(5, 1, 100), np.arange(100)
    expected = [stats.wasserstein_distance(bins, bins, row[0], h[0, 0]) for row in h]
    np.testing.assert_allclose(dissimilarity("earth-movers", 3 * h, h[0]), expected, atol=1e-9)


def test_earth_movers_in_2d_solves_the_transportation_problem():
    h = histograms(20, 5, 6)
    cells = np.indices((5, 6)).reshape(2, -1).T
    costs = spatial.distance.cdist(cells, cells, "cityblock").ravel()
    sums = np.vstack([np.kron(np.eye(30), np.ones(30)), np.kron(np.ones(30), np.eye(30))])
    expected = [optimize.linprog(costs, A_eq=sums, b_eq=np.append(row, h[0])).fun for row in h]
    np.testing.assert_allclose(dissimilarity("earth-movers", h, h[0]), expected, atol=1e-6)


def test_diffusion_distance_sums_a_gaussian_pyramid():
    h = histograms(2, 10, 10)
    layer, expected = h[1] - h[0], 0.0
    for _ in range(5):
        expected += np.abs(layer).sum()
        blurred, covered = (ndimage.gaussian_filter(a, 0.5, mode="constant") for a in (layer, np.ones_like(layer)))
        layer = (blurred / covered)[::2, ::2]
    assert dissimilarity("diffusion", h[1:], h[0]) == pytest.approx([expected], rel=1e-5)


@pytest.mark.parametrize("name", ["earth-movers", "diffusion"])
def test_cross_bin_distances_grow_with_a_shift(name):
    peaks = np.eye(32)[:, None]
    assert (np.diff(dissimilarity(name, peaks[[8, 10, 14, 28]], peaks[8])) > 0).all()


def test_bad_choices_are_refused():
    h = histograms(2, 1, 4)
    with pytest.raises(InputError, match="no dissimilarity"):
        dissimilarity("cosine", h, h[0])
    with pytest.raises(InputError, match="use euclidean"):
        dissimilarity("chi-square", -h, h[0])
