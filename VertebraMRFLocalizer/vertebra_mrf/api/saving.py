"""Saving a result in the format that a file's name asks for."""

import os
from pathlib import Path
from typing import Literal

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.api.checking import checked
from vertebra_mrf.api.exporting import ScanResult
from vertebra_mrf.api.measuring import measure
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.axial_slices import AxialSlice, encode_slice
from vertebra_mrf.files.centroids import CENTROIDS_SUFFIX, encode_centroids
from vertebra_mrf.files.images import ImageSource, read_volume, suffix_of
from vertebra_mrf.files.markups import encode_landmarks
from vertebra_mrf.files.ownership import Output, check_outputs, write_outputs
from vertebra_mrf.files.report import encode_report
from vertebra_mrf.files.tables import encode_csv
from vertebra_mrf.measurements.results import COLUMNS, Measurements
from vertebra_mrf.measurements.run import measure_landmarks
from vertebra_mrf.segmentation.results import Seeds, Segmentation
from vertebra_mrf.segmentation.writing import (
    check_folder_name,
    encode_level_masks,
    encode_meshes,
    encode_parts,
    encode_seeds,
    encode_segmentation,
)

_PICTURES = (".png", ".jpg", ".jpeg")


def save(
    result: Localization | Segmentation | Seeds | Measurements | AxialSlice,
    path: PathLike,
    *,
    what: Literal["masks", "parts", "meshes"] = "masks",
    image: ImageSource | None = None,
    series: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a result in the format that the path's suffix names. Each result's own ``save`` method calls this.

    Parameters
    ----------
    result : Localization, Segmentation, Seeds, Measurements or AxialSlice
        What to write.
    path : path
        For a `Localization`: .mrk.json (landmarks), _ctd.json (VerSe's centroids), .json (report), .csv
        (measurements), or .png or .jpg (picture). For a `Segmentation`: .seg.nrrd, .nii.gz, .nii, .dcm, or a folder
        for one file per level. For `Measurements`: .csv. For `Seeds`: a folder. For an `AxialSlice`: .nii.gz, .nrrd,
        .png, .dcm or .json. Missing folders are made.
    what : {"masks", "parts", "meshes"}, optional
        Which side of a `Segmentation`. Parts go into one file, and meshes into a folder, as STL.
    image : path, SimpleITK.Image or Volume, optional
        The result's scan. A picture, centroids and a DICOM segmentation need it, and a report or table gets its
        densities from it.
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
    if isinstance(image, str | os.PathLike) and not path.is_dir():
        check_outputs([path], [image], overwrite=True)
    if what not in (("masks", "parts", "meshes") if isinstance(result, Segmentation) else ("masks",)):
        raise InputError(f"A {type(result).__name__} has no '{what}'; a Segmentation has masks, parts and meshes.")
    match result:
        case Seeds():
            check_folder_name(path, "Seeds")
            outputs = encode_seeds(path, result)
        case Segmentation() if what == "meshes":
            check_folder_name(path, "Meshes")
            outputs = encode_meshes(path, result)
        case Segmentation() if what == "masks" and (path.is_dir() or not path.suffix):
            outputs = encode_level_masks(path, result)
        case Segmentation():
            scan = read_volume(image, series=series) if image is not None and suffix_of(path, (".dcm",)) else None
            outputs = {path: (encode_parts if what == "parts" else encode_segmentation)(path, result, scan)}
        case AxialSlice():
            outputs = {path: encode_slice(path, result)}
        case Measurements():
            _require_suffix(path, (".csv",))
            outputs = {path: encode_csv(COLUMNS, result.rows())}
        case Localization():
            outputs = {path: _encode_localization(result, path, image, series)}
        case _:
            raise TypeError(f"A {type(result).__name__} is no result; use Model.save or write_volume.")
    write_outputs(outputs, "replace" if overwrite else "refuse")


def _encode_localization(result: Localization, path: Path, image: ImageSource | None, series: str | None) -> Output:
    suffix = _require_suffix(path, (".mrk.json", CENTROIDS_SUFFIX, ".json", ".csv", *_PICTURES))
    if suffix == ".mrk.json":
        return encode_landmarks(result)
    if suffix == ".csv":
        return encode_csv(COLUMNS, measure(result, image, series=series).rows())
    volume = None if image is None else read_volume(image, series=series)
    result = result if volume is None else checked(result, volume)
    if suffix == ".json":
        return encode_report(result, measure_landmarks(result, volume))
    if volume is None:
        raise InputError("A picture or a file of centroids is made from the scan too; give it as image=.")
    if suffix == CENTROIDS_SUFFIX:
        return encode_centroids(result, volume)
    return ScanResult(volume, result).outputs(picture=path)[path]


def _require_suffix(path: Path, suffixes: tuple[str, ...]) -> str:
    if not (suffix := suffix_of(path, suffixes)):
        raise InputError(f"Cannot save this result as '{path}'; end the name in {', '.join(suffixes)}.")
    return suffix
