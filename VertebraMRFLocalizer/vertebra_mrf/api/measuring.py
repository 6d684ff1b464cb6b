"""Measuring landmarks from a file or a result."""

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.api.checking import checked
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.images import ImageSource, read_volume
from vertebra_mrf.files.markups import read_landmarks
from vertebra_mrf.measurements.results import Measurements
from vertebra_mrf.measurements.run import measure_landmarks


def measure(
    landmarks: Localization | PathLike, image: ImageSource | None = None, *, series: str | None = None
) -> Measurements:
    """Measure heights, discs, angles and bone density from landmarks.

    Parameters
    ----------
    landmarks : Localization or path
        A result, or a .mrk.json or .fcsv file.
    image : path, SimpleITK.Image or Volume, optional
        Their scan, which density needs. Landmarks that do not fit it are marked for review, or refused if most do not.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.

    Returns
    -------
    Measurements
        A value that needs a missing or impossible point is None.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> measurements = vertebra_mrf.measure(vertebra_mrf.localize(ct), ct)
    >>> 20 < measurements.value("L1", "posterior_height") < 30
    True
    """
    localization = landmarks if isinstance(landmarks, Localization) else read_landmarks(landmarks)
    if image is None:
        return measure_landmarks(localization)
    volume = read_volume(image, series=series)
    return measure_landmarks(checked(localization, volume), volume)
