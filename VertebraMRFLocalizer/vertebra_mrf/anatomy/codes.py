"""The table of landmarks. A new point is a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from vertebra_mrf.anatomy.doubts import _


@dataclass(frozen=True)
class LandmarkKind:
    """`mirror` is the code that it becomes when left and right are exchanged; a point on the midline has none.

    A `learned` point is found in the image, and any other is derived from a fitted surface.
    """

    code: str
    full_name: str
    part: Literal["corner", "tip", "other"]
    mirror: str | None = None
    learned: bool = True
    in_thesis: bool = False


def _derived(code: str, full_name: str, mirror: str | None = None) -> LandmarkKind:
    return LandmarkKind(code, full_name, "other", mirror, learned=False)


def _pair(stem: str, name: str) -> tuple[LandmarkKind, LandmarkKind]:
    return _derived(f"L{stem}", name.format("left"), f"R{stem}"), _derived(f"R{stem}", name.format("right"), f"L{stem}")


_KINDS = (
    LandmarkKind("PS", _("Posterior-superior corner"), "corner", in_thesis=True),
    LandmarkKind("AS", _("Anterior-superior corner"), "corner", in_thesis=True),
    LandmarkKind("PI", _("Posterior-inferior corner"), "corner", in_thesis=True),
    LandmarkKind("AI", _("Anterior-inferior corner"), "corner", in_thesis=True),
    LandmarkKind("LT", _("Left transverse process tip"), "tip", mirror="RT", in_thesis=True),
    LandmarkKind("RT", _("Right transverse process tip"), "tip", mirror="LT", in_thesis=True),
    LandmarkKind("SP", _("Spinous process tip"), "tip"),
    _derived("MS", "Middle of the upper endplate"),
    _derived("MI", "Middle of the lower endplate"),
    *_pair("S", "Upper endplate's {} edge"),
    *_pair("I", "Lower endplate's {} edge"),
    *_pair("PED", "Centre of the {} pedicle"),
    *_pair("ENT", "Entry of the {} pedicle's axis"),
    *_pair("FAC", "Centre of the {} facet joint below"),
    _derived("CAN", "Centre of the canal"),
    *_pair("FH", "Centre of the {} femoral head"),
)
LANDMARK_TABLE = {kind.code: kind for kind in _KINDS}

STANDARD_CODES = tuple(kind.code for kind in _KINDS if kind.learned)
DERIVED_CODES = tuple(kind.code for kind in _KINDS if not kind.learned)
THESIS_CODES = tuple(kind.code for kind in _KINDS if kind.in_thesis)
CORNERS = tuple(kind.code for kind in _KINDS if kind.part == "corner")
WALLS = (("PS", "PI"), ("AS", "AI"))
TRANSVERSE_TIPS = tuple(kind.code for kind in _KINDS if kind.part == "tip" and kind.mirror)


def rows_of(*codes: str) -> list[int]:
    """Places in an array of a vertebra's points, which always begins with `THESIS_CODES`."""
    return [THESIS_CODES.index(code) for code in codes]


CORNER_ROWS, THESIS_ROWS = rows_of(*CORNERS), rows_of(*THESIS_CODES)


def are_corners(codes: Sequence[str]) -> np.ndarray:
    return np.isin(codes, CORNERS)


def full_name(code: str) -> str:
    return LANDMARK_TABLE[code].full_name if code in LANDMARK_TABLE else "Landmark"


def mirrored_code(code: str) -> str:
    """What a landmark becomes when left and right are exchanged. A user's own stays as it is."""
    return (LANDMARK_TABLE[code].mirror if code in LANDMARK_TABLE else None) or code
