"""Saving a result in the format that a file's name asks for."""

import os
from pathlib import Path

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.api.checking import checked
from vertebra_mrf.api.exporting import ScanResult
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.images import VOLUME_SUFFIXES, ImageSource, read_volume, suffix_of
from vertebra_mrf.files.markups import encode_landmarks
from vertebra_mrf.files.ownership import Output, check_outputs, write_outputs
from vertebra_mrf.files.report import encode_report
from vertebra_mrf.files.tables import encode_csv
from vertebra_mrf.measurements.results import COLUMNS, Measurements
from vertebra_mrf.measurements.run import measure_landmarks
from vertebra_mrf.segmentation.results import Seeds, Segmentation
from vertebra_mrf.segmentation.writing import encode_seeds, encode_segmentation

_PICTURES = (".png", ".jpg", ".jpeg")


def save(
    result: Localization | Segmentation | Seeds | Measurements,
    path: PathLike,
    *,
    image: ImageSource | None = None,
    series: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a result in the format that the path's suffix names. Each result's own ``save`` method calls this.

    Parameters
    ----------
    result : Localization, Segmentation, Seeds or Measurements
        What to write.
    path : path
        For a `Localization`: .mrk.json (landmarks), .json (report), .csv (measurements), or .png or .jpg (picture).
        For a `Segmentation`: .seg.nrrd, .nii.gz or .nii. For `Measurements`: .csv. For `Seeds`: a folder.
        Missing folders are made.
    image : path, SimpleITK.Image or Volume, optional
        The scan of a `Localization`. A picture needs it, and a report or table gets its densities from it.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.
    overwrite : bool, optional
        Also replace a file that somebody made or edited. An untouched result is always replaced.

    Raises
    ------
    InputError
        If the suffix does not suit the result, or somebody's work is in the way. Nothing is written then.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> result = vertebra_mrf.localize(ct)
    >>> vertebra_mrf.save(result, "found.mrk.json")
    >>> result.save("found.png", image=ct)
    """
    path = Path(path)
    if isinstance(image, str | os.PathLike) and not isinstance(result, Seeds):
        check_outputs([path], [image], overwrite=True)
    match result:
        case Seeds():
            if suffix_of(path, (*VOLUME_SUFFIXES, ".json", ".csv", ".ply", ".tfm")):
                raise InputError(f"Seeds are several files, so they cannot be saved as '{path}'; name a folder.")
            outputs = encode_seeds(path, result)
        case Segmentation():
            outputs = {path: encode_segmentation(path, result)}
        case Measurements():
            _require_suffix(path, (".csv",))
            outputs = {path: encode_csv(COLUMNS, result.rows())}
        case Localization():
            outputs = {path: _encode_localization(result, path, image, series)}
        case _:
            raise TypeError(f"A {type(result).__name__} is no result; use Model.save or write_volume.")
    write_outputs(outputs, "replace" if overwrite else "refuse")


def _encode_localization(result: Localization, path: Path, image: ImageSource | None, series: str | None) -> Output:
    suffix = _require_suffix(path, (".mrk.json", ".json", ".csv", *_PICTURES))
    if suffix == ".mrk.json":
        return encode_landmarks(result)
    volume = None if image is None else read_volume(image, series=series)
    result = result if volume is None else checked(result, volume)
    if suffix == ".json":
        return encode_report(result, measure_landmarks(result, volume))
    if suffix == ".csv":
        return encode_csv(COLUMNS, measure_landmarks(result, volume).rows())
    if volume is None:
        raise InputError("A picture shows the landmarks on their scan; give it as image=.")
    return ScanResult(volume, result).outputs(picture=path)[path]


def _require_suffix(path: Path, suffixes: tuple[str, ...]) -> str:
    if not (suffix := suffix_of(path, suffixes)):
        raise InputError(f"Cannot save this result as '{path}'; end the name in {', '.join(suffixes)}.")
    return suffix
