"""A scan's result as JSON, for programs."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Protocol

from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, encode_text
from vertebra_mrf.files.ownership import Output


class Table(Protocol):
    """What the report needs of `measurements.results.Measurements`, which depends on this folder."""

    def rows(self) -> list[dict[str, Any]]: ...


def report_of(localization: Localization, measurements: Table | None = None) -> dict[str, Any]:
    """Plain JSON values. Positions are LPS millimetres, and what is missing is null."""
    report = {
        "coordinate_system": "LPS",
        "vertebrae": [_vertebra(vertebra) for vertebra in localization.vertebrae],
        "notes": list(localization.notes),
        "count": localization.count and asdict(localization.count),
    }
    return report if measurements is None else {**report, "measurements": measurements.rows()}


def encode_report(localization: Localization, measurements: Table | None = None, scan: str | None = None) -> Output:
    report = ({"scan": scan} if scan else {}) | report_of(localization, measurements)
    return Output(encode_text(json.dumps(report, indent=1) + "\n"))


def check_report_name(path: PathLike) -> None:
    if not str(path).lower().endswith(".json") or str(path).lower().endswith(".mrk.json"):
        raise InputError(f"A report is JSON but no landmark file, so '{path}' must end in a plain .json.")


def _vertebra(vertebra: Vertebra) -> dict[str, Any]:
    return {
        "level": vertebra.level,
        "confidence": round(float(vertebra.confidence), 3),
        "level_confidence": round(float(vertebra.level_confidence), 3),
        "runner_up_level": vertebra.runner_up_level,
        "needs_review": vertebra.needs_review,
        "review_reasons": list(vertebra.review_reasons),
        "doubts": [{"kind": doubt.kind, **doubt.parameters} for doubt in vertebra.review_reasons],
        "centre_lps": _position(vertebra.centre_lps),
        "landmarks": [_landmark(vertebra, landmark) for landmark in vertebra.landmarks],
    }


def _landmark(vertebra: Vertebra, landmark: Landmark) -> dict[str, Any]:
    return {
        "label": vertebra.label(landmark.code),
        "code": landmark.code,
        "position_lps": _position(landmark.position_lps),
        "confidence": None if landmark.confidence is None else round(float(landmark.confidence), 3),
        "origin": landmark.origin,
        "pinned": landmark.pinned,
        "at_border": landmark.at_border,
    }


def _position(point_lps: Iterable[float] | None) -> list[float] | None:
    return None if point_lps is None else [round(float(value), 3) for value in point_lps]
