"""A scan's result as JSON, for programs."""

import json
from collections.abc import Iterable
from typing import Any, Protocol

from vertebra_mrf.files.atomic import PathLike, write_text
from vertebra_mrf.landmarks import Landmark, Localization, Vertebra


class Table(Protocol):
    """What the report needs of `measurements.results.Measurements`, which depends on this folder."""

    def rows(self) -> list[dict[str, Any]]: ...


def report_of(localization: Localization, measurements: Table | None = None) -> dict[str, Any]:
    """Plain JSON values. Positions are LPS millimetres, and what is missing is null."""
    report = {
        "coordinate_system": "LPS",
        "vertebrae": [_vertebra(vertebra) for vertebra in localization.vertebrae],
        "notes": list(localization.notes),
    }
    return report if measurements is None else {**report, "measurements": measurements.rows()}


def write_report(path: PathLike, localization: Localization, measurements: Table | None = None) -> None:
    """Write `report_of` to a file."""
    write_text(path, json.dumps(report_of(localization, measurements), indent=1) + "\n")


def _vertebra(vertebra: Vertebra) -> dict[str, Any]:
    return {
        "level": vertebra.level,
        "confidence": round(float(vertebra.confidence), 3),
        "level_confidence": round(float(vertebra.level_confidence), 3),
        "runner_up_level": vertebra.runner_up_level,
        "needs_review": vertebra.needs_review,
        "review_reasons": list(vertebra.review_reasons),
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
    }


def _position(point_lps: Iterable[float] | None) -> list[float] | None:
    return None if point_lps is None else [round(float(value), 3) for value in point_lps]
