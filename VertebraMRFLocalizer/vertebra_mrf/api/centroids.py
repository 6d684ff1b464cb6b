"""Landmarks for the vertebrae that a file of VerSe's centroids names."""

import math
from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.anatomy.renaming import named
from vertebra_mrf.api.localizing import localize
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.centroids import read_centres
from vertebra_mrf.files.images import ImageSource, read_volume
from vertebra_mrf.methods.model import Model, load_model

_SAME_BODY_MM = 8.0  # under half the distance between two in the neck
_NEAR_MM = 20.0


def localize_centroids(
    image: ImageSource, centroids: PathLike, model: Model | PathLike | None = None, *, series: str | None = None
) -> Localization:
    """Place the landmarks of the vertebrae in a file of VerSe's centroids, under the file's names.

    Parameters
    ----------
    image : path, SimpleITK.Image or Volume
        The scan in whose voxels the centroids are given.
    centroids : path
        A JSON list with a ``direction``, and for each vertebra its ``label``, ``X``, ``Y`` and ``Z``.
    model : Model or path, optional
        The bundled one by default.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.

    Returns
    -------
    Localization
        Only the file's vertebrae. A note names any that could not be placed.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> two = vertebra_mrf.Localization(vertebra_mrf.localize(ct).vertebrae[4:6])
    >>> two.save("ct_ctd.json", image=ct)
    >>> [vertebra.level for vertebra in vertebra_mrf.localize_centroids(ct, "ct_ctd.json").vertebrae]
    ['L1', 'L2']
    """
    volume, loaded = read_volume(image, series=series), load_model(model)
    centres_lps = read_centres(centroids, volume)
    centres_lps.pop("C1", None)  # it has no body, and no landmarks
    found = localize(volume, loaded)
    placed: list[Vertebra] = []
    for level, centre_lps in centres_lps.items():
        vertebra = _nearest(found.vertebrae, centre_lps, _SAME_BODY_MM) or _nearest(
            localize(volume, loaded, near_lps=centre_lps, level=level).vertebrae, centre_lps, _NEAR_MM
        )
        if vertebra and not _nearest(tuple(placed), np.asarray(vertebra.centre_lps), _SAME_BODY_MM / 2):
            placed.append(named(vertebra, level))
    missed = [level for level in centres_lps if level not in {vertebra.level for vertebra in placed}]
    if 2 * len(missed) > len(centres_lps):
        raise InputError(f"The scan shows no vertebra at {', '.join(missed)} of '{centroids}'; give its own scan.")
    notes = (*volume.notes, *([f"No vertebra was found at the centroid of {', '.join(missed)}."] if missed else []))
    return replace(found, vertebrae=tuple(placed), notes=notes, stages=(), count=None).as_untouched()


def _nearest(vertebrae: tuple[Vertebra, ...], point_lps: np.ndarray, within_mm: float) -> Vertebra | None:
    distances_mm = [np.inf if (c := v.body_centre_lps) is None else math.dist(c, point_lps) for v in vertebrae]
    return vertebrae[np.argmin(distances_mm)] if min(distances_mm, default=np.inf) < within_mm else None
