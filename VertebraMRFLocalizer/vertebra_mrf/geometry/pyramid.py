"""A scan at several resolutions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from vertebra_mrf.geometry.shrinking import CT_RANGE_HU, shrink
from vertebra_mrf.geometry.volume import Volume


@dataclass(frozen=True, eq=False)
class Pyramid:
    """Coarser levels are made from `base` when first asked for, after `tone` has mapped its values."""

    base: Volume
    tone: Callable[[np.ndarray], np.ndarray] = np.asarray
    _levels: dict[float, Volume] = field(default_factory=dict, init=False)

    def at(self, step_mm: float) -> Volume:
        if step_mm not in self._levels:
            self.prepare([step_mm])
        return self._levels[step_mm]

    def prepare(self, steps_mm: Iterable[float]) -> None:
        """Make several levels now, which maps the values once and lets threads share the pyramid."""
        toned = Volume(self.tone(self.base.voxels_kji), self.base.ijk_to_lps)
        self._levels.update({step_mm: shrink(toned, step_mm) for step_mm in steps_mm})


def shrink_ct(volume: Volume, step_mm: float, around_lps: np.ndarray | None = None, margin_mm: float = 0) -> Volume:
    """Average a CT, or its part round (n, 3) points, down to a working resolution and the useful range of values."""
    return shrink(
        volume if around_lps is None else volume.crop(around_lps, margin_mm), step_mm, value_range=CT_RANGE_HU
    )
