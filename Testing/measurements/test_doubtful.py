"""A value from doubtful landmarks is withheld or marked, never silent."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import vertebra_mrf
from support.scan_files import write_dicom_series
from support.small_scans import patient, read_table
from vertebra_mrf.anatomy.landmarks import Localization, as_point
from vertebra_mrf.api.checking import checked
from vertebra_mrf.cli.main import main
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import read_case
from vertebra_mrf.files.markups import write_landmarks
from vertebra_mrf.geometry.volume import Volume


def changed(result, level, change):
    def vertebra(v):
        points = change(v.points_lps)
        marks = [replace(m, position_lps=as_point(points[m.code]), origin="placed") for m in v.landmarks]
        return replace(v, landmarks=tuple(marks))

    return Localization(tuple(vertebra(v) if v.level in level else v for v in result.vertebrae))


def rows(*arguments):
    return {row["level"]: row for row in vertebra_mrf.measure(*arguments).rows()}


def swapped(*pairs):
    other = dict(pairs) | {b: a for a, b in pairs}
    return lambda points: {code: points[other.get(code, code)] for code in points}


def shifted(*by_mm):
    return lambda points: {code: point + by_mm for code, point in points.items()}


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        ((("PS", "PI"), ("AS", "AI")), "Top and bottom"),
        ((("PS", "AS"), ("PI", "AI")), "Front and back"),
        ((("LT", "RT"),), "sides"),
    ],
)
def test_a_vertebra_with_swapped_points_is_not_measured(demo_result, pairs, words):
    table = rows(changed(demo_result, ["L2"], swapped(*pairs)))
    assert words in table["L2"]["review_reasons"]
    assert table["L2"]["anterior_height_mm"] is table["L1"]["anterior_disc_height_mm"] is None
    assert table["L1"]["anterior_height_mm"] == rows(demo_result)["L1"]["anterior_height_mm"]
    assert table["spine"]["needs_review"]


def test_a_spine_that_lies_head_down_is_measured_all_the_same(demo_result):
    levels = [v.level for v in demo_result.vertebrae]
    turned = changed(demo_result, levels, lambda points: {code: p * (-1, 1, -1) for code, p in points.items()})
    for name in ("anterior_height_mm", "review_reasons"):
        assert [row[name] for row in rows(turned).values()] == [row[name] for row in rows(demo_result).values()]


def test_a_disc_of_40_mm_is_not_measured(demo_result):
    table = rows(changed(demo_result, ["T9"], shifted(0, 0, 35)))
    assert table["T9"]["posterior_disc_height_mm"] is None
    assert "no disc" in table["T9"]["review_reasons"]
    assert (table["T10"]["needs_review"], table["T11"]["needs_review"]) == (True, False)


@pytest.mark.parametrize("depth_mm", [0, 2, 4, 7])
def test_a_cut_vertebra_gets_no_height_also_from_its_file(demo_volume, demo_result, tmp_path, depth_mm):
    top = next(v for v in demo_result.vertebrae if v.level == "T11")
    k = demo_volume.to_ijk(top.points_lps["PS"] - (0, 0, depth_mm))[2]
    found = vertebra_mrf.localize(Volume(demo_volume.voxels_kji[: int(k) + 1], demo_volume.ijk_to_lps))
    write_landmarks(tmp_path / "a.mrk.json", found)
    cut, whole, *_ = rows(tmp_path / "a.mrk.json").values()
    assert np.linalg.norm(found.vertebrae[0].centre_lps - top.centre_lps) < 6
    assert cut["anterior_height_mm"] is cut["posterior_height_mm"] is cut["wedge_ratio"] is None
    assert whole["posterior_height_mm"] == pytest.approx(rows(demo_result)["T12"]["posterior_height_mm"], abs=1)


def test_another_patients_landmarks_are_refused(demo_volume):
    theirs = vertebra_mrf.localize(patient(demo_volume, 0))
    for function in (vertebra_mrf.measure, lambda landmarks, scan: vertebra_mrf.segment(scan, landmarks)):
        with pytest.raises(InputError, match="belong to this scan"):
            function(theirs, patient(demo_volume, 1))


def test_one_vertebra_off_its_bone_is_marked_and_gets_no_density(demo_volume, demo_result):
    table = rows(changed(demo_result, ["L2"], shifted(0, -15, 0)), demo_volume)
    assert (table["L2"]["density_hu"], table["L2"]["needs_review"]) == (None, True)
    assert table["L1"]["density_hu"] > 50


@pytest.mark.parametrize("name", ["lidc-0021", "4dlung-113", "ts-s0009", "verse014"])
def test_reference_landmarks_pass_beside_fractures_metal_and_contrast(spine_ct, name):
    case = read_case(spine_ct, name)
    assert not any(v.needs_review for v in checked(Localization(case.vertebrae), case.read_volume()).vertebrae)


def test_the_vertebrae_that_missing_slices_touch_are_marked(demo_volume, tmp_path):
    scan = patient(demo_volume)
    whole = vertebra_mrf.localize(scan).vertebrae
    write_dicom_series(tmp_path / "ct", scan)
    for path in (tmp_path / "ct").iterdir():
        if abs(sitk.ReadImage(path).GetOrigin()[2] - whole[1].centre_lps[2]) < 3:
            path.unlink()
    assert main(["localize", str(tmp_path / "ct"), "-o", str(tmp_path / "a.mrk.json")]) == 0
    assert main(["measure", str(tmp_path / "a.mrk.json"), "-o", str(tmp_path / "a.csv")]) == 0
    marked = {row["level"] for row in read_table(tmp_path / "a.csv") if "Slices are missing" in row["review_reasons"]}
    assert whole[1].level in marked
    assert whole[-1].level not in marked
