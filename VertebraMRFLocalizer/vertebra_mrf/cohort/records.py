"""What is asked for one scan and what came of it. A record is saved last, so a scan that has one is complete."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from vertebra_mrf.cohort.scans import RECORDS
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.files.seals import digest

LANDMARKS, REPORT, THUMBNAIL, SEGMENTATION = ".mrk.json", ".report.json", ".preview.jpg", ".seg.nrrd"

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
    signature: str

    @property
    def name(self) -> str:
        return self.parts[0]

    def path(self, suffix: str) -> Path:
        return Path(self.output, self.stem + suffix)

    def digest_of(self, suffix: str) -> str:
        """Hash a result's file as it is now; empty if there is none."""
        path = self.path(suffix)
        return digest(path.read_bytes()) if path.is_file() else ""

    def failure(self, message: str) -> "Record":
        """Make the record of a failure.

        Paths become relative: the table is passed on, and the folders' names may tell of a person.
        """
        for folder in sorted((self.folder, self.output), key=len, reverse=True):
            message = message.replace(folder + os.sep, "").replace(f"'{folder}'", "'.'")
        return Record(self.name, self.stem, "failed", message)


@dataclass(frozen=True)
class Record(_Message):
    """A scan's outcome. `message` is the cause of a failure, or the notes on a result.

    `doubts` has a line per reason for review, and `confidence` is the lowest of any vertebra or name.
    `digests` has each result's by suffix, and `placed_on` that of the voxels on which the landmarks were placed.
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


def record_path(output: Path, stem: str) -> Path:
    return Path(output, RECORDS, f"{digest(os.fsencode(stem))}.json")


def encode_record(record: Record, rows: list[Row]) -> Output:
    """Encode a record with the scan's rows of the table, which wait on the disk until that is written."""
    return Output(json.dumps({"version": _VERSION, **asdict(record), "rows": rows}).encode(), computed=False)


def load_record(output: Path, stem: str) -> Record | None:
    """Read a scan's record. None if there is none, or if a power cut left it unreadable."""
    try:
        stored = json.loads(record_path(output, stem).read_bytes())
        return Record(**_fields_of(Record, stored if "version" in stored else _from_version_1(stored, output)))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def load_rows(output: Path, stem: str) -> list[Row]:
    return json.loads(record_path(output, stem).read_bytes())["rows"]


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
