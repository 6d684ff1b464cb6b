"""The collapse of one vertebral body. Its discs fill the space, and nothing else moves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vertebra_mrf.geometry.volume import box_corners
from vertebra_mrf.learning.simulation.painting import fading
from vertebra_mrf.learning.simulation.shapes import Shape, outline_radius

_DEEPEST_LOSS = 0.82
_ENDPLATE_SHARE = 0.06  # of the body's height to each side of an endplate, which moves without being squeezed
_SOFT_REACH_MM = 11.0  # how far the tissue in front and beside is dragged along
_ARCH_REACH_MM = 4.0  # and behind, where pedicles and ribs must stay
_DISC_HU = 65.0
_DISC_NOISE_HU = 14.0
_BAND_HALF_WIDTH_MM = 2.2

Column = np.ndarray | float


@dataclass(frozen=True, eq=False)
class Collapse:
    """Losses are shares of the height: at the walls, more in a hollow round `hollow_y`, and more to the left.

    `upper_share` of the loss is at the upper endplate. `ripples` are (n, 3) wave numbers in x and y and phases that
    make the break uneven. `band_hu` is the density of impacted bone under the broken endplates.
    """

    shape: Shape
    discs_mm: tuple[float, float]
    front_loss: float
    back_loss: float
    hollow_loss: float
    hollow_y: float
    left_loss: float
    upper_share: float
    retropulsion_mm: float
    spread_mm: float
    band_hu: float
    sclerosis_hu: float
    ripples: np.ndarray
    noise_seed: int

    @property
    def corners_lps(self) -> np.ndarray:
        shape = self.shape
        reach_mm = _SOFT_REACH_MM * shape.scale + self.spread_mm + self.retropulsion_mm
        tallest_mm = max(abs(shape.points_mm[code][2]) for code in ("PS", "AS", "PI", "AI"))
        half_mm = np.array([shape.half_width_mm + reach_mm, shape.half_depth_mm + reach_mm, tallest_mm])
        half_mm[2] += max(self.discs_mm) / 2
        return shape.to_lps(box_corners(-half_mm, half_mm))

    def forward(self, points_lps: np.ndarray) -> np.ndarray:
        x, y, z = self.shape.to_local(points_lps).T
        z = _shifted(z, *self._sinking(x, y))
        return self.shape.to_lps(np.column_stack([x, _shifted(y, *self._bulging(x, z)), z]))

    def backward(self, rows_lps: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        x, y, z = self.shape.rows_to_local(rows_lps)
        y = _unshifted(y, *self._bulging(x, z))
        knots, shifts = self._sinking(x, y)
        sources = self.shape.to_lps(np.column_stack([x, y, _unshifted(z, knots, shifts)])).T
        return sources, lambda values: self._shaded(values, x, y, z, knots, shifts)

    def _endplates_mm(self, y: Column) -> tuple[np.ndarray, np.ndarray]:
        ps, as_, pi, ai = (self.shape.points_mm[code].tolist() for code in ("PS", "AS", "PI", "AI"))
        backness = np.clip(y / (2 * self.shape.half_depth_mm) + 0.5, 0, 1)
        return ai[2] + (pi[2] - ai[2]) * backness, as_[2] + (ps[2] - as_[2]) * backness

    def _sinking(self, x: np.ndarray, y: np.ndarray) -> tuple[list[Column], list[Column]]:
        """Heights in each column, from the middle of one disc to that of the other, and how far they rise."""
        shape = self.shape
        low, high = self._endplates_mm(y)
        across, along = x / shape.half_width_mm, y / shape.half_depth_mm
        hollow = np.maximum(0, 1 - (across / 0.95) ** 2 - ((along - self.hollow_y) / (1 - abs(self.hollow_y))) ** 2)
        uneven = sum(np.sin(a * across + b * along + phase) for a, b, phase in self.ripples.tolist())
        loss = self.front_loss + (self.back_loss - self.front_loss) * np.clip(along / 2 + 0.5, 0, 1)
        loss = (loss + self.hollow_loss * hollow**0.8) * (1 + self.left_loss * across + 0.06 * uneven * hollow)

        beyond_mm = (outline_radius(shape, x, y) - 1) * shape.half_depth_mm / shape.scale
        reach_mm = _ARCH_REACH_MM + (_SOFT_REACH_MM * 0.7 - _ARCH_REACH_MM) * fading(along, 0.0, 0.7)
        lost_mm = np.clip(loss, 0, _DEEPEST_LOSS) * (high - low) * fading(beyond_mm / reach_mm, 0.4, 1.0)
        plate_mm = min(_ENDPLATE_SHARE * shape.height_mm, min(self.discs_mm) / 4)
        above_mm, below_mm = self.discs_mm
        knots = [low - below_mm / 2, low - plate_mm, low + plate_mm, high - plate_mm, high + plate_mm]
        rise, fall = lost_mm * (1 - self.upper_share), lost_mm * self.upper_share
        return [*knots, high + above_mm / 2], [0.0, rise, rise, -fall, -fall, 0.0]

    def _bulging(self, x: np.ndarray, z: np.ndarray) -> tuple[list[Column], list[Column]]:
        """Depths in each row, and how far they move back: the front wall spreads and the back one enters the canal."""
        shape, half_mm = self.shape, self.shape.half_depth_mm

        def along_wall(y_mm: float, loss: float, at_foot: float) -> np.ndarray:
            low, high = map(float, self._endplates_mm(y_mm))
            foot, top = (
                low + loss * (high - low) * (1 - self.upper_share),
                high - loss * (high - low) * self.upper_share,
            )
            heights = (low - self.discs_mm[1] / 2, foot, top - (top - foot) / 4, top, high + self.discs_mm[0] / 2)
            return np.interp(z, heights, (0, at_foot, 1, 0.8, 0)).astype(z.dtype)

        across = np.abs(x) / shape.half_width_mm
        front = self.spread_mm * along_wall(-half_mm, self.front_loss, 0.7) * fading(across, 0.5, 1.3)
        back = self.retropulsion_mm * along_wall(half_mm, self.back_loss, 0.15) * fading(across, 0.15, 0.7)
        soft_mm = _ARCH_REACH_MM * shape.scale
        knots: list[Column] = [-half_mm - self.spread_mm - soft_mm, -half_mm, half_mm + 1]
        return [*knots, half_mm + 1 + self.retropulsion_mm + soft_mm], [0.0, -front, back, 0.0]

    def _shaded(
        self, values: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray, knots: list[Column], shifts: list[Column]
    ) -> np.ndarray:
        within = fading(outline_radius(self.shape, x, y), 0.85, 1.05)
        under, foot, floor, ceiling, top, over = (knot + shift for knot, shift in zip(knots, shifts, strict=True))
        rise, fall = shifts[1], -shifts[4]
        noise = np.random.default_rng([self.noise_seed, len(values)]).standard_normal(len(values), np.float32)

        # Stretching would smear the blur of the endplates over the widened discs.
        widened = np.maximum(np.minimum(z - top, over - z + 1), np.minimum(foot - z, z - under + 1))
        disc = fading(widened, 2.0, 0.0) * fading(np.where(z > 0, fall, rise), 3.0, 0.5)
        disc *= fading(outline_radius(self.shape, x, y), 1.1, 1.3) * (values > _DISC_HU / 2)
        values = values + disc * (_DISC_HU + _DISC_NOISE_HU * noise - values)

        body = within * fading(np.minimum(z - floor, ceiling - z), 1.0, -1.0)
        half_mm = _BAND_HALF_WIDTH_MM * self.shape.scale
        wave = sum(np.sin(b * x / 9 + a * y / 9 + phase) for a, b, phase in self.ripples.tolist())
        upper = np.exp(-(((ceiling - z - half_mm - 0.5 * wave) / half_mm) ** 2)) * fading(np.asarray(fall), 3.0, 0.5)
        lower = np.exp(-(((z - floor - half_mm - 0.5 * wave) / half_mm) ** 2)) * fading(np.asarray(rise), 3.0, 0.5)
        density = self.band_hu * np.maximum(upper, lower) + self.sclerosis_hu * (rise + fall) / self.shape.height_mm
        return values + body * density * (1 + 0.12 * wave + 0.1 * noise)


def _shifted(values: np.ndarray, knots: Sequence[Column], shifts: Sequence[Column]) -> np.ndarray:
    """`values` plus the shift that is linear between knots, and none beyond them. Each value has its own knots."""
    result = values.copy()
    for (start, first), (end, last) in pairwise(zip(knots, shifts, strict=True)):
        result += (last - first) * np.clip((values - start) / np.maximum(end - start, 1e-3), 0, 1)
    return result


def _unshifted(values: np.ndarray, knots: Sequence[Column], shifts: Sequence[Column]) -> np.ndarray:
    return _shifted(values, [k + s for k, s in zip(knots, shifts, strict=True)], [-shift for shift in shifts])
