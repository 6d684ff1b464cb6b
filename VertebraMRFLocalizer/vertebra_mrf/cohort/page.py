"""The page for reviewing a cohort: one static file, which links only to the files beside it."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

from vertebra_mrf.cohort.records import LANDMARKS, REPORT, SEGMENTATION, THUMBNAIL, Record, load_details
from vertebra_mrf.files.ownership import Output

_WEB = Path(__file__).with_name("web")
_SCRIPTS = ("numbering.js", "decisions.js", "plot.js", "page.js")
_LINKS = {THUMBNAIL: "picture", LANDMARKS: "landmarks", SEGMENTATION: "masks", REPORT: "report"}
_FROM_SUMMARY = {
    "grade": "worst_grade",
    "grade_level": "worst_grade_level",
    "fractures": "fractures",
    "density": "density_hu",
    "contrast": "contrast",
    "cobb": "cobb_angle_deg",
    "slice": "slice_thickness_mm",
}
_FACTS = {
    "series": "series {}",
    "slice_thickness_mm": "{:g} mm slices",
    "tube_voltage_kv": "{:g} kV",
    "contrast": "contrast: {}",
    "density_level": "density from {}",
}


def encode_page(output: Path, records: Sequence[Record]) -> Output:
    """The scans are in it as JSON, which cannot close its element, and which the script shows only as text."""
    scans = ",\n".join(json.dumps(_scan(output, record), separators=(",", ":")) for record in records)
    page = Template((_WEB / "page.html").read_text("utf-8")).substitute(
        style=(_WEB / "page.css").read_text("utf-8"),
        script="\n".join((_WEB / name).read_text("utf-8") for name in _SCRIPTS),
        data=f"[{scans}]".replace("<", "\\u003c"),
    )
    return Output(page.encode())


def _scan(output: Path, record: Record) -> dict[str, Any]:
    details = load_details(output, record)
    summary = details.summary
    facts = [words.format(summary[key]) for key, words in _FACTS.items() if summary.get(key) is not None]
    if record.levels:
        facts.append("corrected by hand" if record.edited else f"lowest confidence {record.confidence:.2f}")
    return {
        **{name: getattr(record, name) for name in ("name", "status", "message", "levels", "confidence", "decision")},
        **{name: summary[column] for name, column in _FROM_SUMMARY.items() if summary.get(column) is not None},
        **{"kinds": [], "withheld": [], "rows": [], **details.page},
        "doubts": record.doubts,
        "findings": record.findings,
        "facts": " · ".join(facts),
        "landmarks": record.digests.get(LANDMARKS, ""),
        "url": quote(os.fsencode(record.stem)),
        "files": {text: suffix for suffix, text in _LINKS.items() if suffix in record.digests},
    }
