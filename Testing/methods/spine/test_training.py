from dataclasses import replace

import numpy as np
import pytest

import vertebra_mrf
from support.demo_cases import save_demo_case
from vertebra_mrf.anatomy.codes import THESIS_CODES
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, as_point
from vertebra_mrf.files.dataset import read_case, read_dataset, save_case
from vertebra_mrf.geometry.frames import flip_ras_lps
from vertebra_mrf.methods.cache import cache_for
from vertebra_mrf.methods.spine.training.labels import codes_of, labels_of, mean_shapes, mirror_partners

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


def test_twelve_scans_with_one_vertebra_each_train_a_model_for_another_patient(spine_ct, dataset, tmp_path):
    shares = []
    vertebra_mrf.train(dataset, tmp_path / "m.vmrf", cache=tmp_path / "cache", progress=lambda s, _: shares.append(s))
    assert shares == sorted(shares)
    model = vertebra_mrf.load_model(tmp_path / "m.vmrf")
    assert model.codes == (*THESIS_CODES, "MID")
    assert (model.training.vertebrae, model.appearance) == (12, None)

    case = read_case(spine_ct, "hcc-007")
    volume = case.read_volume()
    whole = vertebra_mrf.localize(volume, model)
    for reference in (with_own_code(v) for v in case.vertebrae if v.level in ("L1", "L2", "L3")):
        # The unlabelled neighbours were no negatives, so the whole scan's result holds them all.
        assert np.linalg.norm(whole.points_lps[f"{reference.level}-PS"] - reference.points_lps["PS"]) < 5
        (found,) = vertebra_mrf.localize(volume, model, near_ras=flip_ras_lps(reference.centre_lps)).vertebrae
        assert found.level == reference.level
        assert np.mean([np.linalg.norm(found.points_lps[c] - p) for c, p in reference.points_lps.items()]) < 3
    assert all(vertebra.needs_review for vertebra in whole.vertebrae if vertebra.level[0] == "T")

    for stage in (tmp_path / "cache").glob("matcher-*"):
        stage.unlink()
    vertebra_mrf.train(dataset, tmp_path / "again.vmrf", cache=tmp_path / "cache")
    assert (tmp_path / "again.vmrf").read_bytes() == (tmp_path / "m.vmrf").read_bytes()


def test_unlabelled_vertebrae_are_never_negatives(spine_ct):
    cases = read_dataset(spine_ct)
    codes = codes_of(cases)
    shapes = mean_shapes(cases, codes)
    assert list(mirror_partners(shapes)) == [0, 1, 2, 3, 5, 4, 6]
    for case in (case for case in cases if case.name in TRAINING):
        one = replace(case, vertebrae=tuple(v for v in case.vertebrae if v.level == TRAINING[case.name]))
        labels = labels_of(one, codes, shapes)
        assert not labels.surely_no_centre(np.array(list(case.rough_centres_lps.values()))).any()
        assert labels.surely_no_centre(labels.poses.centre_lps + np.array([50, 0, 0])).all()


def test_the_cache_tells_apart_other_scans_and_seeds(demo_volume, demo_result, tmp_path):
    cases = [save_demo_case(tmp_path, level, demo_volume, demo_result, [level]) for level in ("L1", "L2")]
    keys = [cache_for(tmp_path, *key).key for key in ((cases, 0), (cases[1:], 0), (cases, 1), (cases, 0))]
    assert len(set(keys)) == 3
    assert keys[0] == keys[3]
