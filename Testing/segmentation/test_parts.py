"""Parts, derived points and findings of fitted surfaces, against the voxels of the scan and of published masks."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

from vertebra_mrf import Localization, measure, read_landmarks
from vertebra_mrf.anatomy.codes import DERIVED_CODES
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import as_point
from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.api.fitting import fit_landmarks, fit_mask, fit_scan
from vertebra_mrf.files.dataset import read_case, save_case
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.augmentation import averaged_slices
from vertebra_mrf.learning.simulation.laminectomy import remove_laminae
from vertebra_mrf.learning.simulation.patient import Patient
from vertebra_mrf.methods.model import load_model
from vertebra_mrf.segmentation.labelling import dice


@pytest.fixture(scope="module")
def lumbar(demo_volume, demo_result):
    """L3 to the sacrum."""
    return fit_landmarks(demo_volume, Localization(demo_result.vertebrae[-4:]), load_model())


def label_at(labels, point_lps):
    return labels.voxels_kji[tuple(np.rint(labels.to_ijk(point_lps)).astype(int)[::-1])]


def with_point(localization, label, shift):
    level, code = label.split("-")

    def changed(mark):
        return replace(mark, position_lps=as_point(mark.position_lps + shift), origin="placed")

    vertebrae = [
        replace(v, landmarks=tuple(changed(m) if (v.level, m.code) == (level, code) else m for m in v.landmarks))
        for v in localization.vertebrae
    ]
    return replace(localization, vertebrae=tuple(vertebrae))


def test_bodies_and_arches_are_the_segments_and_each_part_lies_where_its_points_do(lumbar):
    result = lumbar.segmentation()
    parts, points = result.parts.voxels_kji, result.points.points_lps
    assert np.array_equal(np.where(parts < 200, parts % 100, 0), result.labels.voxels_kji)
    assert set(np.unique(parts)) == {
        0,
        26,
        *(label + offset for label in (22, 23, 24) for offset in (0, 100, 200, 300)),
    }
    places = {
        23: (points["L4-AS"] + points["L4-PI"]) / 2,
        123: points["L4-LPED"],
        223: (points["L4-MI"] + points["L5-MS"]) / 2,
        224: (points["L5-MI"] + points["S1-MS"]) / 2,
        323: points["L4-CAN"],
    }
    assert [label_at(result.parts, at) for at in places.values()] == list(places)
    assert ndimage.label(parts > 300)[1] == 1


def test_derived_points_have_their_sides_and_the_joints_lie_between_two_bones(lumbar):
    l4 = lumbar.points.vertebrae[1].points_lps
    assert set(DERIVED_CODES) - set(l4) == {"LFH", "RFH"}
    assert all(l4[f"L{stem}"][0] > l4["CAN"][0] + 8 > l4[f"R{stem}"][0] + 16 for stem in ("S", "PED", "ENT", "FAC"))
    assert l4["MS"][1] < l4["LPED"][1] < l4["LENT"][1]
    for code in ("LFAC", "RFAC"):
        assert {23, 24} <= set(np.unique(lumbar.labels.crop(l4[code], 3).voxels_kji))


def test_a_corrected_point_is_kept_and_measured_and_only_its_vertebra_is_fitted_again(lumbar):
    up = lumbar.fits[1].solid.axes[:, 2]
    sunken = lumbar.updated(with_point(lumbar.points, "L4-MS", -9 * up))
    assert all(new.vertices_lps is old.vertices_lps for new, old in zip(sunken.fits, lumbar.fits, strict=True))
    before, after = lumbar.measurements(), sunken.measurements()
    assert after.value("L4", "middle_height") == pytest.approx(before.value("L4", "middle_height") - 9, abs=0.01)
    assert [result.rows()[1]["fracture_shape"] for result in (before, after)] == ["none", "biconcave"]
    moved = lumbar.updated(with_point(lumbar.points, "L4-LT", 3 * up))
    kept = [new.vertices_lps is old.vertices_lps for new, old in zip(moved.fits, lumbar.fits, strict=True)]
    assert kept == [True, False, True, True]


def test_the_points_file_gives_the_same_heights_and_angles_and_trains_no_derived_point(lumbar, tmp_path):
    path = save_case(tmp_path, "case", lumbar.volume, with_point(lumbar.points, "L4-LPED", np.zeros(3)))
    stored, fitted = measure(read_landmarks(tmp_path / "case.mrk.json")), lumbar.measurements()
    for where, name in (("L4", "middle_height"), ("L4", "height_loss"), ("spine", "cobb_angle")):
        assert stored.value(where, name) == pytest.approx(fitted.value(where, name), abs=0.01)
    labels = Localization(read_case(path.parent, "case").vertebrae).points_lps
    assert [label for label in labels if label.split("-")[1] in DERIVED_CODES] == ["L4-LPED"]


def test_on_5_mm_slices_each_segment_is_one_piece_and_the_bodies_do_not_touch(spine_ct):
    case = read_case(spine_ct, "lidc-0314")
    volume = case.read_volume().crop(np.array([v.centre_lps for v in case.vertebrae[3:9]]), 60)
    thick = averaged_slices(volume, 2, 5 / volume.spacing_mm[2], 2)
    scan = fit_landmarks(thick, Localization(case.vertebrae[3:9]), load_model())
    parts, ids = scan.parts.voxels_kji, [VERSE_IDS[fit.level] for fit in scan.fits]
    for label in ids:
        assert ndimage.label(scan.labels.voxels_kji == label)[1] == 1
        from_above = (parts == label).any(axis=0)
        assert from_above[ndimage.binary_erosion(ndimage.binary_fill_holes(from_above), iterations=3)].all()
    for upper, lower in pairwise(ids):
        assert not (ndimage.binary_dilation(parts == upper) & (parts == lower)).any()


def test_no_canal_is_measured_where_the_laminae_are_gone(lumbar):
    patient = Patient(lumbar.volume, lumbar.localization.vertebrae).prepared()
    opened = remove_laminae(patient, np.random.default_rng(1))
    result = fit_landmarks(opened.volume, Localization(opened.vertebrae), load_model()).measurements()
    gone = {level for level in ("L3", "L4", "L5") if result.value(level, "canal_depth") is None}
    assert gone == opened.levels_with("laminectomy")


@pytest.mark.parametrize(("name", "level", "first"), [("ts-s0003", "C1", 0), ("ts-s0009", "S1", -2)])
def test_the_ends_of_the_column_are_segmented(spine_ct, name, level, first):
    case, label = read_case(spine_ct, name), VERSE_IDS[level]
    labels = fit_scan(case.volume_path, Localization(case.vertebrae[first:][:2])).labels
    assert dice(labels.voxels_kji == label, case.read_mask().voxels_kji == label) > 0.88


def test_pedicles_and_canal_agree_with_the_voxels_of_a_published_mask(spine_ct):
    case = read_case(spine_ct, "verse005")
    mask = case.read_mask()
    scan = fit_mask(Volume(mask.voxels_kji * np.isin(mask.voxels_kji, (21, 22)), mask.ijk_to_lps))
    result, steps_mm = scan.measurements(), np.arange(-25, 25, 0.1)
    bone = Volume((mask.voxels_kji > 0).astype(np.float32), mask.ijk_to_lps)

    def run_mm(centre, direction, is_bone):
        runs = ndimage.label((sample(bone, centre + steps_mm[:, None] * direction) > 0.5) == is_bone)[0]
        return 0.1 * np.sum(runs == runs[len(runs) // 2])

    for pedicle in result.pedicles:
        across = np.cross(pedicle.end_lps - pedicle.entry_lps, (0, 0, 1))
        assert pedicle.width_mm == pytest.approx(
            run_mm(pedicle.centre_lps, across / np.linalg.norm(across), True), abs=1.1
        )
        assert 0 < pedicle.angle_deg < 25
        assert 42 < pedicle.length_mm < 62
    assert len(result.pedicles) == 4
    from_ct = measure(Localization(case.vertebrae[1:3]), case.volume_path)
    assert [p.width_mm for p in from_ct.pedicles] == pytest.approx([p.width_mm for p in result.pedicles], abs=2)
    centre = scan.points.points_lps["L3-CAN"]
    assert result.value("L3", "canal_width") == pytest.approx(run_mm(centre, np.array([1.0, 0, 0]), False), abs=2.5)


def test_c1_follows_the_doubts_about_c2(spine_ct):
    case = read_case(spine_ct, "ts-s0003")
    axis = case.vertebrae[0]
    scan = fit_scan(case.volume_path, Localization((axis.with_reasons([Doubt("unclear-vertebra")]),)))
    assert [fit.vertebra.needs_review for fit in scan.fits] == [True, True]
    assert [fit.vertebra.needs_review for fit in scan.updated(Localization((axis,))).fits] == [False, False]
