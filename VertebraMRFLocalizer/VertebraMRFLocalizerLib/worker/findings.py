"""Measurements as plain values, which the panel shows and a scene keeps without loading the engine."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from vertebra_mrf.anatomy.codes import DERIVED_CODES
from vertebra_mrf.anatomy.doubts import Doubt, as_doubts, doubts_about_values
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.geometry.volume import from_matvec

if TYPE_CHECKING:
    from vertebra_mrf.measurements.results import Measurements

SPINE = "spine"

Sentence = tuple[str, dict[str, str]]
"""An English template, to be translated, and what it is filled in with."""


@dataclass(frozen=True)
class LevelFindings:
    """Those of one level, or of the whole spine. `values` has each measurement's title, number and unit."""

    row: dict[str, Any] = field(default_factory=dict)
    values: list[tuple[str, str, str]] = field(default_factory=list)
    findings: list[Sentence] = field(default_factory=list)
    withheld: list[Sentence] = field(default_factory=list)
    storedDoubts: list[str] = field(default_factory=list)
    derived_lps: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    regions: list[list[list[float]]] = field(default_factory=list)
    pedicleAxes_lps: list[list[list[float]]] = field(default_factory=list)

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return as_doubts(self.storedDoubts)


@dataclass(frozen=True)
class Findings:
    levels: dict[str, LevelFindings]

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [level.row for level in self.levels.values()]

    def stored(self) -> str:
        return json.dumps({name: asdict(level) for name, level in self.levels.items()}, separators=(",", ":"))

    @classmethod
    def parse(cls, text: str) -> "Findings":
        return cls({name: LevelFindings(**fields) for name, fields in json.loads(text).items()})


def findingsOf(measured: "Measurements", points: Localization) -> Findings:
    """`points` include the derived ones."""
    derived = {
        vertebra.level: {
            m.code: m.position_lps for m in vertebra.landmarks if m.code in DERIVED_CODES and m.position_lps
        }
        for vertebra in points.vertebrae
    }
    levels = {}
    for row in measured.rows():
        level = row["level"]
        regions = (from_matvec(r.axes * r.radii_mm, r.centre_lps) for r in measured.regions if r.level == level)
        axes = (np.array([p.entry_lps, p.end_lps]) for p in measured.pedicles if p.level == level)
        levels[level] = LevelFindings(
            row,
            _valuesAt(level, measured),
            _sentences(measured.findings.get(level, ())),
            _sentences(measured.withheld.get(level, ())),
            [doubt.stored() for doubt in doubts_about_values(measured.review_reasons.get(level, ()))],
            derived.get(level, {}),
            [region.round(3).tolist() for region in regions],
            [ends.round(2).tolist() for ends in axes if np.isfinite(ends).all()],
        )
    return Findings(levels)


def _valuesAt(level: str, measured: "Measurements") -> list[tuple[str, str, str]]:
    from vertebra_mrf.measurements.table import MEASUREMENT_TABLE

    items = [(MEASUREMENT_TABLE[i.name], i.value) for i in measured.items if i.where.partition("-")[0] == level]
    return [(kind.title, f"{value:.{kind.shown_decimals}f}", kind.unit) for kind, value in items if value is not None]


def _sentences(remarks: Iterable[Doubt]) -> list[Sentence]:
    from vertebra_mrf.measurements.remarks import WORDING

    return [(WORDING[remark.kind], dict(remark.parameters)) for remark in remarks]
