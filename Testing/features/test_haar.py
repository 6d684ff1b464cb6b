import numpy as np
import pytest

from vertebra_mrf.features.bank import DIFFERENTIAL_FEATURES, FeatureBank, FeatureReader
from vertebra_mrf.features.differential import derivatives_at
from vertebra_mrf.features.haar import box_means, integral_volume, random_haar_features
from vertebra_mrf.geometry.volume import Volume


def test_the_integral_volume_is_the_sum_of_all_before():
    voxels = np.random.default_rng(0).integers(-1000, 2000, (3, 4, 5)).astype(np.int16)
    integral = integral_volume(voxels)
    for k, j, i in np.ndindex(voxels.shape):
        assert integral[k, j, i] == voxels[: k + 1, : j + 1, : i + 1].sum()


def test_box_sums_survive_an_integral_that_overflows():
    integral = integral_volume(np.full((50, 50, 50), 30_000, np.int16))
    assert integral.min() < 0
    voxels = np.ravel_multi_index(np.tile(np.arange(6, 47), (3, 1)), integral.shape)
    np.testing.assert_allclose(box_means(integral, voxels, np.array([[[-5, -2, 0], [3, 1, 2]]])), 30_000)


@pytest.mark.parametrize("reach", [1, 2, 6])
def test_random_boxes_fill_their_reach_and_stay_in_it(reach):
    features = random_haar_features(400, reach, np.random.default_rng(1))
    assert (features.min(), features.max()) == (-reach, reach)
    assert (features[:, :, 0] <= features[:, :, 1]).all()


def test_features_equal_brute_force_at_the_borders_too():
    rng, reach = np.random.default_rng(2), 5
    voxels = rng.integers(-1000, 2000, (7, 16, 9)).astype(np.int16)
    bank = FeatureBank(random_haar_features(40, reach, rng), reach, (-400, 1000))
    chosen = np.array([0, 77, 500, voxels.size - 1])
    reader = FeatureReader(bank, Volume(voxels, np.eye(4)), chosen)
    reader.read(np.array([3]), np.array([1]))  # what it remembers must not change the rest
    values = reader.read(np.arange(len(bank)), np.arange(len(chosen)))

    windowed = voxels.clip(-400, 1000)
    padded = np.pad(windowed, reach, mode="edge")
    for column, kji in zip(values.T, np.transpose(np.unravel_index(chosen, voxels.shape)), strict=True):
        for value, boxes in zip(column[len(DIFFERENTIAL_FEATURES) :], bank.haar + kji + reach, strict=True):
            first, second = (padded[tuple(map(slice, low, high + 1))].mean() for low, high in boxes)
            assert value == pytest.approx(first if (boxes[0] == boxes[1]).all() else first - second, abs=1e-2)
    np.testing.assert_allclose(values[:3].T, derivatives_at(Volume(windowed, np.eye(4)), chosen)[0], atol=1e-3)
