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
    """Heights, discs, angles and, if `image` is a CT, density. Whatever needs a missing point is None."""
    localization = landmarks if isinstance(landmarks, Localization) else read_landmarks(landmarks)
    if image is None:
        return measure_landmarks(localization)
    volume = read_volume(image, series=series)
    return measure_landmarks(checked(localization, volume), volume)
