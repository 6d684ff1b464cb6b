from dataclasses import replace

import numpy as np
import pytest

import vertebra_mrf
from support.demo_cases import save_demo_case
from vertebra_mrf.anatomy.codes import STANDARD_CODES, THESIS_CODES
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, as_point
from vertebra_mrf.files.dataset import read_case, read_dataset, save_case
from vertebra_mrf.methods.cache import cache_for
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.recipe import Recipe
from vertebra_mrf.methods.spine.training.labels import codes_of, labels_of, mean_shapes, mirror_partners
from vertebra_mrf.methods.spine.training.stages import train_whole
from vertebra_mrf.progress import silent

TRAINING = {
    "hcc-002": "L1", "hcc-006": "L2", "hcc-009": "L2", "hcc-015": "L1", "crlm-1004": "L2", "qin-lung-0013": "L1",
    "pancreas-cb-001": "L1", "qin-lsc-0003": "L1", "qin-lsc-0009": "L3", "lidc-0001": "L2", "verse005": "L3",
    "ts-s0009": "L2",
}  # fmt: skip


def with_own_code(vertebra):
    """The thesis's six and a user's own point, the middle of the upper endplate."""
    points = vertebra.points_lps
    marks = [mark for mark in vertebra.landmarks if mark.code in THESIS_CODES]
    return replace(vertebra, landmarks=(*marks, Landmark("MID", as_point((points["PS"] + points["AS"]) / 2))))


@pytest.fixture(scope="module")
def dataset(spine_ct, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one vertebra each")
    for name, level in TRAINING.items():
        case = read_case(spine_ct, name)
        vertebra = next(with_own_code(v) for v in case.vertebrae if v.level == level)
        save_case(folder, name, case.read_volume().crop(vertebra.centre_lps, 90), Localization((vertebra,)))
    return folder


def test_a_point_on_a_few_scans_extends_the_bundled_model(spine_ct, dataset, tmp_path):
    vertebra_mrf.train(read_dataset(dataset)[:5], tmp_path / "m.vmrf")
    model = vertebra_mrf.load_model(tmp_path / "m.vmrf")
    assert model.codes == (*STANDARD_CODES, "MID")

    case = read_case(spine_ct, "qin-lsc-0014")
    bundled, own = (vertebra_mrf.localize(case.volume_path, each).points_lps for each in (None, model))
    np.testing.assert_allclose([own[label] for label in bundled], list(bundled.values()), atol=1e-6)
    references = [with_own_code(v) for v in case.vertebrae if v.level in ("T11", "T12", "L1")]
    assert np.mean([np.linalg.norm(own[f"{v.level}-MID"] - v.points_lps["MID"]) for v in references]) < 2.5


def test_a_standard_point_that_the_user_puts_elsewhere_is_learned_anew(demo_volume, demo_result, tmp_path):
    shift = np.array([0, -6, 0])
    vertebrae = [
        replace(v, landmarks=(Landmark("SP", as_point(v.points_lps["SP"] + shift)),))
        for v in demo_result.vertebrae[3:7]
    ]
    save_case(tmp_path, "only tips", demo_volume, Localization(tuple(vertebrae)))
    found = vertebra_mrf.localize(demo_volume, vertebra_mrf.train(tmp_path)).points_lps
    np.testing.assert_allclose(found["L1-SP"], demo_result.points_lps["L1-SP"] + shift, atol=2)
    np.testing.assert_allclose(found["L1-PS"], demo_result.points_lps["L1-PS"], atol=1e-6)


def test_every_stage_trains_from_nothing_and_is_cached(demo_volume, demo_result, tmp_path):
    cases = [save_demo_case(tmp_path, "a", demo_volume, demo_result, ["T12", "L1", "L2"])]
    shares, recipe = [], Recipe(cache=tmp_path / "cache")
    localizer, _ = train_whole(cases, recipe, lambda share, _: shares.append(share))
    assert shares == sorted(shares)
    true = demo_result.vertebrae[4]
    (found,) = localizer.localize(demo_volume, Request(true.centre_lps, true.level)).vertebrae
    assert np.mean([np.linalg.norm(point - true.points_lps[code]) for code, point in found.points_lps.items()]) < 3

    matcher = next(recipe.cache.glob("matcher-*"))
    before = matcher.read_bytes()
    matcher.unlink()
    train_whole(cases, recipe, silent)
    assert matcher.read_bytes() == before


def test_unlabelled_vertebrae_are_never_negatives(spine_ct):
    cases = read_dataset(spine_ct)
    codes = codes_of(cases)
    shapes = mean_shapes(cases, codes)
    assert list(mirror_partners(shapes)) == [0, 1, 2, 3, 5, 4, 6]
    for case in (case for case in cases if case.name in TRAINING):
        one = replace(case, vertebrae=tuple(v for v in case.vertebrae if v.level == TRAINING[case.name]))
        labels = labels_of(one.vertebrae, codes, shapes)
        assert not labels.surely_no_centre(np.array(list(case.rough_centres_lps.values()))).any()
        assert labels.surely_no_centre(labels.poses.centre_lps + np.array([50, 0, 0])).all()


def test_the_cache_tells_apart_other_scans_and_seeds(demo_volume, demo_result, tmp_path):
    cases = [save_demo_case(tmp_path, level, demo_volume, demo_result, [level]) for level in ("L1", "L2")]
    keys = [cache_for(tmp_path, *key).key for key in ((cases, 0), (cases[1:], 0), (cases, 1), (cases, 0))]
    assert len(set(keys)) == 3
    assert keys[0] == keys[3]
