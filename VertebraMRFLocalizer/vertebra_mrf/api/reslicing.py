"""Images for other studies and tools: the axial slice through a level, and the straightened spine."""

from dataclasses import replace

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import parse_level
from vertebra_mrf.anatomy.straightening import column_of
from vertebra_mrf.api.checking import checked
from vertebra_mrf.api.localizing import localize
from vertebra_mrf.errors import InputError, NotFoundError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.axial_slices import AxialSlice, slice_through
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.files.images import ImageSource, read_volume
from vertebra_mrf.files.markups import read_landmarks
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.model import Model

_STEPS_MM = (0.3, 10.0)


def axial_slice(
    image: ImageSource,
    level: str = "L3",
    landmarks: Localization | PathLike | None = None,
    model: Model | PathLike | None = None,
    *,
    series: str | None = None,
) -> AxialSlice:
    """Take the scan's own slice through the middle of a vertebral body.

    Parameters
    ----------
    image : path, SimpleITK.Image or Volume
        The scan, as `read_volume` takes it.
    level : str, optional
        The vertebra.
    landmarks : Localization or path, optional
        By default the scan is localised first. Another scan's are refused.
    model : Model or path, optional
        The bundled one by default.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.

    Returns
    -------
    AxialSlice
        The voxels, their position and, from DICOM, the instance.

    Raises
    ------
    InputError
        If the level is not in view.

    Examples
    --------
    >>> import vertebra_mrf
    >>> found = vertebra_mrf.axial_slice(vertebra_mrf.synthetic_spine(), "L3")
    >>> len(found.image.voxels_kji), abs(found.z_mm - found.centre_lps[2]) < 1
    (1, True)
    >>> found.save("L3.nii.gz")
    """
    level = parse_level(level)
    volume, localization = located(image, landmarks, model, series)
    for vertebra in localization.vertebrae:
        centre_lps = vertebra.body_centre_lps
        if vertebra.level == level and centre_lps is not None and volume.contains(centre_lps):
            return slice_through(volume, vertebra, centre_lps)
    levels = " ".join(vertebra.level for vertebra in localization.vertebrae)
    raise NotFoundError(f"The middle of {level} is not in view; the scan shows {levels}.")


def straighten(
    image: ImageSource,
    landmarks: Localization | PathLike | None = None,
    model: Model | PathLike | None = None,
    *,
    step_mm: float = 1.0,
    series: str | None = None,
) -> tuple[Volume, Localization]:
    """Resample a CT along its spine, so that the column is straight and untwisted.

    Parameters
    ----------
    image : path, SimpleITK.Image or Volume
        The scan, as `read_volume` takes it.
    landmarks : Localization or path, optional
        By default the scan is localised first. Another scan's are refused.
    model : Model or path, optional
        The bundled one by default.
    step_mm : float, optional
        The size of a voxel.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.

    Returns
    -------
    Volume, Localization
        The image, 200 mm wide and 140 mm deep, and the landmarks in it. The bodies lie along the z axis, with the
        lowest at 0. Lengths are true only across the column and on that axis, so measure in the scan itself.

    Examples
    --------
    >>> import vertebra_mrf
    >>> image, points = vertebra_mrf.straighten(vertebra_mrf.synthetic_spine(), step_mm=2)
    >>> all(abs(vertebra.centre_lps[0]) < 2 for vertebra in points.vertebrae)
    True
    >>> vertebra_mrf.write_volume("straight.nii.gz", image)
    """
    if not _STEPS_MM[0] <= step_mm <= _STEPS_MM[1]:
        raise InputError(f"A voxel cannot be {step_mm} mm; give {_STEPS_MM[0]} to {_STEPS_MM[1]:.0f}.")
    volume, localization = located(image, landmarks, model, series)
    column = column_of(localization)
    straight = column.resample(volume, step_mm)
    voxels = straight.voxels_kji.round().clip(-32768, 32767).astype("int16")
    return replace(straight, voxels_kji=voxels), column.straightened(localization)


def located(
    image: ImageSource, landmarks: Localization | PathLike | None, model: Model | PathLike | None, series: str | None
) -> tuple[Volume, Localization]:
    """A CT with the landmarks that were given for it, or else with those that are found."""
    given = landmarks if landmarks is None or isinstance(landmarks, Localization) else read_landmarks(landmarks)
    volume = read_volume(image, series=series)
    require_ct(volume)
    localization = localize(volume, model) if given is None else checked(given, volume)
    if not localization.vertebrae:
        raise NotFoundError(" ".join(["No vertebra was found.", *localization.notes]))
    return volume, localization
