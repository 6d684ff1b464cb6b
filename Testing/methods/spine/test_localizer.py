"""The bundled model made the demo and has seen the real scans, so these tests are of behaviour, not of accuracy."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import vertebra_mrf
from support.alterations import cut_to, less_dense, noisy, turned
from vertebra_mrf.anatomy.landmarks import Landmark, as_point
from vertebra_mrf.evaluation.pairing import outcomes_of
from vertebra_mrf.files.dataset import read_case
from vertebra_mrf.files.images import to_sitk
from vertebra_mrf.geometry.frames import flip_ras_lps
from vertebra_mrf.geometry.volume import Volume


@pytest.fixture(scope="module")
def scan(demo_case, demo_volume):
    return demo_case, demo_volume


@pytest.fixture(scope="module")
def real_scan(spine_ct):
    case = read_case(spine_ct, "hcc-007")
    return case, case.read_volume()


@pytest.fixture(scope="module")
def result(demo_result):
    return demo_result


def at(source, level):
    return next(vertebra for vertebra in source.vertebrae if vertebra.level == level)


def without_sacrum(source):
    """The demo has only the top of one, which a turned header may lose."""
    return replace(source, vertebrae=tuple(vertebra for vertebra in source.vertebrae if vertebra.level != "S1"))


def assert_right(case, volume, found, within_mm=1.5):
    outcomes = outcomes_of(case, found.vertebrae, volume)
    assert [o.level for o in outcomes if not (o.found and o.reference) or o.misnamed or o.flipped] == []
    assert np.mean([o.mean_mm() for o in outcomes if o.errors_mm]) < within_mm


def test_a_whole_scan_gives_every_vertebra_and_no_point_outside(real_scan):
    result = vertebra_mrf.localize(real_scan[1])
    assert_right(*real_scan, result)
    assert real_scan[1].contains(list(result.points_lps.values())).all()
    assert [mark.position_lps for mark in at(result, "T8").landmarks if mark.code == "AS"] == [None]
    assert all(len(stage.candidates_lps["PI"]) and stage.quality >= stage.bound - 1e-4 for stage in result.stages)


def test_axis_order_and_direction_change_nothing(demo_volume, result):
    image = sitk.DICOMOrient(to_sitk(demo_volume), "IRA")
    other = vertebra_mrf.localize(image).points_lps
    assert other.keys() == result.points_lps.keys()
    # Rounding may tip a tie between neighbouring candidates, which moves a few points a little.
    apart_mm = [np.linalg.norm(other[label] - point) for label, point in result.points_lps.items()]
    assert np.median(apart_mm) < 0.1
    assert max(apart_mm) < 1.5


@pytest.mark.parametrize(
    ("alter", "arguments"),
    [(turned, ("x", 25)), (turned, ("y", -25)), (noisy, (40,)), (less_dense, (0.3,)), (cut_to, (("T12", "L1", "L2"),))],
)
def test_other_ways_of_taking_the_scan(real_scan, alter, arguments):
    case, volume = alter(*real_scan, *arguments)
    assert_right(case, volume, vertebra_mrf.localize(volume))


@pytest.mark.parametrize(
    ("axis", "degrees", "words"),
    [
        ("z", 180, "prone"),
        ("z", 90, "on the side"),
        ("z", -90, "on the side"),
        ("y", 180, "head and feet"),
        ("x", 180, "head and feet"),
    ],
)
def test_a_wrong_header_keeps_left_and_right_anatomical_and_says_so(scan, axis, degrees, words):
    case, volume = turned(*scan, axis, degrees)
    found = vertebra_mrf.localize(volume)
    assert_right(without_sacrum(case), volume, without_sacrum(found))
    assert words in " ".join(found.notes)


def test_hips_alone_give_no_vertebra(spine_ct):
    case = read_case(spine_ct, "msd-liver-0")
    volume = case.read_volume()
    low, high = volume.bounds_lps
    hips = volume.crop(np.array([low, [*high[:2], case.rough_centres_lps["S1"][2] - 30]]), 0)
    assert vertebra_mrf.localize(hips).vertebrae == ()


def test_water_and_noise_give_no_vertebra():
    voxels = np.random.default_rng(0).normal(30, 60, (60, 80, 80)).astype(np.int16)
    voxels[:, :8] = -1000
    assert vertebra_mrf.localize(Volume(voxels, np.diag([2.0, 2, 2, 1]))).vertebrae == ()


def test_a_vertebra_wiped_out_shifts_no_name(real_scan):
    case, volume = real_scan
    voxels = volume.voxels_kji.copy()
    k = round(volume.to_ijk(at(case, "T11").centre_lps)[2])
    voxels[k - 5 : k + 5] = np.random.default_rng(0).normal(0, 900, voxels[k - 5 : k + 5].shape)
    found = vertebra_mrf.localize(Volume(voxels, volume.ijk_to_lps))
    outcomes = outcomes_of(case, found.vertebrae, volume)
    assert not any(o.misnamed for o in outcomes)
    assert {"T9", "L1", "L3"} <= {o.level for o in outcomes if o.found}
    assert all(vertebra.needs_review for vertebra in found.vertebrae if vertebra.level == "T11")


@pytest.mark.parametrize("code", [None, "SP", "LT"])
def test_a_click_gives_only_its_vertebra(scan, code):
    reference = at(scan[0], "L2")
    click_ras = flip_ras_lps(reference.points_lps[code] if code else reference.centre_lps)
    (found,) = vertebra_mrf.localize(scan[1], near_ras=click_ras).vertebrae
    assert found.level == "L2"
    assert np.linalg.norm(found.centre_lps - reference.centre_lps) < 1.5


def test_a_click_with_a_level_fixes_the_name_and_a_click_in_the_flank_gives_nothing(scan):
    centre_ras = flip_ras_lps(at(scan[0], "T12").centre_lps)
    (found,) = vertebra_mrf.localize(scan[1], near_ras=centre_ras, level="l1").vertebrae
    assert (found.level, found.level_confidence) == ("L1", 1)
    assert vertebra_mrf.localize(scan[1], near_ras=centre_ras + np.array([55, 30, 0])).vertebrae == ()
    with pytest.raises(vertebra_mrf.InputError, match="outside the scan"):
        vertebra_mrf.localize(scan[1], near_ras=(0, 0, 5000))


def test_two_pins_are_kept_and_the_rest_follow(scan):
    true = at(scan[0], "L1").points_lps
    (found,) = vertebra_mrf.localize(scan[1], pins_lps={"PS": true["PS"], "AS": true["AS"]}, level="L1").vertebrae
    errors_mm = {code: np.linalg.norm(found.points_lps[code] - point) for code, point in true.items()}
    assert errors_mm["PS"] == errors_mm["AS"] == 0
    assert max(errors_mm.values()) < 3


def test_refitting_keeps_the_pin_the_name_and_unknown_points(scan, result):
    before = at(result, "L2")
    pin = Landmark("LT", as_point(before.points_lps["LT"] + (0, 4, 2)), pinned=True)
    own = Landmark("X", (1.0, 2.0, 3.0))
    spoiled = Landmark("AI", as_point(before.points_lps["AI"] + 4), "predicted")
    marks = (*({"LT": pin, "AI": spoiled}.get(m.code, m) for m in before.landmarks), own)
    after = vertebra_mrf.refit(scan[1], replace(before, level="L3", landmarks=marks))
    assert after.level == "L3"
    assert {pin, own} <= set(after.landmarks)
    assert np.linalg.norm(after.points_lps["AI"] - before.points_lps["AI"]) < 1
