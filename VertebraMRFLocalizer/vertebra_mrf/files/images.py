"""Reading and writing images: the one door for every format."""

import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, write_bytes
from vertebra_mrf.files.dicom import read_dicom, read_dicom_files, read_dicom_folders
from vertebra_mrf.files.dicom_frames import is_dicomdir, looks_like_dicom
from vertebra_mrf.files.itk import from_sitk, grey, is_sitk_image, itk_name, read_header, read_voxels
from vertebra_mrf.files.limits import check_geometry, no_orientation, no_temporary_room
from vertebra_mrf.files.nifti import HEADER_SUFFIXES, VOXEL_SUFFIXES, encode_nifti, pair_of, read_nifti
from vertebra_mrf.files.text_headers import detached_files, read_with_text_header, require_whole
from vertebra_mrf.files.zips import Member, members_of
from vertebra_mrf.geometry.volume import AIR_HU, Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

ImageSource: TypeAlias = Union[PathLike, tuple[Path, ...], "sitk.Image", Volume]

_NIFTI = (".nii.gz", ".nii")
_SCAN_IO = {".nrrd": "NrrdImageIO", ".nhdr": "NrrdImageIO", ".mha": "MetaImageIO", ".mhd": "MetaImageIO"}
_PICTURE_IO = {
    ".png": "PNGImageIO",
    ".jpg": "JPEGImageIO",
    ".jpeg": "JPEGImageIO",
    ".tif": "TIFFImageIO",
    ".tiff": "TIFFImageIO",
    ".bmp": "BMPImageIO",
}
_SCAN_FILES = (*_NIFTI, *HEADER_SUFFIXES, *_SCAN_IO)
SCAN_SUFFIXES = (*_SCAN_FILES, ".zip")
PICTURE_SUFFIXES = tuple(_PICTURE_IO)
VOLUME_SUFFIXES = (*SCAN_SUFFIXES, *PICTURE_SUFFIXES, ".dcm")

_MASK_ENDINGS = ("_mask", "_msk", "_seg", ".seg")
_WRITABLE = (*_NIFTI, ".nrrd", ".mha")  # those that are one file, and so can appear atomically


def suffix_of(path: Path, suffixes: tuple[str, ...] = VOLUME_SUFFIXES) -> str:
    """The one of `suffixes` that the name ends in, in any case, or `""`."""
    return next((suffix for suffix in suffixes if path.name.lower().endswith(suffix)), "")


def read_volume(source: ImageSource, *, series: str | None = None) -> Volume:
    """Read a scan or a 2D image, with its place in the patient.

    Parameters
    ----------
    source : path, tuple of Path, SimpleITK.Image or Volume
        A file, a zip, a DICOM folder, or several folders that share one DICOM series. An image in memory is viewed
        and not copied, unless it holds NaN.
    series : str, optional
        Which series of a DICOM source: an id such as ``"3"``, or ``"largest"``.

    Returns
    -------
    Volume
        NaN has become air. A 2D image is one slice at z = 0.

    Raises
    ------
    InputError
        If the file is damaged, or leaves its geometry or the series in doubt.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> vertebra_mrf.write_volume("ct.nii.gz", ct)
    >>> vertebra_mrf.read_volume("ct.nii.gz").voxels_kji.shape == ct.voxels_kji.shape
    True
    """
    name = name_of(source)
    with reading(name):
        if is_sitk_image(source):
            volume = from_sitk(source, name)
        elif isinstance(source, tuple):
            volume = read_dicom_folders(source, series) if source[0].is_dir() else _read_path(source[0], series)
        elif not isinstance(source, Volume):
            volume = _read_path(Path(source), series)
        elif source.voxels_kji.ndim == 4:  # Slicer's colour pictures
            volume = replace(source, voxels_kji=grey(source.voxels_kji, name))
        else:
            volume = source
    check_geometry(volume.ijk_to_lps, volume.size_ijk.tolist(), name)
    return _finite(volume, in_place=not _is_in_memory(source))


def name_of(source: ImageSource) -> str:
    """What messages call it."""
    shown = source[0] if isinstance(source, tuple) else source
    return "The image" if _is_in_memory(source) else f"'{shown}'"


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Explain a file that cannot be opened, or is too large."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {name} ({error.strerror}); check the path.") from error
    except MemoryError as error:
        raise InputError(f"{name} does not fit into this computer's memory; crop it to the spine.") from error


def data_files(path: Path) -> list[Path]:
    """The other files that a scan file is read from, such as the .raw of a .mhd. They need not exist."""
    with suppress(OSError, ValueError, TypeError):  # reading the scan will name the cause
        if suffix_of(path, tuple(_SCAN_IO)):
            return detached_files(path)
        return [part for part in pair_of(path) if part != path]
    return []


def has_series(path: Path) -> bool:
    """Whether `series` can matter: for a folder, a zip, a DICOMDIR or a DICOM file."""
    return path.is_dir() or suffix_of(path, (*VOLUME_SUFFIXES, *VOXEL_SUFFIXES)) in ("", ".zip", ".dcm")


def to_sitk(volume: Volume) -> "sitk.Image":
    """A copy of the voxels with their geometry."""
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(volume.voxels_kji)
    image.SetSpacing(volume.spacing_mm.tolist())
    image.SetOrigin(volume.ijk_to_lps[:3, 3].tolist())
    image.SetDirection((volume.ijk_to_lps[:3, :3] / volume.spacing_mm).ravel().tolist())
    return image


