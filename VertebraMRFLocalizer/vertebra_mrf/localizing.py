"""Localising with any model: what the command line, Python users and Slicer all call."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from vertebra_mrf.anatomy.frames import flip_ras_lps
from vertebra_mrf.anatomy.levels import parse_level
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.images import ImageSource, read_volume
from vertebra_mrf.landmarks import Localization, Vertebra
from vertebra_mrf.marking import marked
from vertebra_mrf.model import Localizer, Model, load_model
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.request import Request
from vertebra_mrf.spine.localizer import SpineLocalizer
from vertebra_mrf.volume.grid import Volume

_CLICK_SLACK_MM = 5.0


def localize(
    image: ImageSource,
    model: Model | PathLike | None = None,
    *,
    near_ras: ArrayLike | None = None,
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
    if interest_points_lps is not None and loaded.preset != "gvf":
        raise InputError("Only a model of the gvf preset takes interest points; leave them out.")
    request = Request(
        None if near_ras is None else flip_ras_lps(_point(near_ras, "The point to look near")),
        None if level is None else parse_level(level),
        {code: _point(point, f"The pin {code}") for code, point in (pins_lps or {}).items()},
        None if interest_points_lps is None else np.asarray(interest_points_lps, dtype=float),
    )
    if request.level and request.near_lps is None and not request.pins_lps:
        raise InputError("A level names the vertebra at a point; give that point too (--near R A S).")
    volume = read_volume(image, series=series)
    _require_in_scan(request, volume)
    guided = replace(request, guide=lambda: load_model().localizer.localize(volume, request, silent))
    found = marked(_able_to_name(loaded.localizer).localize(volume, guided, progress), volume)
    return found if request.pins_lps else found.as_untouched()


def refit(image: ImageSource, vertebra: Vertebra, model: Model | PathLike | None = None) -> Vertebra:
    """Solve one vertebra again round those of its landmarks that are pinned. Its name stays."""
    loaded, volume = load_model(model), read_volume(image)
    if isinstance(loaded.localizer, SpineLocalizer):
        return loaded.localizer.refit(volume, vertebra)
    pins_lps = {m.code: m.position_lps for m in vertebra.landmarks if m.pinned and m.position_lps is not None}
    centre_lps = vertebra.centre_lps
    found = localize(
        volume,
        loaded,
        near_ras=None if centre_lps is None else flip_ras_lps(centre_lps),
        level=vertebra.level or None,
        pins_lps={code: point for code, point in pins_lps.items() if code in loaded.codes},
    )
    return vertebra.with_unpinned_from(found.vertebrae[0]) if found.vertebrae else vertebra


def _able_to_name(localizer: Localizer) -> Localizer:
    if not isinstance(localizer, SpineLocalizer) or localizer.namer.networks:
        return localizer
    bundled = load_model().localizer
    assert isinstance(bundled, SpineLocalizer)
    return replace(localizer, namer=replace(bundled.namer, examples=localizer.namer.examples))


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
