from dataclasses import replace

import numpy as np
import pytest

import vertebra_mrf
from vertebra_mrf.anatomy.codes import STANDARD_CODES
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.spine import placing
from vertebra_mrf.methods.spine.grids import fine_volume
from vertebra_mrf.mrf.solvers import solve

LEVELS = ("T12", "L1", "L2")


@pytest.fixture(scope="module")
def right(demo_result):
    return np.array([[demo_result.points_lps[f"{level}-{code}"] for code in STANDARD_CODES] for level in LEVELS])


def placed(volume, expected, **weights):
    placer = vertebra_mrf.load_model().localizer.placer
    placer = replace(placer, weights=replace(placer.weights, **weights))
    return placer.place(fine_volume(volume, expected), expected, [STANDARD_CODES] * len(expected), {})


@pytest.mark.parametrize(("code", "taken", "row"), [("SP", "SP", 0), ("AI", "AS", 2), ("PS", "PI", 0)])
def test_a_point_that_starts_on_its_neighbours_is_sent_back(demo_volume, right, code, taken, row):
    wrong, own = right.copy(), (1, STANDARD_CODES.index(code))
    wrong[own] += 0.65 * (right[row, STANDARD_CODES.index(taken)] - right[own])
    assert np.linalg.norm(placed(demo_volume, wrong).refined.points_lps - right, axis=2).max() < 3


def test_no_change_of_one_label_beats_the_solution(demo_volume, right, monkeypatch):
    problems, build = [], placing.spine_problem
    monkeypatch.setattr(placing, "spine_problem", lambda *a: problems.append(build(*a)) or problems[0])
    placed(demo_volume, right)
    (spine,) = problems
    assert any(spine.nodes[t][0] != spine.nodes[u][0] for t, u in spine.problem.edges)
    labels = solve(spine.problem).labels
    for node, changes in enumerate(spine.local_qualities(labels)):
        others = [(*labels[:node], label, *labels[node + 1 :]) for label in range(len(changes))]
        brute = np.array(list(map(spine.problem.quality, others))) - spine.problem.quality(labels)
        np.testing.assert_allclose(changes, brute, atol=1e-4)
        assert changes.max() < 1e-4


def test_the_tip_of_a_removed_process_is_missing(demo_volume, right):
    voxels, tip = demo_volume.voxels_kji.copy(), right[1, STANDARD_CODES.index("SP")]
    box = Volume(voxels, demo_volume.ijk_to_lps).crop(tip + np.array([[-14, -26, -14], [14, 12, 16]]), 0)
    box.voxels_kji[...] = 30
    found = vertebra_mrf.localize(Volume(voxels, demo_volume.ijk_to_lps))
    assert {"L1-SP", "L1-PS", "L3-SP"} & set(found.points_lps) == {"L1-PS", "L3-SP"}


def test_a_tip_beyond_the_field_of_view_is_missing(demo_volume, right):
    last = int(demo_volume.to_ijk(right[2, STANDARD_CODES.index("LT")] - (7, 0, 0))[0])
    found = vertebra_mrf.localize(Volume(demo_volume.voxels_kji[:, :, : last + 1], demo_volume.ijk_to_lps))
    assert {"L2-LT", "L2-RT"} & set(found.points_lps) == {"L2-RT"}


@pytest.mark.parametrize(("bone_hu", "size", "words"), [(30, 40, "no bone"), (600, 6, "only 18 mm across")])
def test_where_nothing_is_found_a_note_says_what_may_be_wrong(bone_hu, size, words):
    voxels = np.full((size, 40, 40), -1000, np.int16)
    voxels[:, 10:30, 10:30] = bone_hu
    assert words in vertebra_mrf.localize(Volume(voxels, np.diag([3, 3, 3, 1.0]))).notes[0]
