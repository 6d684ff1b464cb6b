"""The table of measurements. A new measurement is a row."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar

import numpy as np

from vertebra_mrf.anatomy.doubts import _
from vertebra_mrf.measurements.canal import Canal
from vertebra_mrf.measurements.geometry import Body, Segment, Spine
from vertebra_mrf.measurements.pedicles import SIDES

Scope = TypeVar("Scope", Body, Segment, Spine)

_FRACTURES, _PLANNING = "Fractures", "Pedicles and canal"


@dataclass(frozen=True)
class Quantity(Generic[Scope]):
    """`compute` is called on each instance of `scope` in a scan, and gives NaN where there is no value.

    `heading` stands in the terminal, where a spine's may quote a column, and `title` in Slicer. The terminal has a
    table for each `group`.
    """

    name: str
    unit: str
    scope: type[Scope]
    heading: str
    title: str
    compute: Callable[[Scope], float]
    group: str = ""
    is_count: bool = False

    @property
    def column(self) -> str:
        """The name in a CSV file or a report."""
        return f"{self.name}_{self.unit.lower()}".rstrip("_")

    @property
    def stored_decimals(self) -> int:
        return 0 if self.is_count else {"mm": 2, "mm2": 1, "deg": 1, "HU": 1, "kV": 0}.get(self.unit, 3)

    @property
    def shown_decimals(self) -> int:
        return 0 if self.is_count else {"mm": 1, "mm2": 0, "deg": 1, "HU": 0, "kV": 0}.get(self.unit, 2)


def _pedicle(side: str, size: str, unit: str, title: str) -> Quantity:
    def compute(body: Body) -> float:
        return getattr(body.pedicles.get(side), f"{size}_{unit}", np.nan)

    return Quantity(f"{SIDES[side]}_pedicle_{size}", unit, Body, f"{side} {size}", title, compute, _PLANNING)


def _canal(size: str, unit: str, title: str, measure: Callable[[Canal], float]) -> Quantity:
    def compute(body: Body) -> float:
        return measure(body.canal) if body.canal else np.nan

    return Quantity(f"canal_{size}", unit, Body, f"canal {size}", title, compute, _PLANNING)


def _loss(name: str, heading: str, title: str, field: str) -> Quantity:
    return Quantity(name, "", Body, heading, title, attrgetter(f"loss.{field}"), _FRACTURES, is_count=field == "grade")


_QUANTITIES: tuple[Quantity, ...] = (
    Quantity("anterior_height", "mm", Body, "front", _("Anterior height"), lambda body: body.height_mm("AS", "AI")),
    Quantity("posterior_height", "mm", Body, "back", _("Posterior height"), lambda body: body.height_mm("PS", "PI")),
    Quantity("wedge_ratio", "", Body, "wedge", _("Wedge ratio"), Body.wedge_ratio),
    Quantity("body_depth", "mm", Body, "depth", _("Body depth"), Body.depth_mm),
    Quantity("coronal_tilt", "deg", Body, "tilt", _("Coronal tilt"), Body.coronal_tilt_deg),
    Quantity("axial_rotation", "deg", Body, "rotation", _("Axial rotation"), Body.axial_rotation_deg),
    Quantity("density", "HU", Body, "density", _("Density"), lambda body: body.density.hu),
    Quantity("anterior_disc_height", "mm", Segment, "disc front", _("Anterior disc height"), Segment.anterior_mm),
    Quantity("posterior_disc_height", "mm", Segment, "disc back", _("Posterior disc height"), Segment.posterior_mm),
    Quantity("slip", "mm", Segment, "slip", _("Slip"), Segment.slip_mm),
    Quantity("disc_angle", "deg", Segment, "disc", _("Disc angle"), Segment.disc_angle_deg),
    Quantity("segment_angle", "deg", Segment, "segment", _("Segment angle"), Segment.angle_deg),
    Quantity("kyphosis_t4_t12", "deg", Spine, "Kyphosis T4-T12", _("Kyphosis, T4 to T12"), Spine.kyphosis_deg),
    Quantity("lordosis_l1_s1", "deg", Spine, "Lordosis L1-S1", _("Lordosis, L1 to S1"), Spine.lordosis_deg),
    Quantity("cobb_angle", "deg", Spine, "Cobb angle {cobb_levels}", _("Cobb angle"), Spine.cobb_angle_deg),
    Quantity("middle_height", "mm", Body, "middle", _("Middle height"), lambda b: b.height_mm("MS", "MI"), _FRACTURES),
    _loss("height_loss", "loss", _("Height loss"), "share"),
    _loss("height_loss_error", "error", _("Error of the height loss"), "error"),
    _loss("apparent_height_loss", "apparent", _("Apparent height loss"), "apparent_share"),
    _loss("genant_grade", "grade", _("Genant grade"), "grade"),
    _pedicle("L", "width", "mm", _("Left pedicle's width")),
    _pedicle("R", "width", "mm", _("Right pedicle's width")),
    _pedicle("L", "height", "mm", _("Left pedicle's height")),
    _pedicle("R", "height", "mm", _("Right pedicle's height")),
    _pedicle("L", "angle", "deg", _("Left pedicle's angle")),
    _pedicle("R", "angle", "deg", _("Right pedicle's angle")),
    _pedicle("L", "length", "mm", _("Length along the left pedicle")),
    _pedicle("R", "length", "mm", _("Length along the right pedicle")),
    _canal("depth", "mm", _("Canal depth"), Canal.depth_mm),
    _canal("width", "mm", _("Canal width"), Canal.width_mm),
    _canal("area", "mm2", _("Canal area"), Canal.area_mm2),
    Quantity("sacral_slope", "deg", Spine, "Sacral slope", _("Sacral slope"), Spine.sacral_slope_deg),
    Quantity("pelvic_incidence", "deg", Spine, "Pelvic incidence", _("Pelvic incidence"), Spine.pelvic_incidence_deg),
    Quantity("pelvic_tilt", "deg", Spine, "Pelvic tilt", _("Pelvic tilt"), Spine.pelvic_tilt_deg),
    Quantity("patient_density", "HU", Spine, "Density {density_level}", _("Patient's density"), Spine.density_hu),
    Quantity("tube_voltage", "kV", Spine, "Tube voltage", _("Tube voltage"), attrgetter("tube_voltage_kv")),
)
MEASUREMENT_TABLE = {quantity.name: quantity for quantity in _QUANTITIES}


def quantities_of(scope: type) -> list[Quantity]:
    return [quantity for quantity in MEASUREMENT_TABLE.values() if quantity.scope is scope]
