"""Localising and measuring every scan under a folder."""

import os
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from vertebra_mrf import __version__
from vertebra_mrf.cohort.cluster import run_on_cluster
from vertebra_mrf.cohort.decisions import apply_decisions, read_decisions
from vertebra_mrf.cohort.local import run_locally
from vertebra_mrf.cohort.page import encode_page
from vertebra_mrf.cohort.records import Job, Record, load_record
from vertebra_mrf.cohort.resuming import is_finished
from vertebra_mrf.cohort.review import with_decision
from vertebra_mrf.cohort.scans import RECORDS, find_scans, fingerprint
from vertebra_mrf.cohort.stems import stems_of
from vertebra_mrf.cohort.table import encode_level_table, encode_scan_table
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, check_writable, remove_unfinished
from vertebra_mrf.files.images import has_series
from vertebra_mrf.files.ownership import write_outputs
from vertebra_mrf.files.seals import digest
from vertebra_mrf.methods.model import BUNDLED_PATH, load_model
from vertebra_mrf.progress import Progress, silent

_DEFAULT_WORKERS = 4  # at most: each may need 2 GB


@dataclass(frozen=True)
class BatchResult:
    """What came of `run_batch`.

    Attributes
    ----------
    records : tuple
        One for each scan, in order of name. Each has a ``name``, a ``status`` (``"done"``, ``"empty"`` or
        ``"failed"``), a ``message``, the ``levels`` found, a line for each of the patient's ``findings`` and
        of the tool's own ``doubts``, a reviewer's ``decision``, and whether it still ``needs_review``.
    resumed : int
        How many of them were kept from an earlier run.
    table_path, scans_path, page_path : Path
        The files results.csv (a row for each vertebra), scans.csv (a row for each scan) and index.html.
    notes : tuple of str
        A line for each decision that could not be applied.
    """

    records: tuple[Record, ...]
    resumed: int
    table_path: Path
    page_path: Path
    scans_path: Path
    notes: tuple[str, ...] = ()

    @property
    def done(self) -> int:
        """The number of scans with landmarks."""
        return self._count("done")

    @property
    def empty(self) -> int:
        """The number of scans in which no vertebra was found."""
        return self._count("empty")

    @property
    def failed(self) -> int:
        """The number of scans that could not be read or processed."""
        return self._count("failed")

    def text(self) -> str:
        """List each failure with its cause, then the counts."""
        done = [record for record in self.records if record.status == "done" and record.decision != "rejected"]
        doubtful, abnormal = sum(record.needs_review for record in done), sum(bool(record.findings) for record in done)
        rejected = sum(record.decision == "rejected" for record in self.records)
        lines = [f"Failed: {record.name}: {record.message}" for record in self.records if record.status == "failed"]
        lines += self.notes
        lines.append(
            f"Scans: {len(self.records)}. With landmarks: {self.done} ({doubtful} to review). "
            f"With findings: {abnormal}. "
            f"No vertebra found: {self.empty}. Failed: {self.failed}."
            + (f" Rejected: {rejected}." if rejected else "")
            + (f" Kept from an earlier run: {self.resumed}." if self.resumed else "")
        )
        return "\n".join([*lines, f"Tables: {self.scans_path}, {self.table_path}", f"Page: {self.page_path}"])

    def _count(self, status: str) -> int:
        return sum(record.status == status for record in self.records)