def write_volume(path: PathLike, volume: Volume, metadata: Mapping[str, str] | None = None) -> None:
    """Write a volume, replacing any file of that name. A sheared grid is kept.

    Parameters
    ----------
    path : path
        Ends in .nii.gz, .nii, .nrrd or .mha. Missing folders are made.
    volume : Volume
        What to write.
    metadata : mapping of str to str, optional
        Further fields for the header. NIfTI keeps only ``comment``.

    Examples
    --------
    >>> import vertebra_mrf
    >>> vertebra_mrf.write_volume("ct.nrrd", vertebra_mrf.synthetic_spine())
    """
    write_bytes(path, encode_volume(volume, str(path), metadata))


def encode_volume(volume: Volume, suffix: str, metadata: Mapping[str, str] | None = None) -> bytes:
    """The whole file for a suffix, or for a name that ends in one. The same volume always gives the same bytes.

    Of `metadata`, NIfTI keeps only `comment`, as a header extension.
    """
    kind, metadata = suffix_of(Path(suffix), _WRITABLE), metadata or {}
    if not kind:
        raise InputError(f"Cannot write a volume as '{suffix}'; end the name in {', '.join(_WRITABLE)}.")
    if kind in _NIFTI:
        return encode_nifti(volume, zipped=kind == ".nii.gz", comment=metadata.get("comment", ""))

    import SimpleITK as sitk

    image = to_sitk(volume)
    for key, value in metadata.items():
        image.SetMetaData(key, value)
    try:
        with tempfile.TemporaryDirectory(prefix="vertebra-mrf-") as folder:
            path = Path(folder, f"volume{kind}")
            sitk.WriteImage(image, itk_name(path), useCompression=True)
            del image
            require_whole(path, volume.voxels_kji)  # ITK reports success on a full disk
            return path.read_bytes()
    except (OSError, RuntimeError, InputError) as error:
        raise no_temporary_room(f"write a {kind} file") from error


def _is_in_memory(source: ImageSource) -> bool:
    return isinstance(source, Volume) or is_sitk_image(source)


def _read_path(path: Path, series: str | None) -> Volume:
    suffix, source = suffix_of(path), f"'{path}'"
    if path.is_dir():
        return read_dicom(path, series)
    if path.stat().st_size == 0:
        raise InputError(f"{source} is empty; copy or export it again.")
    if suffix in (*_NIFTI, *HEADER_SUFFIXES) or (suffix_of(path, VOXEL_SUFFIXES) and not looks_like_dicom(path)):
        return read_nifti(path)
    if suffix in _SCAN_IO:
        return read_with_text_header(path, _SCAN_IO[suffix])
    if suffix == ".zip":
        return _read_zip(path, series)
    if suffix in _PICTURE_IO:
        reader = read_header(path, _PICTURE_IO[suffix])
        if math.prod(reader.GetSize()[2:]) > 1:
            raise no_orientation(source)
        return read_voxels(reader)
    if looks_like_dicom(path) or is_dicomdir(path):
        return read_dicom(path, series)
    raise InputError(f"{source} is not a known kind of image; give NIfTI, NRRD, MetaImage, DICOM, PNG, JPEG or TIFF.")


def _read_zip(path: Path, series: str | None) -> Volume:
    """Its DICOM series, or else its one scan file. Masks beside that are passed over."""
    with members_of(path) as members:
        stems = {m: m.name[: -len(suffix)] for m in members if (suffix := suffix_of(Path(m.name), _SCAN_FILES))}
        if not stems or any(map(looks_like_dicom, members)):
            return read_dicom_files(members, series, f"'{path}'")
        scans = [member for member, stem in stems.items() if not stem.lower().endswith(_MASK_ENDINGS)] or list(stems)
        if len(scans) > 1:
            raise InputError(f"'{path}' holds {len(scans)} scans; unpack it, and give one of them or the folder.")
        try:
            with tempfile.TemporaryDirectory(prefix="vertebra-mrf-") as folder:
                return _read_unpacked(scans[0], members, Path(folder), path)
        except OSError as error:
            raise no_temporary_room(f"unpack '{path}'") from error


def _read_unpacked(scan: Member, members: list[Member], folder: Path, archive: Path) -> Volume:
    path = folder / scan.inner_path
    scan.unpack(path)
    parts = {part.resolve() for part in data_files(path)}
    if not all(part.is_relative_to(folder.resolve()) for part in parts):
        raise InputError(f"'{scan}' names a file outside the zip; unpack it and give the scan's file.")
    for member in members:
        target = folder / member.inner_path
        if target.resolve() in parts or (parts and suffix_of(target, VOXEL_SUFFIXES)):
            member.unpack(target)
    try:
        return _read_path(path, None)
    except InputError as error:
        raise type(error)(str(error).replace(str(folder), str(archive))) from error


def _finite(volume: Volume, *, in_place: bool) -> Volume:
    voxels = volume.voxels_kji
    if voxels.dtype.kind != "f" or all(np.isfinite(plane).all() for plane in voxels):
        return volume
    clean = voxels if in_place and voxels.flags.writeable else voxels.astype(np.float32)
    blank = AIR_HU if (voxels[::2, ::4, ::4] < -20).any() else 0  # MR and radiographs start at 0
    for plane in clean:
        plane[~np.isfinite(plane)] = blank
    return replace(volume, voxels_kji=clean)
