"""Measurements, and their table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vertebra_mrf.saveable import Saveable

SPINE = "spine"

BODY_UNITS = {
    "anterior_height": "mm",
    "posterior_height": "mm",
    "wedge_ratio": "",
    "body_depth": "mm",
    "coronal_tilt": "deg",
    "axial_rotation": "deg",
    "density": "HU",
}
SEGMENT_UNITS = {
    "anterior_disc_height": "mm",
    "posterior_disc_height": "mm",
    "slip": "mm",
    "disc_angle": "deg",
    "segment_angle": "deg",
}
SPINE_UNITS = {"kyphosis_t4_t12": "deg", "lordosis_l1_s1": "deg", "cobb_angle": "deg"}
UNITS = BODY_UNITS | SEGMENT_UNITS | SPINE_UNITS

_COLUMN_OF = {name: f"{name}_{unit.lower()}".rstrip("_") for name, unit in UNITS.items()}
_DECIMALS = {"mm": 2, "": 3, "deg": 1, "HU": 1}
COLUMNS = ("level", *_COLUMN_OF.values(), "cobb_levels", "needs_review", "review_reasons")


@dataclass(frozen=True)
class Measurement:
    """`where` is a level, a segment such as `"L3-L4"`, or `"spine"`. The value is None if a point is missing."""

    where: str
    name: str
    unit: str
    value: float | None


@dataclass(frozen=True, eq=False)
class DensityRegion:
    """An ellipsoid of trabecular bone, with `radii_mm` along the columns of `axes`: left, back and up."""

    level: str
    centre_lps: np.ndarray
    axes: np.ndarray
    radii_mm: np.ndarray


@dataclass(frozen=True)
class Measurements(Saveable):
    """Everything measured on one scan. `cobb_levels` names the Cobb angle's end vertebrae, such as `"T6-L1"`.

    `review_reasons` has, for each level, why its values may be wrong or were withheld.
    """

    items: tuple[Measurement, ...]
    regions: tuple[DensityRegion, ...] = field(default=(), compare=False, repr=False)
    cobb_levels: str | None = None
    review_reasons: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def value(self, where: str, name: str) -> float | None:
        """Such as `value("L4-L5", "slip")`. None if it could not be measured."""
        if name not in UNITS:
            raise KeyError(f"'{name}' is not one of {', '.join(UNITS)}")
        return next((item.value for item in self.items if (item.where, item.name) == (where, name)), None)

    def rows(self) -> list[dict[str, Any]]:
        """Rounded values under `COLUMNS`: a row per level, which holds the disc below it too, then the spine's row."""
        rows: dict[str, dict[str, Any]] = {}
        for item in self.items:
            level = item.where.partition("-")[0]
            row = rows.setdefault(level, {**dict.fromkeys(COLUMNS), "level": level})
            if item.value is not None:
                row[_COLUMN_OF[item.name]] = round(item.value, _DECIMALS[item.unit]) + 0.0  # never "-0.0"
        for level, row in rows.items():
            reasons = self.review_reasons.get(level, ())
            row |= {"needs_review": bool(reasons), "review_reasons": " ".join(reasons)}
        if SPINE in rows:
            rows[SPINE] |= {"cobb_levels": self.cobb_levels, "needs_review": any(self.review_reasons.values())}
        return list(rows.values())
