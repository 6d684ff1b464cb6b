"""The thesis preset and its experiment, mostly on the demo's spine. Accuracy is for `vertebra-mrf reproduce`."""

import csv
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from vertebra_mrf.anatomy.codes import CORNERS, THESIS_CODES
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.cli.main import main
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.archive import read_archive, write_archive
from vertebra_mrf.files.dataset import read_dataset, save_case
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume, box_corners
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.thesis import centres, detectors, training
from vertebra_mrf.methods.thesis.crops import CROP_LPS, augmented, crop_at, crop_example, is_complete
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
    runs = [[search.codes for search in shared.searches] for shared in localizer.detectors.landmarks]
    assert runs == [[("PS",), ("PI",)], [("AS",), ("AI",)], [("LT",), ("RT",)]]
    assert (found.level, tuple(mark.code for mark in found.landmarks)) == ("L2", THESIS_CODES)
    np.testing.assert_array_equal(offered["PS"], offered["PI"])
    for code, point in l2.points_lps.items():
        assert code not in offered or np.linalg.norm(offered[code] - point, axis=1).min() < 3
    corners_lps = np.array([l2.points_lps[code] for code in CORNERS])
    strays_mm = np.linalg.norm(np.vstack([offered["PS"], offered["AS"]])[:, None] - corners_lps, axis=2).min(axis=1)
    assert strays_mm.max() < 6, "none lies on a neighbour"
    for code, point in found.points_lps.items():
        np.testing.assert_array_equal(point, result.stages[0].matched_lps[code])


def test_top_and_bottom_keep_their_own_candidates_if_they_are_not_shared(localizer, scan):
    volume, l2, _ = scan
    settings = localizer.model.settings.updated({"shared_detectors": False, "candidates": 3})
    offered = localizer.detectors.candidates(crop_at(volume, l2.centre_lps), settings, l2.centre_lps)
    for code in THESIS_CODES:
        assert offered[code].points_lps.shape == (3, 3)
        assert np.linalg.norm(offered[code].points_lps - l2.points_lps[code], axis=1).max() < 5


def test_most_vertebrae_of_unseen_patients_are_upright_and_close(spine_ct):
    """A flip puts every corner a body's height off, and an undecided match half of that."""
    cases = {case.name: only(case, "L1", "L2", "L3") for case in read_dataset(spine_ct)}
    trained = train_thesis([cases[name] for name in ("hcc-002", "hcc-009", "hcc-015", "crlm-1004", "acrin-flt-001")])
    worst_mm = []
    for case in (cases["hcc-007"], cases["tcga-de-a4ma"], cases["verse007"]):
        volume = case.read_volume()
        for vertebra in filter(is_complete, case.vertebrae):
            (found,) = trained.localize(volume, Request(vertebra.centre_lps + 3, vertebra.level)).vertebrae
            worst_mm.append(max(errors_mm(found, vertebra)))
    assert sum(mm > 8 for mm in worst_mm) <= 2 < len(worst_mm) / 3


def test_one_pin_picks_the_vertebra_and_settles_which_way_is_up(localizer, scan):
    volume, l2, _ = scan
    (found,) = localizer.localize(volume, Request(level="L2", pins_lps={"PS": l2.points_lps["PS"]})).vertebrae
    assert found.landmarks[0].pinned
    assert errors_mm(found, l2)[0] == 0
    assert max(errors_mm(found, l2)) < 6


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
    crop = volume.crop(box_corners(*(l2.centre_lps + CROP_LPS + (9, -12, 7))), 0)
    (found,) = localizer.localize(crop, Request()).vertebrae
    assert max(errors_mm(found, l2)) < 6, "a flip would put each corner over 20 mm off"
    assert any("level is uncertain" in reason for reason in found.review_reasons)
    assert not localizer.localize(Volume(np.full_like(crop.voxels_kji, -1000), crop.ijk_to_lps), Request()).vertebrae


def test_no_point_is_invented_beside_the_spine_or_on_a_process_that_is_cut_off(localizer, scan):
    volume, l2, _ = scan
    assert not localizer.localize(volume, Request(l2.centre_lps - (0, 60, 0), "L2")).vertebrae
    cut = volume.crop(box_corners(l2.centre_lps - (22, 50, 40), l2.centre_lps + 80), 0)
    (found,) = localizer.localize(cut, Request(l2.centre_lps, "L2")).vertebrae
    assert set(THESIS_CODES) - set(found.points_lps) == {"RT"}


def test_augmented_copies_carry_their_points_along_and_keep_left_on_the_left(scan):
    volume, l2, _ = scan
    example, rng = crop_example(crop_at(volume, l2.centre_lps), l2, THESIS_CODES), np.random.default_rng(0)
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


def test_reproduce_writes_tables_that_agree_with_its_trials(demo_case, tmp_path, capsys, monkeypatch):
    for module in (centres, detectors):  # small trees, as this is not about accuracy
        small = replace(module.TREE, haar_features=60, rounds=(10,), negatives=1500, hard_negatives=0)
        monkeypatch.setattr(module, "TREE", small)
    monkeypatch.setattr(training, "_ENOUGH_CROPS", 2)
    for name in ("L1", "L2", "L3"):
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
    assert [cell.strip() for cell in row.split("|")[1:6]] == ["L1-L3", "spin-image", "3", "5.52", f"{mean_mm:.2f}"]
    assert all(
        name in text
        for name in ("spin-image, one vertebra left out", "spinous tip", "earth-movers", "annealing", "cross-entropy")
    )
    assert (out / "errors.png").read_bytes().startswith(b"\x89PNG")
