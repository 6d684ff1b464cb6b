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
    """Make a mask for each vertebra of a CT.

    Parameters
    ----------
    image : path, SimpleITK.Image or Volume
        The scan, as `read_volume` takes it.
    landmarks : Localization or path, optional
        Only these vertebrae are fitted. By default the scan is localised first. Another scan's are refused.
    model : Model or path, optional
        The bundled one by default.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.
    progress : callable, optional
        Called with the share done (0 to 1) and a message. It cancels the work by raising.

    Returns
    -------
    Segmentation
        One label map on the CT's grid. It has no vertebrae if none is found.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> only_l1 = vertebra_mrf.Localization(vertebra_mrf.localize(ct).vertebrae[4:5])
    >>> masks = vertebra_mrf.segment(ct, only_l1)
    >>> [(vertebra.level, vertebra.label) for vertebra in masks.vertebrae]
    [('L1', 20)]
    >>> masks.save("ct.seg.nrrd")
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
    """Make transforms, boxes, surfaces and seed segments that start another segmentation tool.

    Parameters
    ----------
    image : path, SimpleITK.Image or Volume
        The scan, as `read_volume` takes it.
    landmarks : Localization or path, optional
        Only these vertebrae are fitted. By default the scan is localised first. Another scan's are refused.
    model : Model or path, optional
        The bundled one by default.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.
    progress : callable, optional
        Called with the share done (0 to 1) and a message. It cancels the work by raising.

    Returns
    -------
    Seeds
        A label map of seeds on the CT's grid, and where each vertebra lies.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> only_l1 = vertebra_mrf.Localization(vertebra_mrf.localize(ct).vertebrae[4:5])
    >>> seeds = vertebra_mrf.make_seeds(ct, only_l1)
    >>> seeds.vertebrae[0].model_to_lps.shape
    (4, 4)
    >>> seeds.save("seeds")
    """
    return fit_scan(image, landmarks, model, series=series, progress=progress).seeds()


def fit_scan(
    image: ImageSource,
    landmarks: Localization | PathLike | None = None,
    model: Model | PathLike | None = None,
    *,
    series: str | None = None,
    progress: Progress = silent,
) -> FittedScan:
    """Do the work that `segment` and `make_seeds` share, keeping each vertebra's surface after every stage."""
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
    """Fit surfaces to landmarks that are known to be this scan's."""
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
