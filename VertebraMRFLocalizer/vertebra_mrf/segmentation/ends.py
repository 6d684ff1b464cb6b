"""C1 and the sacrum. They have too few landmarks of their own for a frame, and borrow from their neighbours."""

from collections.abc import Mapping

import numpy as np

from vertebra_mrf.anatomy.levels import region_of
from vertebra_mrf.anatomy.parts import SACRUM_LEVEL
from vertebra_mrf.geometry.frames import unit

ATLAS, AXIS, SACRUM = "C1", "C2", SACRUM_LEVEL
DENS_CODES = ("PS",)
"""On the mesh of C2 this lies on the dens, round which C1 turns and nods."""

_SACRAL_BODY_SHARE = 0.85  # its height over its depth


def template_name(level: str) -> str:
    """The key of a level's mesh among a model's regions. C1 is a ring, and unlike the rest of the neck."""
    return "atlas" if level == ATLAS else region_of(level)


def sacral_corners(ps_lps: np.ndarray, as_lps: np.ndarray, left: np.ndarray) -> dict[str, np.ndarray]:
    """The upper corners of S1, and lower ones at right angles to its endplate, which give it a frame."""
    down = _SACRAL_BODY_SHARE * np.cross(ps_lps - as_lps, unit(left))
    return {"PS": ps_lps, "AS": as_lps, "PI": ps_lps + down, "AI": as_lps + down}


def facing_corners(sacrum_lps: np.ndarray, above_lps: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """PS and AS of a sacrum that has no landmarks: its (n, 3) points nearest to the lower corners above it."""
    ps, as_ = (sacrum_lps[np.linalg.norm(sacrum_lps - above_lps[code], axis=1).argmin()] for code in ("PI", "AI"))
    return ps, as_
