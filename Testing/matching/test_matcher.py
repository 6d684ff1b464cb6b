import numpy as np
import pytest

from support.blobs import blobs
from vertebra_mrf.errors import InputError
from vertebra_mrf.matching.examples import Candidates, MatchExample
from vertebra_mrf.matching.matcher import train_matcher
from vertebra_mrf.matching.qualities import posterior_costs
from vertebra_mrf.matching.settings import SETTINGS, MatchSettings
from vertebra_mrf.matching.sparse_model import Target
from vertebra_mrf.methods.spine.settings import GUIDED_SETTINGS

SHAPE = {"top": (0, 0, 12), "bottom": (0, 0, -12), "side": (16, 0, 0)}


def example(rng, absent=None):
    points = {code: rng.normal(point, 1.5) for code, point in SHAPE.items()}
    expected = {code: rng.normal(point, 2) for code, point in points.items()}
    volume = blobs(points.values(), [3] * 3, rng, size=26)
    return MatchExample(volume, {code: point for code, point in points.items() if code != absent}, expected)


@pytest.fixture(scope="module")
def matcher():
    rng = np.random.default_rng(0)
    return train_matcher([example(rng, "side" if n % 4 == 0 else None) for n in range(40)], GUIDED_SETTINGS, rng)


def target_of(matcher, volume, expected):
    """The twelve likeliest voxels near each expected point."""
    candidates = {}
    for code, point in expected.items():
        ((points, posteriors),) = matcher.posterior_fields(code, [volume], [point[None]])
        best = np.argsort(-posteriors)[:12]
        candidates[code] = Candidates(points[best], posteriors[best])
    return Target(volume, candidates, expected)


def test_matching_comes_closer_than_the_expected_points(matcher):
    rng, before, after = np.random.default_rng(1), [], []
    for unseen in (example(rng) for _ in range(10)):
        found = matcher.model.match(target_of(matcher, unseen.volume, unseen.expected_lps)).points_lps
        before += [np.linalg.norm(unseen.expected_lps[code] - point) for code, point in unseen.points_lps.items()]
        after += [np.linalg.norm(found[code] - point) for code, point in unseen.points_lps.items()]
    assert np.mean(before) > 2.5 > 1.5 > np.mean(after)


def test_only_expected_points_are_sought_and_none_is_invented_outside(matcher):
    unseen = example(np.random.default_rng(2))
    expected = {"top": unseen.expected_lps["top"], "side": np.array([500.0, 0, 0])}
    assert list(matcher.model.match(target_of(matcher, unseen.volume, expected)).points_lps) == ["top"]


def test_terms_can_be_switched_off_after_training(matcher):
    unseen = example(np.random.default_rng(3))
    bare = matcher.with_settings(pairwise_weight=0, descriptor_weight=0, expected_weight=0)
    match = bare.model.match(target := target_of(bare, unseen.volume, unseen.expected_lps))
    assert match.stages.edges == ()
    # Only the detector is left. Its best candidates may tie, so their scores are compared and not their places.
    best = {code: found.posteriors.max() for code, found in target.candidates.items()}
    assert match.posteriors == pytest.approx(best, rel=1e-3)
    costs = GUIDED_SETTINGS.posterior_weight * posterior_costs(np.array(list(best.values())))
    assert match.stages.quality == pytest.approx(-costs.sum(), abs=1e-4)


def test_the_default_settings_are_the_published_ones():
    s = MatchSettings()
    assert (s.candidates, s.min_radius_mm, s.max_radius_mm, s.length_weight, s.angle_weight) == (600, 2, 6, 0.5, 0.5)
    assert (s.descriptor, s.dissimilarity, s.solver) == ("shape-index", "chi-square", "dag")
    assert (s.shared_detectors, s.prune, s.edge_descriptor) == (True, True, False)
    assert s.offset_weight == s.posterior_weight == s.expected_weight == 0


def test_settings_are_read_from_text():
    assert GUIDED_SETTINGS.updated({name: str(getattr(MatchSettings(), name)) for name in SETTINGS}) == MatchSettings()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"colour": 1}, "no setting 'colour'"),
        ({"candidates": 2.5}, "whole number from 1"),
        ({"candidates": "many"}, "whole number from 1"),
        ({"length_weight": float("nan")}, "number from 0"),
        ({"solver": "magic"}, "choose maxsum or dag"),
        ({"prune": "perhaps"}, "choose true or false"),
        ({"min_radius_mm": 7}, "less than max_radius_mm"),
    ],
)
def test_bad_settings_are_refused_with_the_cure(overrides, message):
    with pytest.raises(InputError, match=message):
        MatchSettings().updated(overrides)
