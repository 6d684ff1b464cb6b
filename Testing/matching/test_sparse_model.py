from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from support.blobs import blobs
from support.mrf_problems import brute_force_quality
from vertebra_mrf.errors import InputError
from vertebra_mrf.features.differential import gradients_at
from vertebra_mrf.matching.building import build_sparse_model
from vertebra_mrf.matching.examples import Candidates, MatchExample
from vertebra_mrf.matching.qualities import median_normalised, worse_than_median
from vertebra_mrf.matching.reading import PLAIN, Reading
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.matching.sparse_model import Target
from vertebra_mrf.mrf.problem import Solution

CODES = ("a", "b", "c", "d")
SHAPE = np.array([[0, 0, 14], [0, 0, -10], [22, 0, 5], [-4, 17, 9]], float)


def example(rng, points=SHAPE):
    """Each landmark lies on the flank of a blob, where the gradient is clear."""
    return MatchExample(blobs(0.8 * points, [4] * 4, rng, noise=1), dict(zip(CODES, points, strict=True)))


def model_with(reading=PLAIN, **settings):
    rng = np.random.default_rng(0)
    return build_sparse_model(
        [example(rng, rng.normal(SHAPE, 0.7)) for _ in range(6)], MatchSettings(**settings), reading
    )


def target_with_decoys(points, count):
    rng = np.random.default_rng(1)
    shown = example(rng, points)
    candidates = {c: Candidates(np.vstack([rng.uniform(-25, 25, (count, 3)), p])) for c, p in shown.points_lps.items()}
    return Target(shown.volume, candidates)


def test_normalising_puts_the_best_at_0_and_the_median_at_1_and_prunes_beyond():
    values = np.array([2.0, 3, 5, 102])
    np.testing.assert_allclose(median_normalised(values), [0, 0.5, 1.5, 50])
    assert worse_than_median(values).tolist() == [False, False, True, True]
    np.testing.assert_array_equal(median_normalised(np.array([4.0, 4, 4, 9])), [0, 0, 0, 1])
    np.testing.assert_array_equal(median_normalised(np.array([4.0])), [0])


def pruned_at(distances_mm, reading):
    """Which candidates of b are pruned, at some distances from a. The model's length is 24 mm, give or take 1.7."""
    ends = Candidates(SHAPE[0] - np.outer(distances_mm, [0, 0, 1]))
    target = Target(example(np.random.default_rng(0)).volume, {"a": Candidates(SHAPE[:1]), "b": ends})
    return np.isinf(model_with(reading, angle_weight=0).problem(target).pairwise[0][0, :-1]).tolist()


def test_lengths_are_pruned_even_where_their_costs_all_round_to_1():
    assert pruned_at([24, 50, 60, 70, 0], PLAIN) == [False, False, True, True, False]


def test_a_plausible_length_is_spared_from_pruning():
    assert pruned_at([24, 24.5, 23.5, 28, 0], PLAIN) == [False, False, False, True, True]
    assert pruned_at([24, 24.5, 23.5, 28, 0], Reading(spared_sigmas=4)) == [False, False, False, False, True]


def test_one_median_serves_all_edges():
    model, target = model_with(Reading(one_median=True), angle_weight=0, prune=False), target_with_decoys(SHAPE, 2)
    misfits = []
    for edge in model.compatibilities:
        lengths = cdist(*(target.candidates[code].points_lps for code in edge.codes))
        mean, sigma = edge.geometry.length_mm
        misfits.append(1 - np.exp(-((lengths - mean) ** 2) / (2 * sigma**2)))
    expected = (misfits - np.min(misfits)) / (np.median(misfits) - np.min(misfits))
    np.testing.assert_allclose([-table[:-1, :-1] for table in model.problem(target).pairwise], expected, atol=1e-4)


def test_smoothing_is_the_same_as_smoothed_volumes_in_training_and_in_matching():
    def smoothed(shown, sigma_voxels):
        voxels = gaussian_filter(shown.volume.voxels_kji, sigma_voxels, mode="nearest", truncate=3)
        return replace(shown, volume=replace(shown.volume, voxels_kji=voxels))

    rng, settings = np.random.default_rng(0), MatchSettings(edge_descriptor=True)
    examples, target = [example(rng, rng.normal(SHAPE, 0.7)) for _ in range(3)], target_with_decoys(SHAPE, 4)
    problem = build_sparse_model(examples, settings, Reading(2, 4)).problem(target)
    for sigma_voxels, tables in ((1, "unary"), (2, "pairwise")):
        model = build_sparse_model([smoothed(shown, sigma_voxels) for shown in examples], settings)
        expected = getattr(model.problem(smoothed(target, sigma_voxels)), tables)
        np.testing.assert_allclose(getattr(problem, tables), expected, atol=1e-5)


