"""Localising with any model: what the command line, Python users and Slicer all call."""

from collections.abc import Mapping
from dataclasses import replace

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
_IF_LPS = "if it is in LPS, as results and landmark files are, negate its first two numbers or pass it as near_lps"
_IF_RAS = "if it is in RAS, as Slicer shows positions, pass it as near_ras and not as near_lps"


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
    """Find and name the vertebrae of a scan, and place their landmarks.

    Parameters
    ----------
    image : path, SimpleITK.Image or Volume
        The scan, as `read_volume` takes it.
    model : Model or path, optional
        The bundled one by default.
    near_ras : (3,) array, optional
        Give only the vertebra at this point, in millimetres as Slicer shows them.
    near_lps : (3,) array, optional
        The same in LPS, the frame of results and landmark files.
    level : str, optional
        The name, such as ``"L3"``, of the one vertebra that a point or the pins pick.
    pins_lps : mapping of str to (3,) array, optional
        Points by code that are kept as they are. They pick one vertebra, whose other points are fitted round them.
    interest_points_lps : (n, 3) array, optional
        Candidates for a ``gvf`` model, in place of its own.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.
    progress : callable, optional
        Called with the share done (0 to 1) and a message. It cancels the work by raising.

    Returns
    -------
    Localization
        The vertebrae from head to foot; none if no spine is found.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> result = vertebra_mrf.localize(ct)
    >>> [vertebra.level for vertebra in result.vertebrae]
    ['T9', 'T10', 'T11', 'T12', 'L1', 'L2', 'L3', 'L4', 'L5', 'S1']
    >>> (one,) = vertebra_mrf.localize(ct, near_lps=result.vertebrae[4].centre_lps).vertebrae
    >>> one.level, list(one.points_lps)[:4]
    ('L1', ['PS', 'AS', 'PI', 'AI'])
    """
    loaded = load_model(model)
    if interest_points_lps is not None and not loaded.method.takes_interest_points:
        raise InputError("Only a model of the gvf preset takes interest points; leave them out.")
    if near_ras is not None:
        if near_lps is not None:
            raise InputError("The point to look near is given twice; give near_ras or near_lps.")
        near_lps = flip_ras_lps(_point(near_ras, "The point to look near"))
    cure = _IF_RAS if near_ras is None else _IF_LPS
    request = Request(
        None if near_lps is None else _point(near_lps, "The point to look near"),
        None if level is None else parse_level(level),
        {code: _point(point, f"The pin {code}") for code, point in (pins_lps or {}).items()},
        None if interest_points_lps is None else np.asarray(interest_points_lps, dtype=float),
    )
    if request.level and request.near_lps is None and not request.pins_lps:
        raise InputError("A level names the vertebra at a point; give that point too (--near R A S).")
    volume = read_volume(image, series=series)
    _require_in_scan(request, volume, cure)
    result = loaded.localize(volume, request, progress)
    if not result.vertebrae and _is_found_in_other_frame(loaded, volume, request):
        note = f"Nothing was found at the point, but something is with its x and y negated; {cure}."
        return replace(result, notes=(*result.notes, note)).as_untouched()
    return result


def refit(
    image: ImageSource, vertebra: Vertebra, model: Model | PathLike | None = None, *, series: str | None = None
) -> Vertebra:
    """Place one vertebra's landmarks again, round those that are pinned.

    Parameters
    ----------
    image : path, SimpleITK.Image or Volume
        The scan, as `read_volume` takes it.
    vertebra : Vertebra
        Its points say where to look.
    model : Model or path, optional
        The bundled one by default.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.

    Returns
    -------
    Vertebra
        With the same name and the same pinned points.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> x, y, z = vertebra_mrf.localize(ct).points_lps["L1-PS"]
    >>> pin = vertebra_mrf.Landmark("PS", (x, y, z + 1), pinned=True)
    >>> fitted = vertebra_mrf.refit(ct, vertebra_mrf.Vertebra("L1", (pin,)))
    >>> fitted.landmarks[0] == pin, "AI" in fitted.points_lps
    (True, True)
    """
    loaded, volume = load_model(model), read_volume(image, series=series)
    return marked(Localization((loaded.localizer.refit(volume, vertebra),)), volume).vertebrae[0]


def _point(coordinates: ArrayLike, name: str) -> np.ndarray:
    point = np.asarray(coordinates, dtype=float)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise InputError(f"{name} must be three finite numbers, in millimetres.")
    return point


def _is_found_in_other_frame(model: Model, volume: Volume, request: Request) -> bool:
    """Whether the user may have mixed up RAS and LPS."""
    if request.near_lps is None or not volume.contains(other_lps := flip_ras_lps(request.near_lps)):
        return False
    return bool(model.localize(volume, replace(request, near_lps=other_lps)).vertebrae)


def _require_in_scan(request: Request, volume: Volume, cure: str) -> None:
    if request.near_lps is not None and volume.depth_mm(request.near_lps) < -_CLICK_SLACK_MM:
        raise InputError(f"The point to look near lies outside the scan; {cure}.")
    for code, point_lps in request.pins_lps.items():
        if volume.depth_mm(point_lps) < -_CLICK_SLACK_MM:
            raise InputError(f"The pin {code} lies outside the scan; give it in LPS millimetres.")
