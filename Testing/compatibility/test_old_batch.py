"""A batch folder of release 0.1.0 is taken over, with what its user corrected."""

import shutil

import numpy as np
import pytest

from support.first_release import run_release
from support.small_scans import contents, drag_first_point, read_table
from vertebra_mrf import Volume, measure, read_volume, run_batch, write_volume
from vertebra_mrf.geometry.volume import from_matvec

RUN_AND_PAINT = """
import SimpleITK as sitk
from vertebra_mrf.cohort.run import run_batch

assert run_batch("scans", "results", segment=True, workers=1).done == 2
mask = sitk.ReadImage("results/painted.seg.nrrd")
mask[:4, :4, :4] = 20
sitk.WriteImage(mask, "results/painted.seg.nrrd", useCompression=True)
"""
NAMES = ("dragged", "painted")  # the first has an untouched mask, and the second untouched landmarks


@pytest.fixture(scope="module")
def folder(release, old_files, tmp_path_factory):
    """`before` is a copy of `results` as the user left it."""
    folder = tmp_path_factory.mktemp("batch")
    (folder / "scans").mkdir()
    for name in NAMES:
        shutil.copyfile(old_files / "scans/one.nii.gz", folder / f"scans/{name}.nii.gz")
    run_release(release, folder, RUN_AND_PAINT)
    drag_first_point(folder / "results/dragged.mrk.json", 3, "L1")
    shutil.copytree(folder / "results", folder / "before")
    assert run_batch(folder / "scans", folder / "results", segment=True, workers=1).done == 2
    return folder


def test_only_the_corrected_landmarks_count_as_edited(folder):
    edited = {(row["scan"], row["edited"]) for row in read_table(folder / "results/results.csv")}
    assert edited == {(f"{name}.nii.gz", str(name == "dragged")) for name in NAMES}


def test_corrected_landmarks_are_kept_and_measured(folder):
    assert contents(folder / "results")["dragged.mrk.json"] == contents(folder / "before")["dragged.mrk.json"]
    now_mm, then_mm = (
        float(row["posterior_height_mm"])
        for name in ("results", "before")
        for row in read_table(folder / name / "results.csv")
        if (row["scan"], row["level"]) == ("dragged.nii.gz", "L1")
    )
    expected_mm = measure(folder / "before/dragged.mrk.json").value("L1", "posterior_height")
    assert now_mm == pytest.approx(expected_mm, abs=0.02)
    assert now_mm > then_mm + 2


def test_a_corrected_mask_is_kept_in_its_place(folder):
    assert contents(folder / "results")["painted.seg.nrrd"] == contents(folder / "before")["painted.seg.nrrd"]


def test_a_corrected_mask_is_set_aside_if_its_scan_was_replaced(folder, tmp_path):
    results = shutil.copytree(folder / "before", tmp_path / "results")
    scan = read_volume(folder / "scans/painted.nii.gz")
    moved = Volume(scan.voxels_kji, from_matvec(np.eye(3), [10, 0, 0]) @ scan.ijk_to_lps)
    write_volume(tmp_path / "scans/painted.nii.gz", moved)
    assert run_batch(tmp_path / "scans", results, segment=True, workers=1).done == 1
    kept = [path.read_bytes() for path in results.glob("painted.corrected-*")]
    assert kept == [contents(folder / "before")["painted.seg.nrrd"]]


def test_only_the_old_table_and_page_are_set_aside(folder):
    before, after = contents(folder / "before"), contents(folder / "results")
    assert after.keys() >= before.keys()
    added = {
        name: after[name]
        for name in after.keys() - before.keys() - {".results.csv.seal", "scans.csv", ".scans.csv.seal"}
    }
    assert sorted(added.values()) == sorted([before["results.csv"], before["index.html"]]), list(added)


def test_the_next_run_changes_nothing(folder):
    before = contents(folder / "results")
    assert run_batch(folder / "scans", folder / "results", segment=True, workers=1).resumed == 2
    assert contents(folder / "results") == before
