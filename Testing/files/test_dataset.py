import errno
import json
import shutil
from itertools import count

import pytest

from support.scan_files import TILTED_GRID, assert_is_ramp, ramp, write_dicom_series
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import CaseSummary, has_case, inspect_dataset, read_case, read_dataset, save_case
from vertebra_mrf.files.images import write_volume
from vertebra_mrf.files.markups import write_landmarks


def labelled(x=-5.0, y=12.0):
    marks = (Landmark("PS", (x, y, -30.0)), Landmark("AS", (x, y, -25.0), "predicted"), Landmark("SP", None))
    return Localization((Vertebra("L2", marks),))


@pytest.fixture
def folder(tmp_path):
    save_case(tmp_path, "a.1", ramp(), labelled())
    return tmp_path


def test_files_are_paired_whatever_their_case_and_company(folder):
    (folder / "a.1.nrrd").rename(folder / "A.1.NRRD")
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
    shutil.copy(folder / "a.1.nrrd", folder / "plain.nrrd")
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
    (folder / "a.1.nrrd").unlink()
    write_volume(folder / "a.1.nii.gz", ramp())
    assert (has_case(folder, "A.1"), has_case(folder, "a")) == (True, False)
    with pytest.raises(InputError, match="already has"):
        save_case(folder, "A.1", ramp(), labelled())
    save_case(folder, "a.1", ramp(TILTED_GRID), labelled(), overwrite=True)
    assert sorted(path.name for path in folder.iterdir()) == ["a.1.mrk.json", "a.1.nrrd"]
    assert_is_ramp(read_case(folder, "a.1").read_volume())


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden", "x_mask", "x_SEG", "x_msk", "what?"])
def test_unsafe_case_names_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a case"):
        save_case(tmp_path / "set", name, ramp(), labelled())
    assert not list(tmp_path.iterdir())


def test_an_empty_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="no labelled scan"):
        read_dataset(tmp_path)


def test_the_real_set_matches_its_own_description(spine_ct):
    cases, entries = read_dataset(spine_ct), json.loads((spine_ct / "cases.json").read_bytes())
    assert len(cases) >= 31
    assert {case.name: case.patient for case in cases} == {name: entry["patient"] for name, entry in entries.items()}
    for case in cases:
        assert (case.mask_path is not None) == ("mask" in entries[case.name])
        (markup,) = json.loads(case.landmarks_path.read_bytes())["markups"]
        placed = {point["label"] for point in markup["controlPoints"] if point["positionStatus"] == "defined"}
        assert set(Localization(case.vertebrae).points_lps) == placed


@pytest.mark.parametrize("room_for", [0, 1])
def test_a_failed_replacement_leaves_the_old_case(folder, monkeypatch, room_for):
    files = count()

    def fsync(descriptor):
        if next(files) >= room_for:
            raise OSError(errno.ENOSPC, "No space left on device")

    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr("os.fsync", fsync)
    with pytest.raises(InputError, match="No space"):
        save_case(folder, "a.1", ramp(TILTED_GRID), labelled(x=-6.0), overwrite=True)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("ending", ["_mask", "_msk", "_SEG"])
def test_a_mask_may_end_in_several_ways(folder, ending):
    (folder / f"a.1{ending}.nii.gz").touch()
    assert read_dataset(folder)[0].mask_path.name == f"a.1{ending}.nii.gz"
    assert [case.name for case in inspect_dataset(folder)] == ["a.1"]


def test_what_ends_like_a_mask_spoils_no_case(folder):
    for end in (".nrrd", ".mrk.json"):
        shutil.copy(folder / f"a.1{end}", folder / f"b_seg{end}")
    for name in ("a.1_mask.nii.gz", "a.1_seg.nii.gz", "a.1.zip"):
        (folder / name).touch()
    first, second = read_dataset(folder)
    assert (first.volume_path.name, first.mask_path.name, second.name) == ("a.1.nrrd", "a.1_mask.nii.gz", "b_seg")


@pytest.mark.parametrize(
    "text",
    [
        '{"a.1.nii.gz": {"patient": "0"}, "b": {"patient": "0"}}',
        '{" A.1.mrk.json": {"Patient": 0}, "b_mask.nii.gz": {"PatientID": 0.0}}',
        '{"a.1": "0", "b": {"patient": " 0", "patient_id": "other", "age": 61}}',
        '{"a.1": {"patient_id": "P1"}, "b": {"patient": "p1"}}',
        '{"a.1": {"patient": "B"}}',
    ],
)
def test_every_plain_way_of_naming_one_patient_counts(folder, text):
    save_case(folder, "b", ramp(), labelled())
    (folder / "Cases.json").write_text(text)
    first, second = read_dataset(folder)
    assert first.patient == second.patient


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{"a1": {"patient": "1"}}', "'a1'"),
        ('{"cases": {"a.1": {"patient": "1"}}}', "'cases'"),
        ('{"a.1": {"patient": "1"}, "a.1": {"patient": "2"}}', "'a.1' twice"),
        ('{"a.1": {"patient": "1"}, "A.1.nrrd": {"patient": "2"}}', "'A.1.nrrd'"),
        ('{"a.1": {"patient": "1", "Patient": "2"}}', "'Patient'"),
        ('{"a.1": {"pateint": "1"}}', "'pateint'"),
        ('{"a.1": {"subject": "1"}}', "'subject'"),
        ('{"a.1": {"patient": ["1"]}}', "'a.1'"),
        ('{"a.1": {"patient": "1", "rough_centres": {}}}', "'rough_centres'"),
        ('{"a.1": {"rough_centres_lps": {"L9": [0, 0, 0]}}}', "'a.1'"),
        ('[{"a.1": "1"}]', "cases.json"),
    ],
)
def test_the_rest_of_cases_json_is_refused_by_name(folder, text, named):
    (folder / "cases.json").write_text(text)
    with pytest.raises(InputError, match=named):
        read_dataset(folder)
    assert named in inspect_dataset(folder)[-1].problems[0]
