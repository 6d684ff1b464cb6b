from itertools import combinations

import numpy as np
import pytest
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist, mahalanobis
from scipy.spatial.transform import Rotation

from vertebra_mrf.matching.geometry import edge_angles, edge_lengths, fit_edge, fit_gaussian
from vertebra_mrf.matching.graph import delaunay_edges

CODES = ("PS", "AS", "PI", "AI", "LT", "RT")
VERTEBRA = np.array([[0, 16, 13], [0, -16, 13], [0, 16, -13], [0, -16, -13], [42, 35, 4], [-42, 35, 4]], float)


def test_the_graph_holds_the_delaunay_edges_and_few_others():
    points = np.random.default_rng(0).uniform(0, 100, (20, 3))
    codes = tuple("abcdefghijklmnopqrst")
    exact = {(codes[t], codes[u]) for cell in Delaunay(points).simplices for t, u in combinations(sorted(cell), 2)}
    edges = set(delaunay_edges([dict(zip(codes, points, strict=True))], codes, 3))
    assert exact <= edges
    assert len(edges) < 1.2 * len(exact)


def test_the_graph_of_a_vertebra_does_not_depend_on_the_example_or_its_pose():
    rng = np.random.default_rng(1)
    shapes = [Rotation.random(random_state=n).apply(rng.normal(VERTEBRA, 0.3)) for n in range(6)]
    (edges,) = {delaunay_edges([dict(zip(CODES, shape, strict=True))], CODES, 3) for shape in shapes}
    assert {("PS", "AI"), ("AS", "PI")} <= set(edges)


def test_chains_single_points_and_points_never_seen_together_have_graphs():
    chain = {code: np.array([0, 30.0 * n, 0]) for n, code in enumerate("abcde")}
    assert {("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")} <= set(delaunay_edges([chain], tuple(chain), 2))
    assert delaunay_edges([{"a": np.zeros(3)}], ("a",), 3) == ()
    whole = dict(zip(CODES, VERTEBRA, strict=True))
    halves = [{code: point for code, point in whole.items() if code != absent} for absent in ("LT", "RT")]
    edges = delaunay_edges(halves, CODES, 3)
    assert ("LT", "RT") not in edges
    assert {("PS", "LT"), ("PS", "RT")} <= set(edges)


def test_lengths_and_angles_of_all_pairs_follow_their_definitions():
    rng = np.random.default_rng(2)
    starts, ends = rng.normal(-900, 20, (4, 3)), rng.normal(-900, 20, (5, 3))
    at_start, at_end = (Rotation.random(n, random_state=n).apply([1, 0, 0]) for n in (4, 5))
    lengths = edge_lengths(starts, ends)
    np.testing.assert_allclose(lengths, cdist(starts, ends), rtol=1e-5)
    first, second = edge_angles(starts, ends, (at_start, at_end), lengths)
    for t, u in np.ndindex(4, 5):
        along = (ends[u] - starts[t]) / np.linalg.norm(ends[u] - starts[t])
        assert (first[t, u], second[t, u]) == pytest.approx(np.arccos([at_start[t] @ along, at_end[u] @ along]), 1e-3)


def test_offset_scores_are_mahalanobis_distances():
    rng = np.random.default_rng(3)
    vectors = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 3)) + (5, 0, -2)
    start, end = rng.normal(size=(2, 1, 3))
    expected = mahalanobis((end - start)[0], vectors.mean(axis=0), np.linalg.inv(np.cov(vectors.T, bias=True)))
    assert fit_gaussian(vectors, 0).squared_scores(end, start)[0, 0] == pytest.approx(expected**2, 1e-4)


def test_an_edge_learns_the_spread_of_many_examples_and_keeps_some_from_one():
    ends = np.zeros((2000, 2, 3))
    ends[:, 1, 2] = np.random.default_rng(4).normal(30, 2, 2000)
    directions = np.broadcast_to([[0, 0, 1.0], [1, 0, 0]], ends.shape)
    edge = fit_edge(ends, directions, np.zeros((2000, 3)))
    assert edge.length_mm == pytest.approx((30, 2), abs=0.1)
    assert (edge.start_angle[0], edge.end_angle[0]) == pytest.approx((0, np.pi / 2))
    assert fit_edge(ends[:1], directions[:1], np.zeros((1, 3))).length_mm[1] > 1
