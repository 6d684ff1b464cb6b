import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from vertebra_mrf.geometry.mesh import enclosed, isosurface, nearest_vertices
from vertebra_mrf.geometry.topology import Topology
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.segmentation.correspondence import similarity
from vertebra_mrf.segmentation.edges import edge_targets
from vertebra_mrf.segmentation.labelling import label_map
from vertebra_mrf.segmentation.modes import principal_modes

GRIDS = {
    "plain": np.eye(3),
    "left-handed": np.diag([-1.0, 0.8, 1.5]),
    "sheared": np.array([[0.9, 0.2, 0], [-0.2, 0.9, 0.4], [0, 0, 1.2]]),
}


def grid_and_points(linear):
    grid = Volume(np.zeros((44, 46, 48)), from_matvec(linear, -linear @ (23.5, 22.5, 21.5)))
    return grid, grid.to_lps(np.indices(grid.voxels_kji.shape)[::-1].transpose(1, 2, 3, 0))


def ball(radius_mm, linear=GRIDS["plain"]):
    grid, points = grid_and_points(linear)
    return isosurface(Volume(-np.linalg.norm(points, axis=-1), grid.ijk_to_lps), -radius_mm)


@pytest.mark.parametrize("linear", GRIDS.values(), ids=GRIDS)
def test_a_balls_surface_has_its_radius_and_faces_outwards(linear):
    vertices, triangles = ball(10, linear)
    assert np.linalg.norm(vertices, axis=1) == pytest.approx(10, abs=0.1)
    assert (Topology(triangles).normals(vertices) * vertices / 10).sum(axis=1).min() > 0.98
    assert len(vertices) - len(triangles) / 2 == 2


@pytest.mark.parametrize("linear", GRIDS.values(), ids=GRIDS)
@pytest.mark.parametrize("centre", [(0, 0, 0), (-20, 3, 1), (4, 15, 22), (90, 0, 0)])
def test_filling_a_ball_gives_the_voxels_within_its_radius_even_where_the_grid_cuts_it(linear, centre):
    vertices, triangles = ball(10)
    grid, points = grid_and_points(linear)
    inside, radii = enclosed(vertices + centre, triangles, grid), np.linalg.norm(points - centre, axis=-1)
    assert inside[radii < 9.9].all()
    assert not inside[radii > 10.1].any()


@pytest.mark.parametrize("order", [1, -1])
def test_overlapping_balls_are_split_halfway_whichever_comes_first(order):
    vertices, triangles = ball(10)
    grid, points = grid_and_points(np.eye(3))
    surfaces = [(20, (vertices + np.array([0, 0, 7]), triangles)), (21, (vertices - (0, 0, 7), triangles))]
    labels = label_map(grid, dict(surfaces[::order])).voxels_kji
    assert (points[labels == 20][:, 2] > 0).all()
    assert (points[labels == 21][:, 2] < 0).all()
    assert labels[15:29, 22, 23].all()


def test_a_membrane_carries_vertices_that_nothing_pulls():
    vertices, triangles = ball(5)
    pulled = np.arange(len(vertices)) % 3 == 0
    wanted = np.where(pulled[:, None], (1.0, 2.0, 0.0), 99)
    moved = Topology(triangles).displacement(wanted, vertices / 5, pulled * 1.0, stiffness=1, friction=0.3)
    assert np.abs(moved - (1, 2, 0)).max() < 0.1


def test_edge_targets_are_signed_distances_to_where_the_normal_leaves_the_mask():
    grid, points = grid_and_points(np.eye(3))
    slab = Volume((np.abs(points[..., 0]) < 2).astype(np.float32), grid.ijk_to_lps)
    starts = np.outer([0, 4, -3, 15], [1.0, 0, 0])
    targets = edge_targets(slab, starts, np.tile([1.0, 0, 0], (4, 1)))
    assert targets == pytest.approx([2, -2, 5, np.nan], abs=0.1, nan_ok=True)


def test_similarity_recovers_a_known_one():
    points = np.random.default_rng(0).normal(size=(20, 3))
    linear = 1.3 * Rotation.from_rotvec([0.3, -1, 0.5]).as_matrix()
    assert similarity(points, points @ linear.T + (1, 2, 3)) == pytest.approx(from_matvec(linear, np.array([1, 2, 3])))


def test_modes_reproduce_the_covariance_and_stop_at_its_rank():
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=(30, 3)) @ rng.normal(size=(3, 12))
    modes = principal_modes(residuals, 10).astype(float)
    assert len(modes) == 3
    assert modes.T @ modes == pytest.approx(residuals.T @ residuals / 30, abs=0.02)


def test_a_membrane_comes_to_rest_where_a_direct_solution_does():
    rng, (vertices, triangles) = np.random.default_rng(0), ball(3)
    count, normals = len(vertices), vertices / np.linalg.norm(vertices, axis=1, keepdims=True)
    wanted, strain, weights = *rng.normal(size=(2, count, 3)), rng.random(count)
    links = np.zeros((count, count))
    links[triangles, np.roll(triangles, 1, axis=1)] = 1
    springs = 0.4 * np.kron(np.diag(links.sum(axis=1)) - links, np.eye(3))
    pulls = block_diag(
        *(weight * (np.outer(n, n) + 0.3 * np.eye(3)) for weight, n in zip(weights, normals, strict=True))
    )
    exact = np.linalg.solve(pulls + springs, pulls @ wanted.ravel() - springs @ strain.ravel())
    moved = Topology(triangles).displacement(wanted, normals, weights, 0.4, 0.3, strain)
    assert np.linalg.norm(moved.ravel() - exact) < 0.1 * np.linalg.norm(exact)


def test_a_hole_in_a_surface_spoils_only_the_rows_that_pass_through_it():
    (vertices, triangles), (grid, points) = ball(9), grid_and_points(np.eye(3))
    x, y, z = vertices[triangles].mean(axis=1).T
    whole, holed = (enclosed(vertices, own, grid) for own in (triangles, triangles[(x < 0) | (np.hypot(y, z) > 2)]))
    assert whole.sum() > holed.sum()
    assert np.linalg.norm(points[whole != holed][:, 1:], axis=1).max() < 3


def test_the_nearest_vertices_are_those_that_a_tree_finds():
    rng = np.random.default_rng(0)
    vertices, points = (rng.normal(900, 30, (count, 3)) for count in (3000, 500))
    gaps_mm = np.linalg.norm(vertices[nearest_vertices(vertices, points)] - points, axis=1)
    np.testing.assert_allclose(gaps_mm, KDTree(vertices).query(points)[0], atol=1e-3)
    assert nearest_vertices(vertices, points[:0]).shape == (0,)
