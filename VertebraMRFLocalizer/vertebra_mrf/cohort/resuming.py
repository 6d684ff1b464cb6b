"""Deciding what an earlier run has already done, and what somebody has corrected since."""

from vertebra_mrf.cohort.records import LANDMARKS, Job, Record
from vertebra_mrf.files.dicom_series import LARGEST
from vertebra_mrf.files.ownership import holds_other_work


def is_finished(job: Job, record: Record) -> bool:
    """Whether the record's results are all there and all that is asked. A user's version of one stands for it."""
    if not has_same_landmarks(job, record) or (job.segment and not record.segmented):
        return False
    if job.findings and not record.fitted:
        return False
    return all(job.digest_of(end) == old or holds_other_work(job.path(end)) for end, old in record.digests.items())


def has_same_landmarks(job: Job, record: Record) -> bool:
    """Whether the landmark file is the record's, and localising again would change nothing."""
    same_series = job.series == record.series or (record.series, job.series) == (None, LARGEST)  # there was only one
    same_file = job.digest_of(LANDMARKS) == record.digests.get(LANDMARKS, "")
    return job.signature == record.signature and same_series and same_file


def own_digests(record: Record | None) -> set[str]:
    """List the digests of the results that the record's run computed, as opposed to a user's."""
    if record is None:
        return set()
    return {value for suffix, value in record.digests.items() if not (record.edited and suffix == LANDMARKS)}
