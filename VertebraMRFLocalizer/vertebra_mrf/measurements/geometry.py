"""The shapes that are measured. A missing point is NaN here, so whatever needs it comes out as NaN."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vertebra_mrf.anatomy.codes import TRANSVERSE_TIPS
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.measurements.canal import Canal
from vertebra_mrf.measurements.curves import Curve, curves_of
from vertebra_mrf.measurements.density import Density, patient_level
from vertebra_mrf.measurements.fractures import HeightLoss
from vertebra_mrf.measurements.pedicles import Pedicle

_NOWHERE = np.full(3, np.nan)
_PATIENT_LEFT, _, _HEADWARD = np.eye(3)
_LEVEL_AXES = np.array([_PATIENT_LEFT, -_PATIENT_LEFT, [0, 1, 0], [0, -1, 0]])
_FAVOUR = np.array([1, 1, 0.7, 0.7])  # up to 55 degrees, a turn is scoliosis rather than lying on the side


@dataclass(frozen=True, eq=False)
class Body:
    """One vertebra, whose points are `body["PS"]` and so on, in LPS. It has a pose if it has all four corners.

    `spine_left` is the whole spine's left. `pedicles` is by "L" and "R". It and `canal` need a fitted surface.
    """

    level: str = ""
    points_lps: Mapping[str, np.ndarray] = field(default_factory=dict)
    pose: Pose | None = None
    spine_left: np.ndarray = field(default_factory=_PATIENT_LEFT.copy)
    is_cut_off: bool = False
    loss: HeightLoss = field(default_factory=HeightLoss)
    density: Density = field(default_factory=Density)
    pedicles: Mapping[str, Pedicle] = field(default_factory=dict)
    canal: Canal | None = None

    def __getitem__(self, code: str) -> np.ndarray:
        return self.points_lps.get(code, _NOWHERE)

    @property
    def upper_plate(self) -> np.ndarray:
        """The unit vector along the upper endplate, forwards."""
        return _direction(self["AS"] - self["PS"])

    @property
    def lower_plate(self) -> np.ndarray:
        return _direction(self["AI"] - self["PI"])

    def distance_mm(self, first: str, second: str) -> float:
        return float(np.linalg.norm(self[first] - self[second]))

    def height_mm(self, upper: str, lower: str) -> float:
        """Measure a wall, unless the scan's border cuts off any corner of the body."""
        return np.nan if self.is_cut_off else self.distance_mm(upper, lower)

    def wedge_ratio(self) -> float:
        return self.height_mm("AS", "AI") / (self.height_mm("PS", "PI") or np.nan)

    def depth_mm(self) -> float:
        return (self.distance_mm("AS", "PS") + self.distance_mm("AI", "PI")) / 2

    def coronal_tilt_deg(self) -> float:
        return sum(self.plate_tilts_deg()) / 2

    def plate_tilts_deg(self) -> tuple[float, float]:
        """Of the upper and the lower endplate. Without their edges, the tips' line stands in for both."""
        left, reference = self._own_and_reference_left()
        lefts = [self[f"L{end}"] - self[f"R{end}"] for end in "SI"]
        upper, lower = (
            np.degrees(np.arctan2(own[2], own @ reference))
            for own in (lefts if np.isfinite(lefts).all() else [left] * 2)
        )
        return upper, lower

    def axial_rotation_deg(self) -> float:
        left, reference = self._own_and_reference_left()
        return np.degrees(np.arctan2(np.cross(reference, left)[2], left @ reference))

    def _own_and_reference_left(self) -> tuple[np.ndarray, np.ndarray]:
        """The reference is the scanner's, turned by as many quarters as the spine is, as in a prone patient.

        The corners alone fix the body's own left too loosely, so both tips are needed.
        """
        has_tips = all(code in self.points_lps for code in TRANSVERSE_TIPS)
        left = self.pose.axes[:, 0] if self.pose and has_tips else _NOWHERE
        return left, _LEVEL_AXES[np.argmax(_LEVEL_AXES @ self.spine_left * _FAVOUR)]


