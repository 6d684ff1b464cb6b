"""Moving all that lies above a cut through the trunk rigidly against all below it."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from vertebra_mrf.learning.simulation.shapes import Disc, Frame, Shape

_WIDENING = 0.22  # mm that the yielding layer gains to each side for each mm from the body
_SPINOUS_HALF_WIDTH_MM = 16.0
_CANAL_MM = 10.0
_DISC_YIELDING_SHARE = 0.35  # of the disc's height, to each side; the rest keeps the endplates whole
_TRIED_SHARES = np.linspace(0, 1, 25)


@dataclass(frozen=True, eq=False)
class Cut:
    """The plane z = 0 of a frame, which behind the canal dips to `dip_yz_mm` so as to pass between spinous processes.

    Tissue yields within `half_thickness_mm` of it inside `radius_mm`, and ever more widely outside.
    `place` counts from head to foot.
    """

    frame: Frame
    place: float
    radius_mm: float
    half_thickness_mm: float
    dip_yz_mm: tuple[float, float]
    scale: float

    def height_mm(self, local_mm: np.ndarray) -> np.ndarray:
        """Of (3, n) points above the cut."""
        x, y, z = local_mm
        start_mm = self.radius_mm + _CANAL_MM * self.scale
        behind = np.clip((y - start_mm) / max(self.dip_yz_mm[0] - start_mm, _CANAL_MM * self.scale), 0, 1.2)
        midline = np.maximum(0, 1 - np.square(x / (1.6 * _SPINOUS_HALF_WIDTH_MM * self.scale)))
        return z - self.dip_yz_mm[1] * behind * midline * midline

    def yielding_mm(self, local_mm: np.ndarray) -> np.ndarray:
        x, y, _ = local_mm
        return self.half_thickness_mm + _WIDENING * np.maximum(np.sqrt(x * x + y * y) - 1.3 * self.radius_mm, 0)


def cut_through_disc(disc: Disc, place: float) -> Cut:
    _, y, z = disc.to_local((disc.upper.point_lps("SP") + disc.lower.point_lps("SP")) / 2)
    half_mm = _DISC_YIELDING_SHARE * min(disc.front_mm, disc.back_mm)
    return Cut(disc, place, disc.half_depth_mm, half_mm, (float(y), float(z)), disc.upper.scale)


def cut_through_body(shape: Shape, place: float) -> Cut:
    return Cut(shape, place, shape.half_depth_mm, shape.height_mm / 2, (0.0, 0.0), shape.scale)


@dataclass(frozen=True, eq=False)
class Joint:
    """What is above `cut` turns about `pivot_mm` and then shifts, all in the cut's frame.

    Where the two sides close, `share_below` of the lost height is taken from under the cut.
    """

    cut: Cut
    turn: np.ndarray = field(default_factory=lambda: np.eye(3))
    pivot_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)
    shift_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)
    share_below: float = 0.5

    @property
    def turn_lps(self) -> np.ndarray:
        return self.cut.frame.axes @ self.turn @ self.cut.frame.axes.T

    def turned_lps(self, turn_lps: np.ndarray) -> "Joint":
        return replace(self, turn=self.cut.frame.axes.T @ turn_lps @ self.cut.frame.axes)

    def backward(self, rows_lps: np.ndarray) -> np.ndarray:
        """Where (3, n) float32 points came from."""
        local = self.cut.frame.rows_to_local(rows_lps)
        linear, offset = (part.astype(np.float32) for part in self._way_back())
        way = linear @ local + offset[:, None]
        way *= self._moved_share(local, way)
        return rows_lps + self.cut.frame.axes.astype(np.float32) @ way

    def forward(self, points_lps: np.ndarray) -> np.ndarray:
        """Nearly where (n, 3) points go: of the shares of the movement, each takes the one that `backward` undoes."""
        linear, offset = self._way_back()
        shares = _TRIED_SHARES[:, None, None]
        local = self.cut.frame.to_local(points_lps).T
        tried = np.linalg.solve(np.eye(3) + shares * linear, local - shares * offset[:, None])
        way = linear @ tried + offset[:, None]
        excess = shares[:, 0] - self._moved_share(tried.swapaxes(0, 1), way.swapaxes(0, 1))
        after, each = np.maximum(np.argmax(excess >= 0, axis=0), 1), np.arange(len(points_lps))
        low, high = excess[after - 1, each], excess[after, each]
        between = (-low / np.maximum(high - low, 1e-9))[:, None]
        return self.cut.frame.to_lps(tried[after - 1, :, each] * (1 - between) + tried[after, :, each] * between)

    def _way_back(self) -> tuple[np.ndarray, np.ndarray]:
        pivot = np.array(self.pivot_mm)
        return self.turn.T - np.eye(3), pivot - self.turn.T @ (pivot + self.shift_mm)

    def _moved_share(self, local: np.ndarray, way: np.ndarray) -> np.ndarray:
        # The layer grows by as much as the sides part, so the map never folds.
        closing, parting = np.maximum(way[2], 0), np.maximum(-way[2], 0)
        halfway = local + way / 2
        height = self.cut.height_mm(halfway) + (self.share_below - 0.5) * closing
        return np.clip(0.5 + height / (2 * self.cut.yielding_mm(halfway) + parting), 0, 1)


def turn_about(axis: np.ndarray | tuple[float, float, float], angle_deg: float) -> np.ndarray:
    return Rotation.from_rotvec(np.asarray(axis) * angle_deg, degrees=True).as_matrix()


def closing_joint(cut: Cut, front_mm: float, back_mm: float, share_below: float = 0.5) -> Joint:
    """The joint that closes by so much at the front and back walls."""
    angle_deg = np.degrees(np.arctan2(front_mm - back_mm, 2 * cut.radius_mm))
    return Joint(cut, turn_about((1, 0, 0), angle_deg), (0, cut.radius_mm, 0), (0, 0, -back_mm), share_below)
