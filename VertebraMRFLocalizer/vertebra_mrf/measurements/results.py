"""A scan's measurements, as single values and as rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from vertebra_mrf.anatomy.levels import LEVELS, STEP_RATES
from vertebra_mrf.errors import UnknownNameError
from vertebra_mrf.measurements.curves import Curve
from vertebra_mrf.measurements.density import DensityRegion
from vertebra_mrf.measurements.geometry import Body, Segment, Spine
from vertebra_mrf.measurements.pedicles import Pedicle
from vertebra_mrf.measurements.remarks import Remark
from vertebra_mrf.measurements.table import MEASUREMENT_TABLE, quantities_of
from vertebra_mrf.saveable import Saveable

SPINE = "spine"
_VALUE_COLUMNS = [quantity.column for quantity in MEASUREMENT_TABLE.values()]
_TEXT_COLUMNS = ("genant_range", "fracture_shape", "cobb_levels", "curves", "density_level", "contrast")
COLUMNS = ("level", *_VALUE_COLUMNS, *_TEXT_COLUMNS, "findings", "withheld", "needs_review", "review_reasons")
_SPINE_COLUMNS = tuple(quantity.column for quantity in quantities_of(Spine))

# By scope: the places where it is measured, and how to ask for one.
_PLACES = {
    Body: (LEVELS, "a level such as L3"),
    Segment: (tuple(map("-".join, STEP_RATES)), "two neighbouring levels such as L3-L4"),
    Spine: ((SPINE,), f"'{SPINE}'"),
}


@dataclass(frozen=True)
class Measurement:
    """`where` is a level, a segment such as `"L3-L4"`, or `"spine"`. The value is None if it is not given."""

    where: str
    name: str
    unit: str
    value: float | None


@dataclass(frozen=True)
class Measurements(Saveable):
    """Everything measured on one scan, as `measure` returns it.

    Attributes
    ----------
    items : tuple of Measurement
        Each value with its `where`, `name` and `unit`: first the vertebrae, then the discs, then the spine.
    regions : tuple of DensityRegion
        The ellipsoids in which density is averaged.
    cobb_levels : str or None
        The end vertebrae of the largest curve, such as ``"T6-L1"``.
    review_reasons : mapping of str to tuple of str
        For each level, the tool's own doubts: why its values may be wrong.
    findings, withheld : mapping of str to tuple of str
        For each level and for ``"spine"``: what is abnormal there, and why a grade or a density is not given. Each
        sentence has a ``kind``, as a `Doubt` has.
    pedicles : tuple of Pedicle
        Each has its ``level``, its ``side`` and an axis from ``entry_lps`` through ``centre_lps`` to ``end_lps``.
    curves : tuple of Curve
        Each has its end vertebrae ``upper`` and ``lower``, the side that it is ``convex_to`` and its ``angle_deg``.
    words : mapping
        By level, the table's cells that hold words, such as ``"fracture_shape"``.
    notes : tuple of str
        What the user should know about the whole scan.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> measurements = vertebra_mrf.measure(vertebra_mrf.localize(ct), ct)
    >>> 50 < measurements.value("L3", "density") < 250
    True
    >>> [row["level"] for row in measurements.rows()][-3:]
    ['L5', 'S1', 'spine']
    """

    items: tuple[Measurement, ...]
    regions: tuple[DensityRegion, ...] = field(default=(), compare=False, repr=False)
    cobb_levels: str | None = None
    review_reasons: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    findings: Mapping[str, tuple[Remark, ...]] = field(default_factory=dict)
    withheld: Mapping[str, tuple[Remark, ...]] = field(default_factory=dict)
    pedicles: tuple[Pedicle, ...] = field(default=(), compare=False, repr=False)
    curves: tuple[Curve, ...] = ()
    words: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    notes: tuple[str, ...] = field(default=(), compare=False)

    def value(self, where: str, name: str) -> float | None:
        """Look up one measurement.

        Parameters
        ----------
        where : str
            A level such as ``"L3"``, two neighbours such as ``"L4-L5"``, or ``"spine"``. Case and spaces are ignored.
        name : str
            The measurement, such as ``"anterior_height"`` or ``"slip"``: its column's name without the unit.

        Returns
        -------
        float or None
            The unrounded value. None if the scan lacks that level or a point that it needs, or if it is withheld.

        Raises
        ------
        InputError
            If there is no such measurement, or no spine has it at `where`. The error is a `KeyError` too.

        Examples
        --------
        >>> from vertebra_mrf import Landmark, Localization, Vertebra, measure
        >>> wall = (Landmark("AS", (0.0, -15.0, 24.0)), Landmark("AI", (0.0, -15.0, 0.0)))
        >>> measurements = measure(Localization((Vertebra("L3", wall),)))
        >>> measurements.value("L3", "anterior_height")
        24.0
        >>> measurements.value("L4", "anterior_height") is None
        True
        """
        if name not in MEASUREMENT_TABLE:
            raise UnknownNameError(f"There is no measurement '{name}'; choose from {', '.join(MEASUREMENT_TABLE)}.")
        places, example = _PLACES[MEASUREMENT_TABLE[name].scope]
        place = {place.upper(): place for place in places}.get("".join(where.split()).upper())
        if place is None:
            raise UnknownNameError(f"There is no {name} at '{where}'; give {example}.")
        return next((item.value for item in self.items if (item.where, item.name) == (place, name)), None)

    def rows(self) -> list[dict[str, Any]]:
        """Give the CSV table as dictionaries: a row per level, with the disc below it, and then the spine's row."""
        rows: dict[str, dict[str, Any]] = {}
        for item in self.items:
            level = item.where.partition("-")[0]
            row = rows.setdefault(level, {**dict.fromkeys(COLUMNS), "level": level})
            if item.value is not None:
                quantity = MEASUREMENT_TABLE[item.name]
                value = round(item.value, quantity.stored_decimals) + 0.0  # never "-0.0"
                row[quantity.column] = int(value) if quantity.is_count else value
        for level, row in rows.items():
            reasons = self.review_reasons.get(level, ())
            row |= {"needs_review": bool(reasons), "review_reasons": " ".join(reasons), **self.words.get(level, {})}
            row |= {
                "findings": " ".join(self.findings.get(level, ())),
                "withheld": " ".join(self.withheld.get(level, ())),
            }
        if SPINE in rows:
            rows[SPINE] |= {"cobb_levels": self.cobb_levels, "needs_review": any(self.review_reasons.values())}
        return list(rows.values())

    def summary(self) -> dict[str, Any]:
        """Give the whole scan in one row: the worst fracture, the patient's density, the angles and all findings."""
        *levels, spine = self.rows() or [dict.fromkeys(COLUMNS)]
        graded = [row for row in levels if row["genant_grade"] is not None]
        worst = max(graded, key=lambda row: (row["genant_grade"], row["height_loss"]), default={})
        findings = [f"{row['level']}: {row['findings']}" for row in levels if row["findings"]]
        return {
            "graded": len(graded),
            "fractures": sum(row["genant_grade"] > 0 for row in graded) if graded else None,
            "worst_grade": worst.get("genant_grade"),
            "worst_grade_level": worst["level"] if worst.get("genant_grade") else None,
            "density_hu": spine["patient_density_hu"],
            **{column: spine[column] for column in ("density_level", "tube_voltage_kv", "contrast")},
            **{
                column: spine[column]
                for column in (*_SPINE_COLUMNS, "cobb_levels", "curves")
                if "density" not in column
            },
            "findings": " ".join(filter(None, [*findings, spine["findings"]])),
        }
