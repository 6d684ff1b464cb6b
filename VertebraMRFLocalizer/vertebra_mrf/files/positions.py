"""A point's status, frame and coordinates, as both kinds of markups file spell them."""

import math
from collections.abc import Sequence
from typing import Any

from vertebra_mrf.anatomy.landmarks import Point

_STATUSES = ("undefined", "preview", "defined", "missing")  # 0 to 3 in .fcsv
_SIGNS = {"LPS": 1.0, "1": 1.0, "RAS": -1.0, "0": -1.0}


def is_placed(status: str, label: str) -> bool:
    name = status.strip().lower() or "defined"
    if name not in (*_STATUSES, *"0123"):
        raise ValueError(f"the status of '{label}' is '{status}', not one of {', '.join(_STATUSES)}")
    return name in ("defined", "2")


def lps_sign(coordinate_system: object) -> float:
    """What x and y are multiplied by to be in LPS."""
    name = str(coordinate_system).strip().upper()
    if name not in _SIGNS:
        raise ValueError(f"its coordinate system is '{name}', not LPS or RAS")
    return _SIGNS[name]


def parse_position(values: Sequence[Any], sign: float, label: str) -> Point:
    try:
        x, y, z = map(float, values if isinstance(values, list) else ())
    except (TypeError, ValueError, OverflowError):
        x = y = z = math.nan
    if not math.isfinite(x + y + z):
        raise ValueError(f"the position of '{label}' is {values}, not three numbers")
    return sign * x, sign * y, z
