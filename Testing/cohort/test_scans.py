from support.scan_files import ramp, write_dicom_series
from vertebra_mrf.cohort.page import write_page
from vertebra_mrf.cohort.records import THUMBNAIL, Record
from vertebra_mrf.cohort.scans import RECORDS, find_scans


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
    assert [scan.name for scan in scans] == sorted([*wanted, "c"])
    assert scans[0].stem == "a/ct"
    assert len({scan.stem.lower() for scan in scans}) == 6
    assert "a/x.png" in [scan.name for scan in find_scans(tmp_path, pictures=True)]


def test_the_page_puts_doubt_first_and_keeps_names_as_text(tmp_path):
    records = [
        Record("<b>&#1 ?", "<b>&#1 ?", "done", suffixes=(THUMBNAIL,), confidence=0.2),
        Record("broken", "broken", "failed", "<script>"),
        Record("doubtful", "doubtful", "done", doubts=("L1: odd",), confidence=0.6),
        Record("worst", "worst", "done", doubts=("L1: odd",), confidence=0.3),
    ]
    write_page(tmp_path / "index.html", records, "results.csv")
    page = (tmp_path / "index.html").read_text()
    places = [page.index(f"<h3>{name}") for name in ("worst", "doubtful", "broken", "&lt;b&gt;&amp;#1 ?")]
    assert places == sorted(places)
    assert 'src="%3Cb%3E%26%231%20%3F.preview.jpg"' in page
    assert "<script" not in page
