"""The table of measurements. A new measurement is a row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from vertebra_mrf.anatomy.doubts import _
from vertebra_mrf.measurements.density import density_hu
from vertebra_mrf.measurements.geometry import Body, Segment, Spine

Scope = TypeVar("Scope", Body, Segment, Spine)


@dataclass(frozen=True)
class Quantity(Generic[Scope]):
    """`compute` is called on each instance of `scope` in a scan, and gives NaN where there is no value.

    `heading` stands in the terminal, where a spine's may quote a column, and `title` in Slicer.
    """

    name: str
    unit: str
    scope: type[Scope]
    heading: str
    title: str
    compute: Callable[[Scope], float]

    @property
    def column(self) -> str:
        """The name in a CSV file or a report."""
        return f"{self.name}_{self.unit.lower()}".rstrip("_")

    @property
    def stored_decimals(self) -> int:
        return {"mm": 2, "deg": 1, "HU": 1}.get(self.unit, 3)

    @property
    def shown_decimals(self) -> int:
        return {"mm": 1, "deg": 1, "HU": 0}.get(self.unit, 2)


_QUANTITIES: tuple[Quantity, ...] = (
    Quantity("anterior_height", "mm", Body, "front", _("Anterior height"), lambda body: body.height_mm("AS", "AI")),
    Quantity("posterior_height", "mm", Body, "back", _("Posterior height"), lambda body: body.height_mm("PS", "PI")),
    Quantity("wedge_ratio", "", Body, "wedge", _("Wedge ratio"), Body.wedge_ratio),
    Quantity("body_depth", "mm", Body, "depth", _("Body depth"), Body.depth_mm),
    Quantity("coronal_tilt", "deg", Body, "tilt", _("Coronal tilt"), Body.coronal_tilt_deg),
    Quantity("axial_rotation", "deg", Body, "rotation", _("Axial rotation"), Body.axial_rotation_deg),
    Quantity("density", "HU", Body, "density", _("Density"), density_hu),
    Quantity("anterior_disc_height", "mm", Segment, "disc front", _("Anterior disc height"), Segment.anterior_mm),
    Quantity("posterior_disc_height", "mm", Segment, "disc back", _("Posterior disc height"), Segment.posterior_mm),
    Quantity("slip", "mm", Segment, "slip", _("Slip"), Segment.slip_mm),
    Quantity("disc_angle", "deg", Segment, "disc", _("Disc angle"), Segment.disc_angle_deg),
    Quantity("segment_angle", "deg", Segment, "segment", _("Segment angle"), Segment.angle_deg),
    Quantity("kyphosis_t4_t12", "deg", Spine, "Kyphosis T4-T12", _("Kyphosis, T4 to T12"), Spine.kyphosis_deg),
    Quantity("lordosis_l1_s1", "deg", Spine, "Lordosis L1-S1", _("Lordosis, L1 to S1"), Spine.lordosis_deg),
    Quantity("cobb_angle", "deg", Spine, "Cobb angle {cobb_levels}", _("Cobb angle"), Spine.cobb_angle_deg),
)
MEASUREMENT_TABLE = {quantity.name: quantity for quantity in _QUANTITIES}


def quantities_of(scope: type) -> list[Quantity]:
    return [quantity for quantity in MEASUREMENT_TABLE.values() if quantity.scope is scope]