@pytest.mark.parametrize("edge_descriptor", [False, True])
def test_qualities_are_equations_4_1_to_4_4_written_out(edge_descriptor):
    model, target = model_with(edge_descriptor=edge_descriptor), target_with_decoys(SHAPE, 6)
    problem, volume = model.problem(target), target.volume
    starts, ends = (target.candidates[code].points_lps for code in "ab")

    def norm(values):
        return (values - values.min()) / (np.median(values) - values.min())

    def bell(value, mean, sigma):
        return np.exp(-((value - mean) ** 2) / (2 * sigma**2))

    histograms, mean = model.point_descriptor.describe(volume, starts), model.objects["a"].descriptor
    chi_square = ((histograms - mean) ** 2 / (histograms + mean + 1e-30)).sum(axis=(1, 2)) / 2
    np.testing.assert_allclose(problem.unary[0][:-1], -norm(chi_square), atol=1e-4)

    edge, terms = model.compatibilities[0], np.zeros((3 if edge_descriptor else 2, 7, 7))
    for t, u in np.ndindex(7, 7):
        offset, gradients = ends[u] - starts[t], gradients_at(volume, np.array([starts[t], ends[u]]))
        first, second = np.arccos(gradients @ offset / np.linalg.norm(gradients, axis=1) / np.linalg.norm(offset))
        terms[0, t, u] = 1 - bell(np.linalg.norm(offset), *edge.geometry.length_mm)
        terms[1, t, u] = 1 - (bell(first, *edge.geometry.start_angle) + bell(second, *edge.geometry.end_angle)) / 2
        if edge_descriptor:
            along = model.edge_descriptor.describe(model.edge_descriptor.field(volume), starts[[t]], ends[[u]])
            terms[2, t, u] = np.linalg.norm(along - edge.descriptor)
    costs, table = np.array([norm(term) for term in terms]), problem.pairwise[0][:-1, :-1]
    kept = np.isfinite(table)
    assert (edge.codes, problem.edges[0]) == (("a", "b"), (0, 1))
    np.testing.assert_array_equal(kept, (costs <= 1).all(axis=0))
    np.testing.assert_allclose(table[kept], -costs.mean(axis=0)[kept], atol=2e-3)


@pytest.mark.parametrize("descriptor", ["shape-index", "shape-index-rings", "spin-image"])
def test_the_thesis_terms_find_the_shape_however_it_is_turned(descriptor):
    turned = Rotation.from_rotvec([1.0, 2.0, -0.5]).apply(SHAPE)
    match = model_with(descriptor=descriptor).match(target_with_decoys(turned, 15))
    np.testing.assert_allclose([match.points_lps[code] for code in CODES], turned)


def test_only_oriented_offsets_tell_a_shape_from_its_mirror_image():
    rng, true, mirrored = np.random.default_rng(2), np.add(SHAPE, (0, 16, 0)), SHAPE * (1, -1, 1) - (0, 16, 0)
    true[2, 0] += 1.5  # so that by lengths alone the mirror image fits better
    both = {code: Candidates(np.array(pair)) for code, *pair in zip(CODES, true, mirrored, strict=True)}
    target = Target(example(rng).volume, both)
    for offset_weight, expected in ((0, mirrored), (1, true)):
        model = model_with(descriptor_weight=0, angle_weight=0, offset_weight=offset_weight, prune=False)
        np.testing.assert_allclose(list(model.match(target).points_lps.values()), expected)


def test_the_match_is_the_best_labelling_of_the_problem():
    model, target = model_with(solver="maxsum"), target_with_decoys(SHAPE, 4)
    stages = model.match(target).stages
    assert stages.quality == pytest.approx(brute_force_quality(model.problem(target)))
    assert stages.bound == pytest.approx(stages.quality, abs=1e-4)


def test_a_landmark_without_candidates_is_missing_and_a_pin_is_kept():
    model, target = model_with(), target_with_decoys(SHAPE, 15)
    bare = replace(target, candidates={**target.candidates, "c": Candidates(np.empty((0, 3)))})
    assert {code: list(point) for code, point in model.match(bare).points_lps.items()} == {
        code: list(point) for code, point in zip(CODES, SHAPE, strict=True) if code != "c"
    }
    pins = {"a": np.array([30.0, 30, 30]), "b": np.array([30.0, 30, 29])}
    pinned = model.match(target.with_pins(pins)).points_lps
    np.testing.assert_array_equal([pinned["a"], pinned["b"]], list(pins.values()))
    with pytest.raises(InputError, match="no landmark 'z'"):
        model.match(target.with_pins({"z": np.zeros(3)}))


def test_an_undecided_solver_gives_the_mean_of_its_survivors():
    target = target_with_decoys(SHAPE, 2)
    match = model_with().match_of(target, Solution((0, 2, 2, 2), -1, 0, False, ((0, 1), (2,), (2, 3), (3,))))
    np.testing.assert_allclose(match.points_lps["a"], target.candidates["a"].points_lps[:2].mean(axis=0))
    np.testing.assert_allclose(match.points_lps["c"], SHAPE[2])
    assert "d" not in match.points_lps
    assert not match.stages.decided
