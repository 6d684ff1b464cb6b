"""What the user has told the localiser, beyond the scan."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Request:
    """With `near_lps` or `pins_lps` (points by code that must be kept), only that one vertebra is wanted."""

    near_lps: np.ndarray | None = None
    level: str | None = None
    pins_lps: Mapping[str, np.ndarray] = field(default_factory=dict)
    interest_points_lps: np.ndarray | None = None
