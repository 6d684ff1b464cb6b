"""The thesis preset and its experiment, on the demo's spine. Accuracy is for `vertebra-mrf reproduce`."""

import csv
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from vertebra_mrf.anatomy.codes import THESIS_CODES
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.cli.main import main
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.archive import read_archive, write_archive
from vertebra_mrf.files.dataset import save_case
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume, box_corners
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.thesis.crops import CROP_LPS, augmented, crop_at, crop_example
from vertebra_mrf.methods.thesis.method import THESIS
from vertebra_mrf.methods.thesis.training import train_thesis


def only(case, *levels):
    return replace(case, vertebrae=tuple(vertebra for vertebra in case.vertebrae if vertebra.level in levels))


def errors_mm(found, reference):
    return [np.linalg.norm(point - reference.points_lps[code]) for code, point in found.points_lps.items()]


@pytest.fixture(scope="module")
def localizer(demo_case, tmp_path_factory):
    """From three vertebrae, and by way of a file."""
    path = tmp_path_factory.mktemp("thesis") / "model"
    write_archive(path, train_thesis([only(demo_case, "L1", "L2", "L3")]), THESIS.part)
    return read_archive(path, THESIS.part)


@pytest.fixture(scope="module")
def scan(demo_case, demo_volume):
    return demo_volume, only(demo_case, "L2").vertebrae[0], demo_case.vertebrae


def test_top_and_bottom_share_their_candidates_and_nothing_is_refined(localizer, scan):
    volume, l2, _ = scan
    result = localizer.localize(volume, Request(l2.centre_lps, "L2"))
    (found,), offered = result.vertebrae, result.stages[0].candidates_lps
    assert [entry.codes for entry in localizer.matcher.detectors] == [("PS", "PI"), ("AS", "AI"), ("LT",), ("RT",)]
    assert (found.level, tuple(mark.code for mark in found.landmarks)) == ("L2", THESIS_CODES)
    np.testing.assert_array_equal(offered["PS"], offered["PI"])
    nearest_mm = [np.linalg.norm(offered[c] - l2.points_lps[c], axis=1).min(initial=np.inf) for c in THESIS_CODES]
    assert sum(mm < 3 for mm in nearest_mm) >= 3  # three vertebrae are too few to learn every landmark
    for code, point in found.points_lps.items():
        np.testing.assert_array_equal(point, result.stages[0].matched_lps[code])


def test_one_pin_picks_the_vertebra_and_settles_which_way_is_up(localizer, scan):
    volume, l2, _ = scan
    (found,) = localizer.localize(volume, Request(level="L2", pins_lps={"PS": l2.points_lps["PS"]})).vertebrae
    assert found.landmarks[0].pinned
    assert errors_mm(found, l2)[0] == 0
    assert np.median(errors_mm(found, l2)) < 6


def test_a_whole_scan_is_searched_where_the_guide_has_the_trained_levels(localizer, scan):
    volume, l2, everything = scan
    guided = replace(localizer, guide=SimpleNamespace(localize=lambda *_: Localization(everything))).localize(
        volume, Request()
    )
    assert [vertebra.level for vertebra in guided.vertebrae] == ["L1", "L2", "L3"]
    assert guided.vertebrae[1:2] == localizer.localize(volume, Request(l2.centre_lps, "L2")).vertebrae
    assert "bundled model" in guided.notes[0]


def test_a_crop_needs_no_hint_and_its_name_is_marked_as_a_guess(localizer, scan):
    volume, l2, _ = scan
    crop = volume.crop(box_corners(*(l2.centre_lps + CROP_LPS)), 0)
    (found,) = localizer.localize(crop, Request()).vertebrae
    assert np.linalg.norm(found.centre_lps - l2.centre_lps) < 20
    assert any("level is uncertain" in reason for reason in found.review_reasons)
    assert not localizer.localize(Volume(np.full_like(crop.voxels_kji, -1000), crop.ijk_to_lps), Request()).vertebrae


def test_augmented_copies_carry_their_points_along_and_keep_left_on_the_left(scan):
    volume, l2, everything = scan
    example, rng = crop_example(crop_at(volume, l2.centre_lps), l2, everything, THESIS_CODES), np.random.default_rng(0)
    ramp = np.indices(example.volume.voxels_kji.shape)[0].astype(np.float32)  # below marrow, so it is not rescaled
    example = replace(example, volume=replace(example.volume, voxels_kji=ramp))
    for copy in (augmented(example, rng) for _ in range(4)):
        assert copy.points_lps["LT"][0] > copy.points_lps["RT"][0]
        for code in ("PS", "AI"):
            before = sample(example.volume, example.points_lps[code])
            assert sample(copy.volume, copy.points_lps[code]) == pytest.approx(before, abs=0.01)


def test_one_vertebra_is_too_few(demo_case):
    with pytest.raises(InputError, match="too few examples"):
        train_thesis([only(demo_case, "L2")])


def test_reproduce_writes_tables_that_agree_with_its_trials(demo_case, tmp_path, capsys):
    for name in ("L2", "L3"):
        case = only(demo_case, name)
        crop = case.read_volume().crop(np.array(list(case.vertebrae[0].points_lps.values())), 12)
        save_case(tmp_path / "dataset", name, crop, Localization(case.vertebrae))
    out = tmp_path / "out"
    assert main(["reproduce", str(tmp_path / "dataset"), "-o", str(out), "--folds", "2", "--no-default"]) == 0
    text = (out / "results.md").read_text()
    assert text.partition("<!--")[0].strip() in capsys.readouterr().out  # without the seal
    with (out / "trials.csv").open(encoding="utf-8-sig") as file:
        trials = [row for row in csv.DictReader(file) if row["method"] == "spin-image"]
    mean_mm = np.mean([np.mean([float(t[f"{c}_mm"]) for c in THESIS_CODES if t[f"{c}_mm"]]) for t in trials])
    row = next(line for line in text.splitlines() if "spin-image" in line)
    assert [cell.strip() for cell in row.split("|")[1:6]] == ["L1-L3", "spin-image", "2", "5.52", f"{mean_mm:.2f}"]
    assert all(name in text for name in ("spinous tip", "earth-movers", "annealing", "cross-entropy"))
    assert (out / "errors.png").read_bytes().startswith(b"\x89PNG")
