"""Deciding what an earlier run has already done, and what somebody has corrected since."""

from dataclasses import replace

from vertebra_mrf.cohort.records import LANDMARKS, Job, Record, load_record, save_record
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.markups import read_landmarks


def finished_record(job: Job) -> Record | None:
    """The record of an earlier run, if the scan, the settings and the results are still what they were."""
    record = load_record(job)
    if record is None or (record.signature, record.landmarks_digest) != (job.signature, job.landmarks_digest()):
        return None
    paths = map(job.path, record.suffixes)
    return record if all(path.is_file() and path.stat().st_size for path in paths) else None


def prepare(job: Job) -> Job:
    """Clear a scan's outdated results, so that none is left if it now fails. Corrected landmarks are kept."""
    old = load_record(job)
    job = replace(job, edited=_is_edited(job, old))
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
        return record.edited or record.landmarks_digest != job.landmarks_digest()
    try:  # either a run was killed just after writing the file, or a user put it here
        marks = [mark for vertebra in read_landmarks(path).vertebrae for mark in vertebra.landmarks]
    except InputError:
        return True
    return any(mark.origin != "predicted" for mark in marks if mark.position_lps is not None)
