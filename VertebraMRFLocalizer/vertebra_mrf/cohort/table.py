"""The cohort's one CSV."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from vertebra_mrf.api.exporting import ScanResult
from vertebra_mrf.cohort.records import Record, Row, load_rows
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.files.tables import encode_csv
from vertebra_mrf.measurements.results import COLUMNS

_FIRST = ("scan", "status", "level", "confidence", "level_confidence", "needs_review", "review_reasons")
_COLUMNS = (*dict.fromkeys((*_FIRST, *COLUMNS)), "edited", "message")


def rows_of(record: Record, result: ScanResult) -> list[Row]:
    """Make a scan's rows of the table: one per vertebra, and one for the spine."""
    confidences = {
        v.level: {"confidence": round(v.confidence, 3), "level_confidence": round(v.level_confidence, 3)}
        for v in result.localization.vertebrae
    }
    return [row | confidences.get(row["level"], _whole_scan(record)) for row in result.measurements.rows()]


def encode_table(output: Path, records: Sequence[Record]) -> Output:
    """Encode the table as CSV. A scan without a result has one row that says why."""

    def rows() -> Iterator[Row]:
        for record in records:
            own = load_rows(output, record.stem) if record.status == "done" else []
            for row in own or [_whole_scan(record)]:
                yield {"scan": record.name, "status": record.status, "edited": record.edited, **row}

    return encode_csv(_COLUMNS, rows())


def _whole_scan(record: Record) -> Row:
    needs_review = bool(record.doubts) or record.status != "done"
    return {"needs_review": needs_review, "review_reasons": " ".join(record.doubts), "message": record.message}
