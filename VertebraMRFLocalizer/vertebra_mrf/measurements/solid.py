"""A vertebra's fitted surface, as far as measuring needs it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from vertebra_mrf.geometry.mesh import Surface


@dataclass(frozen=True, eq=False)
class Solid:
    """`body` is `surface` without the arch. The columns of `axes` are its own left, back and up.

    The fit is unsure of the endplates by `plate_spread_mm`. The laminae meet `lamina_drop_mm` below the pedicles.
    `corners_lps` are where the surface has the corners, as a second opinion.
    """

    surface: Surface
    body: Surface
    axes: np.ndarray
    plate_spread_mm: float = 0.0
    lamina_drop_mm: float = 0.0
    corners_lps: Mapping[str, np.ndarray] = field(default_factory=dict)
