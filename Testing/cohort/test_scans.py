from support.scan_files import ramp, write_dicom_series
from vertebra_mrf.cohort.scans import RECORDS, find_scans
from vertebra_mrf.cohort.stems import stems_of


def test_scans_are_found_at_any_depth_and_never_share_results(tmp_path):
    wanted = ["a/ct.nii.gz", "b/CT.NRRD", "b/ct.nii", "b/ct.nii.gz", "c.mha"]
    others = [
        "a/._ct.nii.gz",
        "a/ct_mask.nii.gz",
        "a/ct.seg.nrrd",
        "a/x.png",
        "old/x.nrrd",
        f"old/{RECORDS}/x",
        "DICOMDIR",
    ]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    write_dicom_series(tmp_path / "c", ramp())
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    scans = find_scans(tmp_path)
    assert list(scans) == sorted([*wanted, "c"])
    stems = stems_of(list(scans), tmp_path / "results")
    assert stems[0] == "a/ct"
    assert len(set(map(str.lower, stems))) == 6
    assert "a/x.png" in find_scans(tmp_path, pictures=True)
