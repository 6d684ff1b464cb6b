"""Segmenting a CT: the functions behind the command, the Python interface and Slicer's panel."""

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import SEGMENTED_LEVELS, region_of
from vertebra_mrf.api.checking import checked
from vertebra_mrf.api.localizing import localize
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.files.images import ImageSource, read_volume
from vertebra_mrf.files.markups import read_landmarks
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.model import Model, load_model
from vertebra_mrf.progress import Progress, part, silent
from vertebra_mrf.segmentation.appearance import AppearanceModel
from vertebra_mrf.segmentation.fitting import fit_vertebrae
from vertebra_mrf.segmentation.results import Seeds, Segmentation
from vertebra_mrf.segmentation.scan import FittedScan


def segment(
    image: ImageSource,
    landmarks: Localization | PathLike | None = None,
    model: Model | PathLike | None = None,
    *,
    series: str | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """A mask for each vertebra of a CT, or for each that `landmarks` has. Finding none gives an empty result.

    `model` defaults to the bundled one. `series` chooses among the series of a DICOM folder.
    """
    return fit_scan(image, landmarks, model, series=series, progress=progress).segmentation()


def make_seeds(
    image: ImageSource,
    landmarks: Localization | PathLike | None = None,
    model: Model | PathLike | None = None,
    *,
    series: str | None = None,
    progress: Progress = silent,
) -> Seeds:
    """Transforms, boxes, surfaces and seed segments for another tool. The arguments are those of `segment`."""
    return fit_scan(image, landmarks, model, series=series, progress=progress).seeds()


def fit_scan(
    image: ImageSource,
    landmarks: Localization | PathLike | None = None,
    model: Model | PathLike | None = None,
    *,
    series: str | None = None,
    progress: Progress = silent,
) -> FittedScan:
    """The work that `segment` and `make_seeds` share, with each vertebra's surface after every stage."""
    model = load_model(model)
    given = landmarks if landmarks is None or isinstance(landmarks, Localization) else read_landmarks(landmarks)
    volume = read_volume(image, series=series)
    require_ct(volume)
    if given is None:
        return fit_landmarks(
            volume, localize(volume, model, progress=part(progress, 0, 0.25)), model, part(progress, 0.25, 1)
        )
    return fit_landmarks(volume, checked(given, volume), model, progress)


def fit_landmarks(volume: Volume, localization: Localization, model: Model, progress: Progress = silent) -> FittedScan:
    """From landmarks that are known to be this scan's."""
    require_ct(volume)
    appearance, notes = _appearance_of(model)
    if localization.vertebrae and not any(vertebra.level for vertebra in localization.vertebrae):
        raise InputError("The landmarks name no vertebra, so there is nothing to segment; label them like L3-PS.")
    fits = fit_vertebrae(volume, appearance, localization.vertebrae, progress)
    unknown = [v.level for v in localization.vertebrae if v.level in SEGMENTED_LEVELS]
    unknown = [level for level in unknown if region_of(level) not in appearance.regions]
    if unknown:
        notes += (f"The model has seen no mask of that part of the spine, so it left out {', '.join(unknown)}.",)
    return FittedScan(volume, fits, (*localization.notes, *notes))


def _appearance_of(model: Model) -> tuple[AppearanceModel, tuple[str, ...]]:
    if model.appearance is not None:
        return model.appearance, ()
    bundled = load_model().appearance
    if bundled is None:
        raise InputError("The bundled model cannot segment; install the package again.")
    return bundled, ("This model was trained without masks, so the bundled model drew the segments.",)