def run_batch(
    folder: PathLike,
    output: PathLike,
    *,
    model: PathLike | None = None,
    segment: bool = False,
    findings: bool = True,
    decisions: PathLike | None = None,
    series: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    python: PathLike | None = None,
    progress: Progress = silent,
) -> BatchResult:
    """Localise and measure every scan under a folder. Calling it again resumes, and tries the failures anew.

    Parameters
    ----------
    folder : path
        Searched at any depth for image files, zips and DICOM folders.
    output : path
        The folder for each scan's landmarks, report and picture, and for the two tables and index.html.
    model : path, optional
        A model's file; the bundled one by default.
    segment : bool, optional
        Also write each scan's masks.
    findings : bool, optional
        Fit surfaces, which fracture grades, pedicles and the canal need. Without, only the landmarks are measured.
    decisions : path, optional
        A reviewer's file from the page, to apply first.
    series : str, optional
        Which series of each DICOM source, usually ``"largest"``.
    workers : int, optional
        The number of local processes; by default one for each core, up to 4.
    scheduler : str, optional
        The address of a Dask cluster to run on instead.
    python : path, optional
        The interpreter of the local processes; this one by default.
    progress : callable, optional
        Called with the share done (0 to 1) and a message. It cancels the work by raising.

    Returns
    -------
    BatchResult
        A scan that fails gets a record with the cause, and raises nothing.

    Examples
    --------
    >>> import vertebra_mrf
    >>> vertebra_mrf.write_volume("scans/a.nrrd", vertebra_mrf.synthetic_spine())
    >>> batch = vertebra_mrf.run_batch("scans", "results")
    >>> batch.done, batch.failed, batch.table_path.name
    (1, 0, 'results.csv')
    """
    if workers is not None and workers < 1:
        raise InputError(f"There cannot be {workers} workers; give 1 or more.")
    table_path, scans_path, page_path = (Path(output, name) for name in ("results.csv", "scans.csv", "index.html"))
    entries = read_decisions(decisions) if decisions else []
    progress(0.0, "Looking for scans")
    try:
        jobs = {job.name: job for job in _plan(Path(folder), Path(output), model, segment, findings, series)}
        Path(output, RECORDS).mkdir(parents=True, exist_ok=True)
        for place in {Path(output), Path(output, RECORDS), *(job.path(".").parent for job in jobs.values())}:
            remove_unfinished(place)
        notes = apply_decisions(entries, jobs)
        earlier = ((job, load_record(Path(output), job.stem)) for job in jobs.values())
        records = {job.name: record for job, record in earlier if record and is_finished(job, record)}
        todo = [job for name, job in jobs.items() if name not in records]
    except OSError as error:
        raise InputError(f"Cannot use '{error.filename}' ({error.strerror}); choose another output folder.") from error
    if scheduler:
        outcomes = run_on_cluster(todo, scheduler)
    else:
        count = workers or min(os.cpu_count() or 1, _DEFAULT_WORKERS)
        outcomes = run_locally(todo, count, os.fspath(python or sys.executable))
    with closing(outcomes):
        for record in outcomes:
            if record:
                records[record.name] = record
            progress(len(records) / len(jobs), f"{len(records)} of {len(jobs)} scans")
    ordered = tuple(with_decision(Path(output), records.pop(name)) for name in jobs)
    # One by one, and the page first: Windows locks a table that is open in Excel.
    for path, encode in ((page_path, encode_page), (scans_path, encode_scan_table), (table_path, encode_level_table)):
        write_outputs({path: encode(Path(output), ordered)}, "set aside")
    progress(1.0, "Done")
    return BatchResult(ordered, len(jobs) - len(todo), table_path, page_path, scans_path, tuple(notes))


def _plan(
    folder: Path, output: Path, model: PathLike | None, segment: bool, findings: bool, series: str | None
) -> list[Job]:
    if not folder.is_dir():
        raise InputError(f"'{folder}' is not a folder; give the folder that holds the scans.")
    if folder.resolve() == output.resolve():
        raise InputError(f"The results would mix with the scans in '{folder}'; give another output folder.")
    check_writable(output / "results.csv")
    scans = find_scans(folder, pictures=load_model(model).method.reads_pictures)
    if not scans:
        raise InputError(f"'{folder}' holds no NIfTI, NRRD, MetaImage or DICOM scan; check the path.")
    # A folder of results is never searched again, so its scans would vanish from the next run.
    inside = (name for name, parts in scans.items() if any(_lies_in(folder / part, output) for part in parts))
    if _lies_in(output, folder) and (name := next(inside, None)):
        raise InputError(f"The results would mix with the scans, such as '{name}'; give another output folder.")
    settings = (__version__, digest(Path(model or BUNDLED_PATH).read_bytes()))
    return [
        Job(
            parts,
            stem,
            str(folder.absolute()),
            str(output.absolute()),
            None if model is None else str(Path(model).absolute()),
            series if has_series(folder / parts[0]) else None,
            segment,
            findings,
            signature=digest(ascii((settings, parts, fingerprint(folder / part for part in parts))).encode()),
        )
        for parts, stem in zip(scans.values(), stems_of(list(scans), output), strict=True)
    ]


def _lies_in(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
