"""Measuring a CT, a mask or landmarks."""

from dataclasses import replace

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.api.checking import checked
from vertebra_mrf.api.fitting import fit_landmarks, fit_mask, fit_scan
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.hounsfield import is_ct
from vertebra_mrf.files.images import ImageSource
from vertebra_mrf.files.sources import Source, read_inputs
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.measurements.results import Measurements
from vertebra_mrf.measurements.run import measure_landmarks
from vertebra_mrf.methods.model import Model, load_model
from vertebra_mrf.progress import Progress, silent


def measure(
    landmarks: Localization | ImageSource,
    image: ImageSource | None = None,
    *,
    model: Model | PathLike | None = None,
    series: str | None = None,
    progress: Progress = silent,
) -> Measurements:
    """Measure heights, fractures, density, pedicles, the canal and angles: all that the source allows.

    Parameters
    ----------
    landmarks : Localization, path, SimpleITK.Image or Volume
        What to measure: landmarks or their file, a mask as `read_label_map` takes it, or a CT.
    image : path, SimpleITK.Image or Volume, optional
        The CT of landmarks or of a mask, which density needs. Vertebrae that do not fit it are marked for review, or
        refused if most do not.
    model : Model or path, optional
        What localises and segments a CT. The bundled one by default.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.
    progress : callable, optional
        Called with the share done (0 to 1) and a message. It cancels the work by raising.

    Returns
    -------
    Measurements
        A value that needs a missing or impossible point is None, as is one that is withheld.

    Examples
    --------
    >>> import vertebra_mrf
    >>> measurements = vertebra_mrf.measure(vertebra_mrf.synthetic_spine())
    >>> 20 < measurements.value("L1", "posterior_height") < 30
    True
    >>> measurements.summary()["worst_grade"]
    0
    """
    return measure_source(*read_inputs(landmarks, image, series), model, progress)[0]


def measure_source(
    source: Source, volume: Volume | None, model: Model | PathLike | None = None, progress: Progress = silent
) -> tuple[Measurements, Localization]:
    """The measurements, and all the points that they were made from."""
    if source.labels:
        skeleton = fit_mask(source.labels, volume, progress)
        return skeleton.measurements(), skeleton.points
    if source.scan:
        scan = fit_scan(source.scan, None, model, progress=progress)
    else:
        assert source.landmarks is not None
        given = source.landmarks if volume is None else checked(source.landmarks, volume)
        if volume is None or not is_ct(volume) or not any(vertebra.level for vertebra in given.vertebrae):
            return measure_landmarks(given, volume), given
        scan = fit_landmarks(volume, given, load_model(model), progress)
    return replace(scan.measurements(), notes=scan.notes), scan.points
