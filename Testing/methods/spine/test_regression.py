import numpy as np
from scipy.spatial.transform import Rotation

from vertebra_mrf.anatomy.poses import poses_of
from vertebra_mrf.geometry.frames import rotations
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.augmentation import random_views, thickened
from vertebra_mrf.learning.network import NetworkSettings, fit_network
from vertebra_mrf.learning.patches import Patch, foveated

UPRIGHT = np.array([[0, 15, 10], [0, -15, 10], [0, 15, -10], [0, -15, -10], [35, 35, 5], [-35, 35, 5]], float)


def test_the_network_learns_what_no_linear_map_can():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (9000, 4))
    targets = np.abs(inputs[:, :1]) + inputs[:, 1:2] * inputs[:, 2:3]
    settings = NetworkSettings(hidden=(48, 48), epochs=30, batch=128)
    network = fit_network(inputs[:8000], 1, lambda outputs, rows: outputs - targets[rows], settings, rng)
    assert np.abs(network(inputs[8000:]) - targets[8000:]).mean() < 0.04


def test_rotations_agree_with_scipy():
    vectors = np.vstack([np.zeros(3), np.random.default_rng(0).normal(size=(20, 3))])
    np.testing.assert_allclose(rotations(vectors), Rotation.from_rotvec(vectors).as_matrix(), atol=1e-12)


def test_a_pose_recovers_a_rigid_motion():
    turns = Rotation.random(10, 0).as_matrix()
    points = UPRIGHT @ turns.swapaxes(1, 2) + [7, 8, 9]
    poses = poses_of(points)
    np.testing.assert_allclose(poses.axes, turns, atol=1e-9)
    np.testing.assert_allclose(poses.to_canonical(points) * poses.scale[:, None, None] - UPRIGHT, 0, atol=1e-9)
    np.testing.assert_allclose(poses.to_lps(poses.to_canonical(points)), points)


def test_a_mirrored_patch_is_the_patch_of_the_mirrored_frame():
    volume = Volume(np.random.default_rng(0).normal(100, 200, (30, 30, 30)), np.eye(4))
    patch = Patch(foveated(-8, 8, 5, 4), foveated(-3, 9, 4, 4), foveated(-5, 5, 3, 4), wide=False)
    centre = np.full((1, 3), 14.3)
    mirrored = patch.read(volume, centre, np.diag([-1.0, 1, 1])[None])
    np.testing.assert_allclose(patch.mirror(patch.read(volume, centre, np.eye(3)[None])), mirrored, atol=1e-3)


def test_a_bent_view_shows_a_point_where_its_target_says():
    rng = np.random.default_rng(0)
    views = random_views(rng.normal(size=(50, 3)), Rotation.random(50, 1).as_matrix(), 0.1, 0.003, rng)
    points = rng.normal(0, 5, (50, 1, 3))
    x, y, z = views.to_view(points)[:, 0].T
    terms = np.column_stack([x, y, z, x * x, y * y, z * z, x * z, y * x, z * y])
    np.testing.assert_allclose(views.centre_lps + np.einsum("nij,nj->ni", views.maps, terms), points[:, 0], atol=0.01)


def test_thicker_slices_leave_an_edge_where_it_was():
    volume = Volume(np.tile(np.arange(60, dtype=np.float32)[:, None, None], (1, 20, 20)), np.eye(4))
    copies = [thickened(volume, np.random.default_rng(seed)) for seed in range(12)]
    assert max(copy.spacing_mm[2] for copy in copies) > 3
    np.testing.assert_allclose([sample(copy, np.array([9, 9, 30.0])) for copy in copies], 30, atol=0.1)
