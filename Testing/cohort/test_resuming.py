"""What a second run does to the results of the first."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from support.scan_files import write_dicom_series
from support.small_scans import air, contents, drag_first_point, patient, read_table
from vertebra_mrf.cohort import work
from vertebra_mrf.cohort.run import run_batch
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import read_volume, to_sitk, write_volume
from vertebra_mrf.files.markups import read_landmarks
from vertebra_mrf.geometry.volume import Volume

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture(scope="module")
def first_run(in_process, demo_volume, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    for name, number in (("A", 0), ("B", 1)):
        write_volume(folder / name / "ct.nii", patient(demo_volume, number))
        os.utime(folder / name / "ct.nii", (0, 0))  # so that only their voxels differ
    run_batch(folder / "A", folder / "r", segment=True)
    return folder


@pytest.fixture
def r(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_run, tmp_path / "copy"))
    return Path("r")


def test_options_that_change_nothing_redo_nothing(r):
    before = contents(r)
    assert run_batch("A", r).resumed == run_batch("A", r, series="largest").resumed == 1
    assert contents(r) == before


def test_adding_findings_or_masks_does_not_localise_again(r, monkeypatch):
    run_batch("A", "new", findings=False)
    assert not any(row["canal_depth_mm"] for row in read_table(Path("new/results.csv")))
    monkeypatch.setattr(work, "localize", None)
    assert run_batch("A", "new").resumed == 0
    assert run_batch("A", "new", findings=False).resumed == 1
    assert run_batch("A", "new", segment=True).done == 1
    assert contents(Path("new")) == contents(r)


def test_a_scan_that_now_fails_keeps_its_results_but_not_its_rows(r):
    before = {name: data for name, data in contents(r).items() if name.startswith("ct.")}
    os.truncate("A/ct.nii", 5000)
    run_batch("A", r, segment=True)
    assert contents(r).items() >= before.items()
    (row,) = read_table(r / "results.csv")
    assert (row["status"], row["message"][:21]) == ("failed", "'ct.nii' is truncated")


def test_another_patient_of_the_same_name_size_and_date_gets_all_results_anew(r):
    run_batch("B", r)
    run_batch("B", "fresh", segment=True)
    assert contents(r) == contents(Path("fresh"))


def test_a_scan_that_is_now_empty_has_no_landmarks_or_masks(r):
    write_volume("A/ct.nii", air())
    assert run_batch("A", r).empty == 1
    assert sorted(path.name for path in r.glob("ct.*")) == ["ct.preview.jpg", "ct.report.json"]


@pytest.mark.parametrize("records", [True, False])
def test_one_patients_corrections_are_never_used_for_another(r, records):
    corrected = drag_first_point(r / "ct.mrk.json")
    if not records:
        shutil.rmtree(r / ".records")
    (record,) = run_batch("B", r).records
    assert record.status == "failed"
    assert "belong to this scan" in record.message
    assert (r / "ct.mrk.json").read_bytes() == corrected
    assert run_batch("A", r).records[0].edited


def test_corrections_that_fit_a_changed_scan_are_marked(r):
    drag_first_point(r / "ct.mrk.json")
    scan = read_volume("A/ct.nii")
    write_volume("A/ct.nii", Volume(scan.voxels_kji - 20, scan.ijk_to_lps))
    run_batch("A", r)
    assert all("has changed since" in row["review_reasons"] for row in read_table(r / "results.csv"))


def test_masks_follow_corrected_landmarks_and_a_corrected_mask_is_kept(r):
    (r / "ct.seg.nrrd").write_bytes(painted := (r / "ct.seg.nrrd").read_bytes() + b"painted")
    assert run_batch("A", r, segment=True).resumed == 1
    assert (r / "ct.seg.nrrd").read_bytes() == painted
    shutil.rmtree(r / ".records")
    assert not run_batch("A", r, segment=True).records[0].edited
    assert [path.read_bytes() for path in r.glob("*corrected*")] == [painted]
    before = contents(r)
    drag_first_point(r / "ct.mrk.json", 3)
    run_batch("A", r)
    assert (r / "ct.seg.nrrd").read_bytes() != before["ct.seg.nrrd"]


def test_landmarks_saved_while_their_scan_is_redone_win(r, monkeypatch):
    saved, localize = [], work.localize

    def meanwhile(*arguments):
        saved.append(drag_first_point(r / "ct.mrk.json", -3))
        return localize(*arguments)

    os.utime("A/ct.nii")
    monkeypatch.setattr(work, "localize", meanwhile)
    assert run_batch("A", r).records[0].edited
    assert [(r / "ct.mrk.json").read_bytes()] == saved
    first = next(iter(read_landmarks(r / "ct.mrk.json").points_lps.values()))
    marks = json.loads((r / "ct.report.json").read_bytes())["vertebrae"][0]["landmarks"]
    assert next(mark["position_lps"] for mark in marks if mark["position_lps"]) == pytest.approx(first, abs=0.01)


def test_one_patients_painted_mask_does_not_stand_for_another(r):
    (r / "ct.seg.nrrd").write_text("painted")
    run_batch("B", r)
    assert [(path.name[:13], path.read_text()) for path in r.glob("*.seg.nrrd")] == [("ct.corrected-", "painted")]


def test_a_users_table_and_page_are_set_aside(r):
    for name in ("results.csv", "index.html"):
        (r / name).write_text("my notes")
    run_batch("A", r)
    assert [path.read_text() for path in r.glob("*corrected*")] == ["my notes"] * 2
    assert (r / "results.csv").read_bytes().startswith(b"\xef\xbb\xbfscan,")


def test_a_table_that_is_open_in_excel_does_not_cost_the_page(r, monkeypatch):
    replace = Path.replace

    def locked(path, target):
        if target.name == "results.csv":
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    shutil.copy("B/ct.nii", "A/second.nii")
    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(InputError, match="close any program"):
        run_batch("A", r)
    assert "second.nii" in (r / "index.html").read_text()
    monkeypatch.setattr(Path, "replace", replace)
    assert run_batch("A", r).resumed == 2
    assert not list(r.glob("*corrected*"))


@pytest.mark.parametrize("records", [True, False])
def test_a_scan_keeps_its_results_as_namesakes_come_and_go(r, records):
    corrected = drag_first_point(r / "ct.mrk.json")
    write_volume("A/ct.mha", read_volume("B/ct.nii"))
    if not records:
        shutil.rmtree(r / ".records")
    new, old = run_batch("A", r).records
    assert (old.stem, old.edited, new.edited, (r / "ct.mrk.json").read_bytes()) == ("ct", True, False, corrected)
    Path("A/ct.nii").unlink()
    assert run_batch("A", r).records == (new,)


def test_no_form_of_a_scan_is_dropped_or_halved(r):
    scan, folder = read_volume("A/ct.nii"), Path("forms")
    write_dicom_series(folder / "cd" / "0", scan)
    (folder / "cd" / "1").mkdir()
    files = sorted((folder / "cd" / "0").iterdir(), key=lambda path: sitk.ReadImage(path).GetOrigin()[2])
    with zipfile.ZipFile(folder / "pacs.zip", "w") as archive:
        for path in files:
            archive.write(path, f"DICOM/{path.name}")
    for path in files[40:]:
        path.rename(folder / "cd" / "1" / path.name)
    image = nibabel.load("A/ct.nii")
    nibabel.save(nibabel.Nifti1Pair(np.asarray(image.dataobj), image.affine), folder / "pair.img")
    sitk.WriteImage(to_sitk(scan), folder / "meta.mhd")
    for name in ("a_msk.nii.gz", "a_seg.nrrd", "more.tar.gz", "lone.img"):
        (folder / name).write_text("not read")
    result = run_batch(folder, "out")
    statuses = dict.fromkeys(("cd/0", "meta.mhd", "pacs.zip", "pair.hdr"), "done")
    assert {x.name: x.status for x in result.records} == statuses | {"lone.img": "failed", "more.tar.gz": "failed"}
    assert {x.levels for x in result.records if x.levels} == {run_batch("A", r).records[0].levels}
    assert run_batch(folder, "out", series="largest").resumed == 4
    (folder / "meta.raw").write_bytes(read_volume("B/ct.nii").voxels_kji.tobytes())
    assert run_batch(folder, "out").resumed == 3
    assert read_landmarks("out/meta.mrk.json") != read_landmarks("out/pair.mrk.json")


def test_a_masks_reasons_reach_the_table_the_report_and_the_page(r):
    scan, found = read_volume("A/ct.nii"), read_landmarks(r / "ct.mrk.json")
    level, (i, j, k) = found.vertebrae[2].level, scan.to_ijk(found.vertebrae[2].centre_lps).astype(int)
    voxels = scan.voxels_kji.copy()
    voxels[k - 4 : k + 4, j - 7 : j + 7, i - 9 : i + 9] = 3000
    write_volume("A/ct.nii", Volume(voxels, scan.ijk_to_lps))
    run_batch("A", r, segment=True)
    row = next(row for row in read_table(r / "results.csv") if row["level"] == level)
    entry = next(v for v in json.loads((r / "ct.report.json").read_bytes())["vertebrae"] if v["level"] == level)
    assert (row["needs_review"], entry["needs_review"]) == ("True", True)
    mask_header = (r / "ct.seg.nrrd").read_bytes().decode(errors="ignore")
    for text in (row["review_reasons"], str(entry["review_reasons"]), (r / "index.html").read_text(), mask_header):
        assert "Metal or cement" in text
