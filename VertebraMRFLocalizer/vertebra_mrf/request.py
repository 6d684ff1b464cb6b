"""What the user has told the localiser, beyond the scan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from vertebra_mrf.landmarks import Localization


@dataclass(frozen=True, eq=False)
class Request:
    """With `near_lps` or `pins_lps` (points by code that must be kept), only that one vertebra is wanted.

    `guide` runs the bundled model on the same request, for a preset that cannot search a whole scan by itself.
    """

    near_lps: np.ndarray | None = None
    level: str | None = None
    pins_lps: Mapping[str, np.ndarray] = field(default_factory=dict)
    interest_points_lps: np.ndarray | None = None
    guide: Callable[[], Localization] | None = None
