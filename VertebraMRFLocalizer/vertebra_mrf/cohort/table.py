"""The cohort's two tables: one with a row for each vertebra, and one with a row for each scan."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from vertebra_mrf.cohort.describing import SUMMARY_COLUMNS
from vertebra_mrf.cohort.records import Record, Row, load_details
from vertebra_mrf.files.ownership import Output
from vertebra_mrf.files.tables import encode_csv
from vertebra_mrf.measurements.results import COLUMNS, SPINE

_FIRST = ("scan", "status", "level", "confidence", "level_confidence", "needs_review", "review_reasons")
_LAST = ("decision", "edited", "message")
_LEVEL_COLUMNS = tuple(dict.fromkeys((*_FIRST, *COLUMNS, *_LAST)))
_SCAN_COLUMNS = ("scan", "status", *SUMMARY_COLUMNS, "confidence", "needs_review", "review_reasons", *_LAST)


def encode_level_table(output: Path, records: Sequence[Record]) -> Output:
    """A scan that has no result, or was rejected, has one row that says so."""

    def rows() -> Iterator[Row]:
        for record in records:
            own = load_details(output, record).rows if _status(record) == "done" else []
            for row in own or [{"level": None}]:
                is_whole = row["level"] in (None, SPINE)
                review = _review(record) if is_whole else {"needs_review": row["needs_review"] and not record.decision}
                yield _identity(record) | row | review

    return encode_csv(_LEVEL_COLUMNS, rows())


def encode_scan_table(output: Path, records: Sequence[Record]) -> Output:
    def row_of(record: Record) -> Row:
        values = load_details(output, record).summary if _status(record) != "rejected" else {}
        confidence = {"confidence": record.confidence} if _status(record) == "done" else {}
        return _identity(record) | values | confidence | _review(record)

    return encode_csv(_SCAN_COLUMNS, map(row_of, records))


def _status(record: Record) -> str:
    return "rejected" if record.decision == "rejected" else record.status


def _identity(record: Record) -> Row:
    return {"scan": record.name, "status": _status(record), "decision": record.decision, "edited": record.edited}


def _review(record: Record) -> Row:
    return {"needs_review": record.needs_review, "review_reasons": " ".join(record.doubts), "message": record.message}
