"""Deciding what an earlier run has already done, and what somebody has corrected since."""

from dataclasses import replace

from vertebra_mrf.cohort.records import LANDMARKS, SEGMENTATION, Job, Record, load_record, save_record
from vertebra_mrf.files.markups import holds_manual_work


def finished_record(job: Job) -> Record | None:
    """The record of an earlier run, if the scan, the settings and the results are still what they were."""
    record = load_record(job)
    if record is None or (record.signature, record.landmarks_digest) != (job.signature, job.digest_of(LANDMARKS)):
        return None
    paths = map(job.path, record.suffixes)
    return record if all(path.is_file() and path.stat().st_size for path in paths) else None


def prepare(job: Job) -> Job:
    """Clear a scan's outdated results, so that none is left if it now fails. Corrections are kept."""
    old = load_record(job)
    job = replace(job, edited=_is_edited(job, old))
    if old and old.segmentation_digest and (now := job.digest_of(SEGMENTATION)) not in ("", old.segmentation_digest):
        job.path(SEGMENTATION).replace(job.path(f".corrected-{now[:8]}{SEGMENTATION}"))
    for suffix in set(old.suffixes if old else ()) - {LANDMARKS}:
        job.path(suffix).unlink(missing_ok=True)
    if job.edited:
        save_record(job, job.failure("Not finished."))  # remembers the correction across a kill
    else:
        job.path(LANDMARKS).unlink(missing_ok=True)
        job.record_path.unlink(missing_ok=True)
    return job


def _is_edited(job: Job, record: Record | None) -> bool:
    path = job.path(LANDMARKS)
    if not path.is_file() or not path.stat().st_size:
        return False
    if record is not None:
        return record.edited or record.landmarks_digest != job.digest_of(LANDMARKS)
    return holds_manual_work(path)  # either a run was killed just after writing the file, or a user put it here
