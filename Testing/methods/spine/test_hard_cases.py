"""Regressions only: the bundled model was trained on these patients, so none of this measures accuracy."""

import numpy as np
import pytest

import vertebra_mrf
from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.files.dataset import read_case


def both(spine_ct, name):
    case = read_case(spine_ct if (spine_ct / f"{name}.nii.gz").exists() else spine_ct.parent / "hard-cases", name)
    return vertebra_mrf.Localization(case.vertebrae).points_lps, vertebra_mrf.localize(case.volume_path)


@pytest.mark.parametrize(
    ("name", "level", "codes"),
    [("lidc-0021", "L1", CORNERS), ("cmb-crc-01068", "T12", ("LT", "RT")), ("collapse", "L1", CORNERS)],
)
def test_fractures_and_stump_ribs(spine_ct, name, level, codes):
    true, found = both(spine_ct, name)
    assert max(np.linalg.norm(true[f"{level}-{code}"] - found.points_lps[f"{level}-{code}"]) for code in codes) < 5


def test_eleven_thoracic_vertebrae_are_a_finding(spine_ct, tmp_path):
    true, found = both(spine_ct, "eleven-thoracic")
    assert max(np.linalg.norm(true[label] - found.points_lps[label]) for label in ("T1-PS", "T11-PS", "L1-PS")) < 4
    found.save(tmp_path / "a.mrk.json")
    assert vertebra_mrf.read_landmarks(tmp_path / "a.mrk.json").count.thoracic == 11


def test_a_transitional_lumbar_field_is_named_right_or_marked(spine_ct):
    true, found = both(spine_ct, "lumbar-field")
    right = np.linalg.norm(true["L3-PS"] - found.points_lps["L3-PS"]) < 4
    assert right or all(vertebra.level_doubts for vertebra in found.vertebrae)


def test_a_lumbar_spine_that_looks_clear_on_its_head_is_turned_the_right_way_up(spine_ct):
    case, turn = read_case(spine_ct, "hcc-009"), np.array([-1, 1, -1])
    ct = case.read_volume()
    found = vertebra_mrf.localize(vertebra_mrf.Volume(ct.voxels_kji, np.diag([*turn, 1]) @ ct.ijk_to_lps))
    true = vertebra_mrf.Localization(case.vertebrae).points_lps
    assert np.linalg.norm(found.points_lps["L2-PS"] * turn - true["L2-PS"]) < 4
    assert "head and feet exchanged" in " ".join(found.notes)


@pytest.mark.parametrize(("size", "hu"), [(50, 60), (70, 100)])
def test_the_edge_of_a_block_without_bone_is_no_spine(size, hu):
    block = np.pad(np.random.default_rng(size).normal(hu, 15, (size,) * 3), 5, constant_values=-1000)
    assert not vertebra_mrf.localize(vertebra_mrf.Volume(block.astype(np.int16), np.diag([2, 2, 2, 1.0]))).vertebrae
