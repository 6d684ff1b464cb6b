import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from vertebra_mrf.geometry.sampling import resample_box, sample
from vertebra_mrf.geometry.shrinking import shrink
from vertebra_mrf.geometry.volume import Volume, from_matvec

sizes = st.tuples(*[st.integers(1, 9)] * 3)


@given(sizes, st.integers(0, 99), st.sampled_from([np.int16, np.uint8, np.float64]))
def test_sampling_agrees_with_scipy_on_a_sheared_grid(shape, seed, dtype):
    rng = np.random.default_rng(seed)
    volume = Volume(
        rng.uniform(0, 200, shape).astype(dtype), from_matvec(np.eye(3) + rng.uniform(-0.3, 0.3, (3, 3)), [5, -9, 2])
    )
    ijk = rng.uniform(-2, 10, (200, 3))
    expected = ndimage.map_coordinates(volume.voxels_kji.astype(float), ijk.T[::-1], order=1, mode="nearest")
    np.testing.assert_allclose(sample(volume, volume.to_lps(ijk)), expected, atol=0.01)
    marked = sample(volume, volume.to_lps(ijk), outside=-7)
    np.testing.assert_array_equal(marked == -7, ~volume.contains(volume.to_lps(ijk)))


def ramp(shape, matrix):
    volume = Volume(np.empty(shape), matrix)
    points = volume.to_lps(np.moveaxis(np.indices(shape), 0, -1)[..., ::-1])
    return Volume(points @ [1.0, -2.0, 0.5], matrix)


def test_a_turned_box_of_a_ramp_holds_the_ramp():
    axes = np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]])
    box = resample_box(ramp((40, 40, 40), np.eye(4)), np.full(3, 20.0), axes, np.full(3, -6.0), np.full(3, 6.0), 1.5)
    assert box.voxels_kji.shape == (9, 9, 9)
    np.testing.assert_allclose(box.voxels_kji, ramp((9, 9, 9), box.ijk_to_lps).voxels_kji, atol=1e-3)


def test_shrinking_by_whole_factors_is_the_block_mean_of_clipped_values():
    voxels = np.random.default_rng(0).integers(-3000, 3000, (40, 72, 36)).astype(np.int16)
    small = shrink(Volume(voxels, np.diag([1, 0.5, 3, 1])), 2, value_range=(-1000, 2000))
    np.testing.assert_allclose(
        small.voxels_kji, voxels.clip(-1000, 2000).reshape(40, 18, 4, 18, 2).mean((2, 4)), atol=0.01
    )


@pytest.mark.parametrize("spacing", [(0.7, 0.7, 0.4), (1.1, 0.3, 5)])
def test_shrinking_moves_nothing(spacing):
    small = shrink(ramp((61, 50, 47), from_matvec(np.diag(spacing), [3, 4, 5])), 2)
    np.testing.assert_allclose(small.voxels_kji, ramp(small.voxels_kji.shape, small.ijk_to_lps).voxels_kji, atol=0.2)
