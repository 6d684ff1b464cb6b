import numpy as np
import pytest
from scipy.spatial.distance import pdist

from support.blobs import blobs, grid_points
from vertebra_mrf.detection.detector import DetectorSettings, Example, train_detector
from vertebra_mrf.detection.peaks import ranked_peaks
from vertebra_mrf.detection.regions import ball
from vertebra_mrf.errors import InputError
from vertebra_mrf.features.bank import DIFFERENTIAL_FEATURES
from vertebra_mrf.files.archive import read_archive, write_archive
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.parts import DETECTOR

SETTINGS = DetectorSettings(
    reach_voxels=4, haar_features=60, rounds=(6, 15, 15), negatives=4000, hard_negatives=2000, mined_voxels=60_000
)


def ball_among_rods(rng):
    centres = rng.permutation([[-12, -12, -12], [12, 12, -12], [12, -12, 12]]) + rng.uniform(-4, 4, (3, 3))
    return blobs(centres, [3, (3, 3, 8), (8, 3, 3)], rng, size=24), centres[0]


def trained():
    rng, examples = np.random.default_rng(0), []
    for volume, centre in (ball_among_rods(rng) for _ in range(25)):
        distances = np.linalg.norm(grid_points(volume) - centre, axis=-1)
        examples.append(Example(volume, np.flatnonzero(distances < 2.5), np.flatnonzero(distances > 4)))
    return train_detector(examples, SETTINGS, rng)


@pytest.fixture(scope="module")
def detector():
    return trained()


def test_the_ball_ranks_above_equally_bright_rods(detector):
    rng = np.random.default_rng(1)
    for volume, centre in (ball_among_rods(rng) for _ in range(5)):
        points, posteriors = detector.candidates(volume, np.arange(volume.voxels_kji.size), cap=3, spacing_mm=8)
        assert np.linalg.norm(points[0] - centre) < 2
        assert posteriors[0] > 0.8 > 0.5 > posteriors[1]


def test_it_uses_differential_and_haar_like_features(detector):
    used = np.concatenate([node.classifier.features for node in detector.nodes])
    assert used.min() < len(DIFFERENTIAL_FEATURES) <= used.max()


def test_a_voxels_posterior_does_not_depend_on_which_others_are_in_play(detector):
    volume = blobs([(0, 0, 0)], [3], np.random.default_rng(2), size=42)  # more than one batch
    everywhere = detector.posterior(volume, np.arange(volume.voxels_kji.size))
    for few in (np.argsort(everywhere)[-5:], np.array([0, 70_000])):
        np.testing.assert_allclose(detector.posterior(volume, few), everywhere[few], atol=1e-6)
    assert detector.candidates(volume, np.empty(0, int), cap=5, spacing_mm=4)[0].shape == (0, 3)


def test_the_same_seed_gives_the_same_file(detector, tmp_path):
    write_archive(tmp_path / "first", detector, DETECTOR)
    write_archive(tmp_path / "again", trained(), DETECTOR)
    write_archive(tmp_path / "reread", read_archive(tmp_path / "first", DETECTOR), DETECTOR)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


def test_training_without_positives_is_refused():
    example = Example(Volume(np.zeros((5, 5, 5)), np.eye(4)), np.empty(0, int), np.arange(100))
    with pytest.raises(InputError, match="inside the scans"):
        train_detector([example], SETTINGS, np.random.default_rng(0))


def test_suppression_equals_the_greedy_rule_by_brute_force():
    rng = np.random.default_rng(3)
    volume = Volume(np.zeros((6, 9, 8)), np.diag([2.0, 2, 2, 1]))
    points, scores = grid_points(volume).reshape(-1, 3), rng.random(volume.voxels_kji.size)
    kept = []
    for n in np.argsort(-scores):
        if all(np.linalg.norm(points[n] - points[other]) > 5 for other in kept):
            kept.append(n)
    found, ranked = ranked_peaks(volume, np.arange(len(scores)), scores, cap=10, spacing_mm=5)
    np.testing.assert_array_equal(ranked, scores[kept[:10]])
    assert np.abs(found - points[kept[:10]]).max() < 2
    on_grid, _ = ranked_peaks(volume, np.arange(len(scores)), scores, cap=1000, spacing_mm=0)
    assert (len(on_grid), pdist(on_grid).min()) == (len(scores), 2)


def test_a_peak_between_two_voxels_is_found_between_them():
    volume = Volume(np.zeros((3, 3, 4)), np.eye(4))
    points, _ = ranked_peaks(volume, np.array([17, 18]), np.array([0.9, 0.9]), cap=5, spacing_mm=1.5)
    np.testing.assert_allclose(points, [[1.5, 1, 1]], atol=1e-6)


def test_voxels_of_several_volumes_get_the_posteriors_that_each_gets_alone(detector):
    rng = np.random.default_rng(2)
    volumes = [ball_among_rods(rng)[0].crop(np.zeros(3), margin_mm) for margin_mm in (30, 9, 14, 20)]
    voxels = [rng.choice(v.voxels_kji.size, count) for v, count in zip(volumes, (300, 200, 0, 1), strict=True)]
    for volume, own, posteriors in zip(volumes, voxels, detector.posteriors(volumes, voxels), strict=True):
        np.testing.assert_allclose(posteriors, detector.posterior(volume, own), atol=1e-6)


def test_balls_hold_the_voxels_within_their_radii():
    rng = np.random.default_rng(3)
    volume = ball_among_rods(rng)[0]
    for count in (1, 2, 4):
        centres, radii_mm = rng.uniform(-30, 30, (count, 3)), rng.uniform(3, 12, count)
        distances_mm = np.linalg.norm(grid_points(volume)[..., None, :] - centres, axis=-1)
        assert ball(volume, centres, radii_mm).tolist() == np.flatnonzero((distances_mm <= radii_mm).any(-1)).tolist()
