"""Applying the file of decisions that the cohort page downloads."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from vertebra_mrf.anatomy.levels import parse_level
from vertebra_mrf.anatomy.renaming import with_names
from vertebra_mrf.cohort.records import LANDMARKS, Job, load_record
from vertebra_mrf.cohort.review import Decision, store_correction, store_decision, stored_decision
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.markups import read_landmarks

_FORMAT = ("vertebra-mrf decisions", 1)
_OF_THE_PAGE = ("accepted", "rejected", "renumbered", "none")


@dataclass(frozen=True)
class Entry:
    """`landmarks` is the digest of the landmark file that the reviewer saw, and `names` are new levels by old."""

    scan: str
    decision: Decision
    landmarks: str
    names: Mapping[str, str]


def read_decisions(path: PathLike) -> list[Entry]:
    try:
        document = json.loads(Path(path).read_bytes())
        if (document["format"], document["version"]) != _FORMAT:
            raise ValueError
        entries = [
            Entry(
                str(entry["scan"]),
                entry["decision"],
                str(entry["landmarks"]),
                {parse_level(old): parse_level(new) for old, new in entry.get("names", {}).items()},
            )
            for entry in document["decisions"]
        ]
        if any(e.decision not in _OF_THE_PAGE or bool(e.names) != (e.decision == "renumbered") for e in entries):
            raise ValueError
    except OSError as error:
        raise InputError(f"Cannot read '{path}' ({error.strerror}); check the path.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"'{path}' is no file of decisions; download it again from the batch's page.") from error
    return entries


def apply_decisions(entries: list[Entry], jobs: Mapping[str, Job]) -> list[str]:
    """Store each beside its scan's results, and say which could not be. Applying a file again changes nothing."""
    if entries and not any(entry.scan in jobs for entry in entries):
        raise InputError(f"The decisions are about other scans, such as '{entries[0].scan}'; give this batch's file.")
    notes = []
    for entry in entries:
        try:
            _apply(entry, jobs.get(entry.scan))
        except InputError as error:
            notes.append(f"Decision not applied: {entry.scan}: {error}")
    return notes


def _apply(entry: Entry, job: Job | None) -> None:
    record = job and load_record(Path(job.output), job.stem)
    if not job or not record:
        raise InputError("This batch has no result for it.")
    if job.digest_of(LANDMARKS) != entry.landmarks:
        stored = stored_decision(Path(job.output), record)
        if entry.names and (stored.get("seen"), stored.get("names")) == (entry.landmarks, entry.names):
            return
        raise InputError("Its landmarks have changed since the page was written; review it again.")
    if not entry.names:
        store_decision(job.output, record, entry.decision)
        return
    found = read_landmarks(job.path(LANDMARKS))
    if absent := entry.names.keys() - {vertebra.level for vertebra in found.vertebrae}:
        raise InputError(f"It has no {min(absent)} to rename.")
    store_correction(job.output, record, with_names(found, entry.names), entry.names)