@dataclass(frozen=True, eq=False)
class Segment:
    """Two neighbouring vertebrae and the disc between them."""

    upper: Body
    lower: Body

    def anterior_mm(self) -> float:
        return self._disc_height_mm("AI", "AS")

    def posterior_mm(self) -> float:
        return self._disc_height_mm("PI", "PS")

    def slip_mm(self) -> float:
        return (self.upper["PI"] - self.lower["PS"]) @ self.lower.upper_plate

    def disc_angle_deg(self) -> float:
        return _lordosis_deg(self.upper.lower_plate, self.lower.upper_plate, [self.upper, self.lower])

    def angle_deg(self) -> float:
        return _lordosis_deg(self.upper.upper_plate, self.lower.upper_plate, [self.upper, self.lower])

    def _disc_height_mm(self, upper_code: str, lower_code: str) -> float:
        """Across the disc's mid-plane, so that a slip does not add to it."""
        up = np.cross(self.upper.lower_plate + self.lower.upper_plate, left_of([self.upper, self.lower]))
        return (self.upper[upper_code] - self.lower[lower_code]) @ _direction(up)


@dataclass(frozen=True, eq=False)
class Spine:
    """All vertebrae of a scan, by level from head to foot."""

    bodies: Mapping[str, Body]
    tube_voltage_kv: float = np.nan

    def kyphosis_deg(self, first: str = "T4", last: str = "T12") -> float:
        """Measure from the first level's upper endplate to the last one's lower."""
        top, *_, bottom = span = self._span(first, last)
        return -_lordosis_deg(top.upper_plate, bottom.lower_plate, span)

    def lordosis_deg(self, first: str = "L1", last: str = "S1") -> float:
        """Measure between the upper endplates of two levels."""
        top, *_, bottom = span = self._span(first, last)
        return _lordosis_deg(top.upper_plate, bottom.upper_plate, span)

    @cached_property
    def curves(self) -> list[Curve]:
        return curves_of({level: body.plate_tilts_deg() for level, body in self.bodies.items()})

    @property
    def main_curve(self) -> Curve | None:
        return max(self.curves, key=lambda curve: curve.angle_deg, default=None)

    def cobb_angle_deg(self) -> float:
        return self.main_curve.angle_deg if self.main_curve else np.nan

    def sacral_slope_deg(self) -> float:
        """Of the sacrum's endplate against the scanner's axial plane."""
        return _turn_deg(np.cross(self._pelvis_left, _HEADWARD), self._sacrum.upper_plate, self._pelvis_left)

    def pelvic_tilt_deg(self) -> float:
        """Of the line from between the femoral heads to that endplate's middle, against the scanner's long axis."""
        sacrum = self._sacrum
        rise = (sacrum["PS"] + sacrum["AS"] - sacrum["LFH"] - sacrum["RFH"]) / 2
        return _turn_deg(rise, _HEADWARD, self._pelvis_left)

    def pelvic_incidence_deg(self) -> float:
        return self.sacral_slope_deg() + self.pelvic_tilt_deg()

    @property
    def density_level(self) -> str | None:
        return patient_level({level: body.density for level, body in self.bodies.items()})

    def density_hu(self) -> float:
        return self.bodies[self.density_level].density.hu if self.density_level else np.nan

    @property
    def _sacrum(self) -> Body:
        return self.bodies.get("S1", Body())

    @property
    def _pelvis_left(self) -> np.ndarray:
        hips = _direction(self._sacrum["LFH"] - self._sacrum["RFH"])
        return hips if np.isfinite(hips).all() else left_of(self._span("L3", "S1"))

    def _span(self, first: str, last: str) -> list[Body]:
        return [self.bodies.get(level, Body()) for level in LEVELS[LEVELS.index(first) : LEVELS.index(last) + 1]]


def left_of(bodies: Sequence[Body]) -> np.ndarray:
    """The normal of the bodies' own sagittal plane; the scanner's if none of them is whole."""
    lefts = [body.pose.axes[:, 0] for body in bodies if body.pose]
    return _direction(np.sum(lefts, axis=0)) if lefts else _PATIENT_LEFT


def _lordosis_deg(upper_plate: np.ndarray, lower_plate: np.ndarray, bodies: Sequence[Body]) -> float:
    """The angle between two endplates in the bodies' sagittal plane; positive when it opens to the front."""
    return _turn_deg(upper_plate, lower_plate, left_of(bodies))


def _turn_deg(first: np.ndarray, second: np.ndarray, axis: np.ndarray) -> float:
    """The angle from one direction to another, as seen along a unit vector."""
    cosine = first @ second - (first @ axis) * (second @ axis)
    return float(np.degrees(np.arctan2(np.cross(first, second) @ axis, cosine)))


def _direction(vector: np.ndarray) -> np.ndarray:
    """NaN for two points in one place, which define no direction."""
    return vector / (np.linalg.norm(vector) or np.nan)
