import pytest

from vertebra_mrf.cohort.records import SEGMENTATION, Job, Record, save_record
from vertebra_mrf.cohort.resuming import prepare


@pytest.mark.parametrize(("now", "kept"), [("as written", []), ("painted since", ["painted since"])])
def test_an_outdated_segmentation_is_removed_unless_somebody_corrected_it(tmp_path, now, kept):
    job = Job("ct.nii.gz", "ct", "scans", str(tmp_path), None, None, segment=False, signature="new")
    job.path(SEGMENTATION).write_text("as written")
    written = job.digest_of(SEGMENTATION)
    save_record(job, Record(job.name, job.stem, "done", suffixes=(SEGMENTATION,), segmentation_digest=written))
    job.path(SEGMENTATION).write_text(now)
    prepare(job)
    assert not job.path(SEGMENTATION).exists()
    assert [path.read_text() for path in tmp_path.glob("*.seg.nrrd")] == kept
