"""Segmenting a CT: the functions behind the command, the Python interface and Slicer's panel."""

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.api.fitting import fit_scan
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.images import ImageSource
from vertebra_mrf.methods.model import Model
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.segmentation.results import Seeds, Segmentation


def segment(
    image: ImageSource,
    landmarks: Localization | PathLike | None = None,
    model: Model | PathLike | None = None,
    *,
    series: str | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Make a mask for each vertebra of a CT, from C1 to the sacrum.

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
        One label map on the CT's grid, with parts, derived points and meshes on request.
        It has no vertebrae if none is found.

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
