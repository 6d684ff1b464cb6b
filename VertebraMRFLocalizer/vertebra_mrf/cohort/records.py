"""What is asked for one scan and what came of it. A record is saved last, so a scan that has one is complete."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from vertebra_mrf.cohort.scans import RECORDS, digest
from vertebra_mrf.files.atomic import write_text

LANDMARKS, REPORT, THUMBNAIL, SEGMENTATION = ".mrk.json", ".report.json", ".preview.jpg", ".seg.nrrd"

Status = Literal["done", "empty", "failed"]


@dataclass(frozen=True)
class Job:
    """One scan's work, in plain values that travel as JSON. `signature` covers all that the result depends on.

    With `edited`, somebody has corrected the landmark file, so it is read and never written.
    """

    name: str
    stem: str
    folder: str
    output: str
    model: str | None
    series: str | None
    segment: bool
    signature: str
    edited: bool = False

    def path(self, suffix: str) -> Path:
        return Path(self.output, self.stem + suffix)

    @property
    def record_path(self) -> Path:
        return Path(self.output, RECORDS, f"{digest(os.fsencode(self.stem))}.json")

    def digest_of(self, suffix: str) -> str:
        """Of a result's file as it is now; empty if there is none."""
        path = self.path(suffix)
        return digest(path.read_bytes()) if path.is_file() else ""

    def failure(self, message: str) -> "Record":
        return Record(self.name, self.stem, "failed", message, edited=self.edited)


@dataclass(frozen=True)
class Record:
    """A scan's outcome. `message` is the cause of a failure, or the notes on a result.

    `doubts` has a line per reason for review, and `confidence` is the lowest of any vertebra or name.
    """

    name: str
    stem: str
    status: Status
    message: str = ""
    levels: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    confidence: float = 1.0
    suffixes: tuple[str, ...] = ()
    signature: str = ""
    landmarks_digest: str = ""
    segmentation_digest: str = ""
    edited: bool = False

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Record":
        fields = {key: tuple(value) if isinstance(value, list) else value for key, value in json.loads(text).items()}
        return cls(**fields)  # type: ignore[arg-type]


def save_record(job: Job, record: Record) -> None:
    write_text(job.record_path, record.to_json())


def load_record(job: Job) -> Record | None:
    """None if there is none, or if a power cut left it unreadable."""
    try:
        return Record.from_json(job.record_path.read_bytes())
    except (OSError, ValueError, TypeError, AttributeError):
        return None
