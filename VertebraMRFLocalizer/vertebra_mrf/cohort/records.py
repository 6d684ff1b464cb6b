"""What is asked for one scan and what came of it. A record is saved last, so a scan that has one is complete."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from vertebra_mrf.cohort.scans import RECORDS
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.files.seals import digest

LANDMARKS, REPORT, THUMBNAIL, SEGMENTATION = ".mrk.json", ".report.json", ".preview.jpg", ".seg.nrrd"
DECISION = ".decision.json"

Status = Literal["done", "empty", "failed"]
Row = dict[str, Any]

_VERSION = 2


@dataclass(frozen=True)
class _Message:
    """What travels to or from a cluster's worker."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls(**_fields_of(cls, json.loads(text)))


@dataclass(frozen=True)
class Job(_Message):
    """One scan's work, in plain values that travel as JSON. `parts` are its paths below `folder`.

    `signature` covers the scan's files, the model and the program. `series` is None where it cannot matter.
    """

    parts: tuple[str, ...]
    stem: str
    folder: str
    output: str
    model: str | None
    series: str | None
    segment: bool
    findings: bool
    signature: str

    @property
    def name(self) -> str:
        return self.parts[0]

    def path(self, suffix: str) -> Path:
        return Path(self.output, self.stem + suffix)

    def digest_of(self, suffix: str) -> str:
        return digest_of(self.path(suffix))

    def failure(self, message: str) -> "Record":
        """Make the record of a failure.

        Paths become relative: the table is passed on, and the folders' names may tell of a person.
        """
        for folder in sorted((self.folder, self.output), key=len, reverse=True):
            message = message.replace(folder + os.sep, "").replace(f"'{folder}'", "'.'")
        return Record(self.name, self.stem, "failed", message, parts=self.parts)


@dataclass(frozen=True)
class Record(_Message):
    """A scan's outcome. `message` is the cause of a failure, or the notes on a result.

    `doubts` has a line per reason for review, and `confidence` is the lowest of any vertebra or name.
    `digests` has each result's by suffix, `voxels` the scan's, and `placed_on` that of the voxels on which the
    landmarks were placed. `findings` are about the patient, and complete only if surfaces were `fitted`.
    `decision` is a reviewer's, and is not stored here.
    """

    name: str
    stem: str
    status: Status
    message: str = ""
    levels: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    confidence: float = 1.0
    edited: bool = False
    digests: dict[str, str] = field(default_factory=dict)
    signature: str = ""
    series: str | None = None
    segmented: bool = False
    placed_on: str = ""
    parts: tuple[str, ...] = ()
    voxels: str = ""
    findings: tuple[str, ...] = ()
    fitted: bool = False
    decision: str = ""

    @property
    def needs_review(self) -> bool:
        """Whether it has doubts or no result, and nobody has decided on it."""
        return (bool(self.doubts) or self.status != "done") and not self.decision


@dataclass(frozen=True)
class Details:
    """A scan's rows of the tables, and what the page needs. They wait on the disk, so memory does not grow."""

    rows: list[Row] = field(default_factory=list)
    summary: Row = field(default_factory=dict)
    page: dict[str, Any] = field(default_factory=dict)


def digest_of(path: Path) -> str:
    """Hash a result's file as it is now; empty if there is none."""
    return digest(path.read_bytes()) if path.is_file() else ""


def record_path(output: Path, stem: str) -> Path:
    return Path(output, RECORDS, f"{digest(os.fsencode(stem))}.json")


def encode_record(record: Record, details: Details) -> Output:
    return Output(json.dumps({"version": _VERSION, **asdict(record), **vars(details)}).encode(), computed=False)


def load_record(output: Path, stem: str) -> Record | None:
    """Read a scan's record. None if there is none, or if a power cut left it unreadable."""
    return _load(record_path(output, stem), output)


def load_records(output: Path) -> list[Record]:
    """Read all that can be read. They may be of scans that have since left the input folder."""
    if not Path(output, RECORDS).is_dir():
        raise InputError(f"'{output}' holds no results of a batch; give the folder that it wrote.")
    return [record for path in Path(output, RECORDS).glob("*.json") if (record := _load(path, output))]


def _load(path: Path, output: Path) -> Record | None:
    try:
        stored = json.loads(path.read_bytes())
        stored = stored if "version" in stored else _from_version_1(stored, output)
        return Record(**_fields_of(Record, {"parts": [stored["name"]], **stored}))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def load_details(output: Path, record: Record) -> Details:
    """A failure has none: what lies on the disk is an earlier run's."""
    stored = {} if record.status == "failed" else json.loads(record_path(output, record.stem).read_bytes())
    return Details(**{each.name: stored[each.name] for each in fields(Details) if each.name in stored})


def _fields_of(kind: type, stored: dict[str, Any]) -> dict[str, Any]:
    names = {each.name for each in fields(kind)}
    return {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items() if key in names}


def _from_version_1(stored: dict[str, Any], output: Path) -> dict[str, Any]:
    """Convert a record of release 0.1.0. It has no digest of the report or thumbnail, so their form is checked."""
    digests = {LANDMARKS: stored["landmarks_digest"], SEGMENTATION: stored["segmentation_digest"]}
    for suffix in {REPORT, THUMBNAIL} & set(stored["suffixes"]):
        path = Path(output, stored["stem"] + suffix)
        data = path.read_bytes() if path.is_file() else b""
        if _is_as_written(suffix, data):
            digests[suffix] = digest(data)
    return {**stored, "digests": digests, "signature": ""}


def _is_as_written(suffix: str, data: bytes) -> bool:
    if suffix == THUMBNAIL:
        return data.startswith(b"\xff\xd8\xff\xe0") and data.endswith(b"\xff\xd9")
    try:
        report = json.loads(data)
    except ValueError:
        return False
    keys = ["coordinate_system", "vertebrae", "notes", "measurements"]
    return isinstance(report, dict) and list(report) == keys and data == json.dumps(report, indent=1).encode() + b"\n"
