"""Lengths and angles from landmarks. A missing point is NaN here, so whatever needs it comes out as NaN."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.anatomy.codes import CORNERS, TRANSVERSE_TIPS
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.pose import Pose

_NOWHERE = np.full(3, np.nan)
_PATIENT_LEFT = np.array([1.0, 0.0, 0.0])
_LEVEL_AXES = np.array([_PATIENT_LEFT, -_PATIENT_LEFT, [0, 1, 0], [0, -1, 0]])
_FAVOUR = np.array([1, 1, 0.7, 0.7])  # up to 55 degrees, a turn is scoliosis rather than lying on the side


@dataclass(frozen=True, eq=False)
class Body:
    """A vertebra's corners in LPS, and its pose if it has all four."""

    ps: np.ndarray
    as_: np.ndarray
    pi: np.ndarray
    ai: np.ndarray
    pose: Pose | None
    has_tips: bool

    @classmethod
    def of(cls, points_lps: Mapping[str, np.ndarray]) -> "Body":
        ps, as_, pi, ai = (points_lps.get(code, _NOWHERE) for code in CORNERS)
        pose = pose_of(points_lps)
        return cls(ps, as_, pi, ai, pose, all(code in points_lps for code in TRANSVERSE_TIPS))

    @property
    def upper_plate(self) -> np.ndarray:
        """The unit vector along the upper endplate, forwards."""
        return _direction(self.as_ - self.ps)

    @property
    def lower_plate(self) -> np.ndarray:
        return _direction(self.ai - self.pi)


def body_values(body: Body) -> dict[str, float]:
    """Heights, depth and their ratio."""
    front_mm, back_mm = _length(body.as_ - body.ai), _length(body.ps - body.pi)
    return {
        "anterior_height": front_mm,
        "posterior_height": back_mm,
        "wedge_ratio": front_mm / (back_mm or np.nan),
        "body_depth": (_length(body.as_ - body.ps) + _length(body.ai - body.pi)) / 2,
    }


def pose_values(body: Body, spine_left: np.ndarray) -> dict[str, float]:
    """Angles to the scanner's left, turned by as many quarters as the spine is, as when prone was entered as supine.

    The corners alone fix left too loosely, so both tips are needed.
    """
    side = _LEVEL_AXES[np.argmax(_LEVEL_AXES @ spine_left * _FAVOUR)]
    left = body.pose.axes[:, 0] if body.pose and body.has_tips else _NOWHERE
    return {
        "coronal_tilt": np.degrees(np.arctan2(left[2], left @ side)),
        "axial_rotation": np.degrees(np.arctan2(np.cross(side, left)[2], left @ side)),
    }


def segment_values(upper: Body, lower: Body) -> dict[str, float]:
    """The disc between two bodies. Its heights are taken across its mid-plane, so that a slip does not add to them."""
    left = left_of([upper, lower])
    up = _direction(np.cross(upper.lower_plate + lower.upper_plate, left))
    return {
        "anterior_disc_height": (upper.ai - lower.as_) @ up,
        "posterior_disc_height": (upper.pi - lower.ps) @ up,
        "slip": (upper.pi - lower.ps) @ lower.upper_plate,
        "disc_angle": lordosis_deg(upper.lower_plate, lower.upper_plate, left),
        "segment_angle": lordosis_deg(upper.upper_plate, lower.upper_plate, left),
    }


def left_of(bodies: Sequence[Body]) -> np.ndarray:
    """The normal of the bodies' own sagittal plane; the scanner's if none of them is whole."""
    lefts = [body.pose.axes[:, 0] for body in bodies if body.pose]
    return _direction(np.sum(lefts, axis=0)) if lefts else _PATIENT_LEFT


def lordosis_deg(upper_plate: np.ndarray, lower_plate: np.ndarray, left: np.ndarray) -> float:
    """The angle between two endplates seen from the side; positive when it opens to the front."""
    cosine = upper_plate @ lower_plate - (upper_plate @ left) * (lower_plate @ left)
    return float(np.degrees(np.arctan2(np.cross(upper_plate, lower_plate) @ left, cosine)))


def _length(vector: np.ndarray) -> float:
    return float(np.linalg.norm(vector))


def _direction(vector: np.ndarray) -> np.ndarray:
    """NaN for two points in one place, which define no direction."""
    return vector / (_length(vector) or np.nan)
