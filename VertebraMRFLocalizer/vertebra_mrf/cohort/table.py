"""The cohort's one CSV."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from vertebra_mrf.cohort.records import REPORT, Record
from vertebra_mrf.files.tables import write_csv
from vertebra_mrf.measurements.results import COLUMNS

_VERDICT = ("confidence", "level_confidence", "needs_review", "review_reasons")
_COLUMNS = ("scan", "status", "level", *_VERDICT, *COLUMNS[1:], "edited", "message")


def write_table(path: Path, records: Sequence[Record]) -> None:
    """A row per vertebra and one for each scan's spine; a scan without a result has one row that says why."""
    write_csv(path, _COLUMNS, (row for record in records for row in _rows(path.parent, record)))


def _rows(output: Path, record: Record) -> Iterator[dict[str, object]]:
    scan = {"scan": record.name, "status": record.status, "edited": record.edited}
    whole = {"needs_review": bool(record.doubts) or record.status != "done", "message": record.message}
    report = json.loads((output / (record.stem + REPORT)).read_bytes()) if record.status == "done" else {}
    verdicts = {
        vertebra["level"]: {**vertebra, "review_reasons": " ".join(vertebra["review_reasons"])}
        for vertebra in report.get("vertebrae", ())
    }
    for row in report.get("measurements") or [{"level": ""}]:
        yield {**scan, **verdicts.get(row["level"] or None, whole), **row}
