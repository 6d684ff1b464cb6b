"""Localising with any model: what the command line, Python users and Slicer all call."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.anatomy.levels import parse_level
from vertebra_mrf.anatomy.marking import marked
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.images import ImageSource, read_volume
from vertebra_mrf.geometry.frames import flip_ras_lps
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.model import Model, load_model
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.progress import Progress, silent

_CLICK_SLACK_MM = 5.0


def localize(
    image: ImageSource,
    model: Model | PathLike | None = None,
    *,
    near_ras: ArrayLike | None = None,
    near_lps: ArrayLike | None = None,
    level: str | None = None,
    pins_lps: Mapping[str, ArrayLike] | None = None,
    interest_points_lps: ArrayLike | None = None,
    series: str | None = None,
    progress: Progress = silent,
) -> Localization:
    """Find and name the vertebrae in a scan, from head to foot. A scan with no spine gives none.

    Parameters
    ----------
    image
        A file, a DICOM folder, a SimpleITK image or a `Volume`.
    model
        A model or its file; the bundled one if None.
    near_ras
        Give only the vertebra at this point, in millimetres as Slicer shows them.
    level
        The name of the vertebra that `near_ras` or `pins_lps` picks.
    pins_lps
        Points by code that are kept as they are. They pick one vertebra, whose other points are fitted round them.
    interest_points_lps
        (n, 3) candidates for a `gvf` model, in place of its own.
    series
        Which series of a DICOM folder to read.
    """
    loaded = load_model(model)
    if interest_points_lps is not None and not loaded.method.takes_interest_points:
        raise InputError("Only a model of the gvf preset takes interest points; leave them out.")
    if near_ras is not None:
        if near_lps is not None:
            raise InputError("The point to look near is given twice; give near_ras or near_lps.")
        near_lps = flip_ras_lps(_point(near_ras, "The point to look near"))
    request = Request(
        None if near_lps is None else _point(near_lps, "The point to look near"),
        None if level is None else parse_level(level),
        {code: _point(point, f"The pin {code}") for code, point in (pins_lps or {}).items()},
        None if interest_points_lps is None else np.asarray(interest_points_lps, dtype=float),
    )
    if request.level and request.near_lps is None and not request.pins_lps:
        raise InputError("A level names the vertebra at a point; give that point too (--near R A S).")
    volume = read_volume(image, series=series)
    _require_in_scan(request, volume)
    return loaded.localize(volume, request, progress)


def refit(
    image: ImageSource, vertebra: Vertebra, model: Model | PathLike | None = None, *, series: str | None = None
) -> Vertebra:
    """Solve one vertebra again round those of its landmarks that are pinned. Its name stays."""
    loaded, volume = load_model(model), read_volume(image, series=series)
    return marked(Localization((loaded.localizer.refit(volume, vertebra),)), volume).vertebrae[0]


def _point(coordinates: ArrayLike, name: str) -> np.ndarray:
    point = np.asarray(coordinates, dtype=float)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise InputError(f"{name} must be three finite numbers, in millimetres.")
    return point


def _require_in_scan(request: Request, volume: Volume) -> None:
    if request.near_lps is not None and volume.depth_mm(request.near_lps) < -_CLICK_SLACK_MM:
        raise InputError(
            "The point to look near lies outside the scan; give it in RAS millimetres, as Slicer shows them "
            "(landmark files are LPS, so negate their first two numbers)."
        )
    for code, point_lps in request.pins_lps.items():
        if volume.depth_mm(point_lps) < -_CLICK_SLACK_MM:
            raise InputError(f"The pin {code} lies outside the scan; give it in LPS millimetres.")
