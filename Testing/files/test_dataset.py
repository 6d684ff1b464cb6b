import shutil

import pytest

from support.scan_files import TILTED_GRID, assert_is_ramp, ramp, write_dicom_series
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import CaseSummary, has_case, inspect_dataset, read_case, read_dataset, save_case
from vertebra_mrf.files.markups import write_landmarks
from vertebra_mrf.landmarks import Landmark, Localization, Vertebra


def labelled(x=-5.0, y=12.0):
    marks = (Landmark("PS", (x, y, -30.0)), Landmark("AS", (x, y, -25.0), "predicted"), Landmark("SP", None))
    return Localization((Vertebra("L2", marks),))


@pytest.fixture
def folder(tmp_path):
    save_case(tmp_path, "a.1", ramp(), labelled())
    return tmp_path


def test_files_are_paired_whatever_their_case_and_company(folder):
    (folder / "a.1.nii.gz").rename(folder / "A.1.NII.GZ")
    for name in ("._a.1.mrk.json", "._b.nii.gz", "a.1.png", "a.1.seg.nrrd", "a.1_MASK.nii.gz", "unlabelled.nrrd"):
        (folder / name).touch()
    write_dicom_series(folder / "b", ramp())
    write_landmarks(folder / "b.mrk.json", labelled())
    (folder / "cases.json").write_text('{"a.1": {"patient": 7}}', encoding="utf-8-sig")
    first, second = read_dataset(folder)
    assert (first.patient, first.mask_path.name, second.patient, second.read_mask()) == (
        "7",
        "a.1_MASK.nii.gz",
        "b",
        None,
    )
    for case in (first, second):
        assert case.vertebrae == labelled().vertebrae
        assert_is_ramp(case.read_volume())


def test_inspection_reports_what_reading_refuses(folder):
    shutil.copy(folder / "a.1.mrk.json", folder / "orphan.mrk.json")
    shutil.copy(folder / "a.1.nii.gz", folder / "plain.nii.gz")
    good, orphan, plain = inspect_dataset(folder)
    assert good == CaseSummary("a.1", vertebrae=1, points=2, unconfirmed=1, levels=("L2",))
    assert "no scan beside it" in orphan.problems[0]
    assert "left out" in plain.problems[0]
    assert read_case(folder, "a.1").vertebrae == labelled().vertebrae
    with pytest.raises(InputError, match="no scan beside it"):
        read_dataset(folder)
    assert inspect_dataset(folder / "absent")[0].problems


@pytest.mark.parametrize(("xy", "cure"), [((5, -12), "RAS or LPS"), ((300, 12), "belong to this scan")])
def test_landmarks_outside_their_scan_are_refused(folder, xy, cure):
    write_landmarks(folder / "a.1.mrk.json", labelled(*xy))
    with pytest.raises(InputError, match=f"2 of 2 points .* outside the scan.*{cure}"):
        read_dataset(folder)[0].read_volume()
    assert cure in inspect_dataset(folder, read_scans=True)[0].problems[0]


def test_a_case_is_replaced_only_on_request(folder):
    assert (has_case(folder, "A.1"), has_case(folder, "a")) == (True, False)
    with pytest.raises(InputError, match="already has"):
        save_case(folder, "A.1", ramp(), labelled())
    save_case(folder, "a.1", ramp(TILTED_GRID), labelled(), overwrite=True)
    assert sorted(path.name for path in folder.iterdir()) == ["a.1.mrk.json", "a.1.nrrd"]
    assert_is_ramp(read_case(folder, "a.1").read_volume())


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden", "x_mask", "what?"])
def test_unsafe_case_names_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a case"):
        save_case(tmp_path / "set", name, ramp(), labelled())
    assert not list(tmp_path.iterdir())


def test_an_empty_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="no labelled scan"):
        read_dataset(tmp_path)


def test_the_real_set_matches_its_own_description(spine_ct):
    cases = read_dataset(spine_ct)
    whole = [v.level[0] for case in cases for v in case.vertebrae if len(v.points_lps.keys() - {"SP"}) == 6]
    assert (len(cases), sum(case.mask_path is not None for case in cases)) == (31, 8)
    assert [whole.count(region) for region in "CTL"] == [16, 194, 70]
