"""A reviewer's decisions and corrections, as Slicer stores them."""

import gc
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from support.small_scans import drag_first_point, patient
from vertebra_mrf import InputError, Volume, read_landmarks, run_batch, write_volume
from vertebra_mrf.cohort.review import doubtful_scans, store_correction, store_decision


@pytest.fixture(scope="module")
def first_run(in_process, demo_volume, tmp_path_factory):
    """One scan with a doubt, and the volumes that only Python's collector of cycles would have freed."""
    folder, scan = tmp_path_factory.mktemp("first"), patient(demo_volume)
    scan.voxels_kji[38:46, 30:44, 44:62] = 3000
    write_volume(folder / "in" / "ct.nii", scan)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        run_batch(folder / "in", folder / "r", segment=True)
        gc.collect()
    finally:
        gc.set_debug(0)
    stranded = [kept for thing in gc.garbage for kept in gc.get_referents(thing) if getattr(kept, "nbytes", 0) > 1e5]
    gc.garbage.clear()
    return folder, len(stranded)


@pytest.fixture
def record(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_run[0], tmp_path / "copy"))
    (record,) = doubtful_scans("r")
    return record


def test_a_scans_arrays_are_freed_as_soon_as_it_is_done(first_run):
    assert first_run[1] == 0


def test_a_decision_takes_a_scan_off_the_list_until_it_is_taken_back(record):
    assert Path("in", *record.parts).is_file()
    store_decision("r", record, "accepted")
    assert doubtful_scans("r") == []
    store_decision("r", record, "none")
    assert doubtful_scans("r") == [record]
    with pytest.raises(InputError, match="no results of a batch"):
        doubtful_scans("in")


def test_a_correction_is_measured_and_an_earlier_one_is_kept(record):
    earlier, found = drag_first_point(Path("r/ct.mrk.json")), read_landmarks("r/ct.mrk.json")
    store_correction("r", record, replace(found, vertebrae=found.vertebrae[1:3]))
    assert doubtful_scans("r") == []
    (new,) = run_batch("in", "r").records
    assert (new.edited, len(new.levels)) == (True, 2)
    assert [path.read_bytes() for path in Path("r").glob("*corrected*")] == [earlier]


def test_a_rejection_that_no_longer_holds_is_a_reason_for_review(record, demo_volume):
    store_decision("r", record, "rejected")
    write_volume("in/ct.nii", Volume(patient(demo_volume).voxels_kji, demo_volume.ijk_to_lps))
    run_batch("in", "r")
    assert "was rejected" in doubtful_scans("r")[0].doubts[-1]
