import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from vertebra_mrf.descriptors.gvf import GvfEdge, GvfPatch
from vertebra_mrf.detection.harris import harris_corners
from vertebra_mrf.detection.symmetry import symmetry_points
from vertebra_mrf.features.flow import flow_of
from vertebra_mrf.features.local_frames import orientations, scales_mm
from vertebra_mrf.geometry.volume import Volume, box_corners

STEP_MM = 0.5


def drawn(shape, depth_mm):
    """The flow of a shape with a soft rim, from the depth below its surface at (..., 3) points."""
    points = np.moveaxis(np.indices(shape)[::-1], 0, -1) * STEP_MM
    return flow_of(Volume(np.tanh(depth_mm(points) / STEP_MM).astype(np.float32), np.diag([STEP_MM] * 3 + [1])), 0.1)


def ellipsoid(centre, radii, turn=None):
    axes = np.eye(3) if turn is None else turn
    return lambda points: (1 - np.linalg.norm((points - centre) @ axes / radii, axis=-1)) * min(radii)


@pytest.mark.parametrize("sign", [1, -1], ids=["bright", "dark"])
def test_discs_of_any_size_are_found_at_their_centres(sign):
    centres, radii = np.array([[12, 12, 0], [40, 15, 0], [25, 40, 0]]), (2, 5, 12)
    discs = [ellipsoid(centre, [radius] * 3) for centre, radius in zip(centres, radii, strict=True)]
    flow = drawn((1, 120, 110), lambda points: sign * np.max([disc(points) for disc in discs], axis=0))
    assert cdist(centres, symmetry_points(flow)).min(axis=1).max() == 0
    np.testing.assert_allclose(scales_mm(flow, centres, orientations(flow, centres)), radii, atol=STEP_MM)


@pytest.mark.parametrize(
    ("shape", "centre", "rotation"),
    [((1, 81, 81), [20, 20, 0], [0, 0, 0.6]), ((49, 49, 49), [12, 12, 12], [0.5, -0.3, 0.8])],
)
def test_an_ellipsoid_gives_its_centre_its_narrowest_axis_and_its_half_width(shape, centre, rotation):
    turn, centre = Rotation.from_rotvec(rotation).as_matrix(), np.array([centre], float)
    flow = drawn(shape, ellipsoid(centre, [4, 7, 10], turn))
    assert cdist(centre, symmetry_points(flow)).min() == 0
    axes = orientations(flow, centre)
    np.testing.assert_allclose(np.abs(axes[0].T @ turn), np.eye(3), atol=0.05)
    assert np.linalg.det(axes[0]) == pytest.approx(1, abs=1e-5)
    assert scales_mm(flow, centre, axes) == pytest.approx([4], abs=STEP_MM)


@pytest.mark.parametrize("shape", [(1, 50, 60), (40, 50, 60)])
def test_harris_finds_the_corners_of_a_box_and_not_its_edges(shape):
    d = 2 if shape[0] == 1 else 3
    low, high = np.array([6, 5, 5]), np.array([22, 18, 14])
    found = harris_corners(drawn(shape, lambda points: np.minimum(points - low, high - points)[..., :d].min(axis=-1)))
    distances = cdist(box_corners(low, high)[:, :d], found[:, :d])
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 4 * STEP_MM


def test_an_even_image_has_no_interest_points():
    flow = drawn((1, 20, 20), lambda points: points[..., 2])
    assert symmetry_points(flow).shape == harris_corners(flow).shape == (0, 3)


def waves(degrees):
    """A texture turned about (30, 30), and twelve points that turn with it."""
    rng, turn = np.random.default_rng(0), Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    vectors, middle = rng.normal(0, 0.35, (3, 15)), np.array([30, 30, 0])
    flow = drawn((1, 121, 121), lambda points: np.sin((points - middle) @ turn @ vectors + np.arange(15)).sum(-1) / 10)
    return flow, middle + (rng.uniform(-14, 14, (12, 3)) * (1, 1, 0)) @ turn.T


@pytest.mark.parametrize(("frame", "fewest", "most"), [("upright", 0, 3), ("oriented", 11, 12), ("scaled", 11, 12)])
def test_only_patches_that_follow_the_orientation_survive_a_rotation(frame, fewest, most):
    before, after = (GvfPatch(0.1, frame).describe(*waves(degrees)).reshape(12, -1) for degrees in (0, 130))
    assert fewest <= (cdist(before, after).argmin(axis=1) == np.arange(12)).sum() <= most


def test_flow_along_an_edge_is_recognised_after_a_rotation():
    edge, (flow, points), (turned_flow, turned) = GvfEdge(), waves(0), waves(130)
    for n, reference in enumerate(edge.describe(edge.field(flow), points[:6], points[6:])):
        assert edge.distances(edge.field(turned_flow), turned[:6], turned[6:], reference).argmin() == 7 * n
