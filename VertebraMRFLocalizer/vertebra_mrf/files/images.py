"""Reading and writing images: the one door for every format."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, atomic_path
from vertebra_mrf.files.dicom import read_dicom
from vertebra_mrf.files.dicom_frames import looks_like_dicom
from vertebra_mrf.files.itk import from_sitk, grey, itk_name, read_header, read_voxels
from vertebra_mrf.files.limits import check_geometry, no_orientation
from vertebra_mrf.files.nifti import is_sheared, read_nifti, write_sheared_nifti
from vertebra_mrf.files.text_headers import read_with_text_header
from vertebra_mrf.volume.grid import AIR_HU, Volume

ImageSource: TypeAlias = PathLike | sitk.Image | Volume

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
SCAN_SUFFIXES = (*_NIFTI, *_SCAN_IO)
PICTURE_SUFFIXES = tuple(_PICTURE_IO)
VOLUME_SUFFIXES = (*SCAN_SUFFIXES, *PICTURE_SUFFIXES, ".dcm")

_WRITABLE = (*_NIFTI, ".nrrd", ".mha")  # those that are one file, and so can appear atomically


def suffix_of(path: Path, suffixes: tuple[str, ...] = VOLUME_SUFFIXES) -> str:
    """The one of `suffixes` that the name ends in, in any case, or `""`."""
    return next((suffix for suffix in suffixes if path.name.lower().endswith(suffix)), "")


def read_volume(source: ImageSource, *, series: str | None = None) -> Volume:
    """A file, a DICOM folder or an image in memory as a volume. A 2D image is one slice at z = 0.

    An image in memory is viewed, not copied, unless it holds NaN, which becomes air.
    `series` chooses among the series of a DICOM folder.
    """
    name = "The image" if isinstance(source, Volume | sitk.Image) else f"'{source}'"
    try:
        if isinstance(source, sitk.Image):
            volume = from_sitk(source, name)
        elif not isinstance(source, Volume):
            volume = _read_path(Path(source), series)
        elif source.voxels_kji.ndim == 4:  # Slicer's colour pictures
            volume = Volume(grey(source.voxels_kji, name), source.ijk_to_lps)
        else:
            volume = source
    except OSError as error:
        raise InputError(f"Cannot read {name} ({error.strerror}); check the path.") from error
    except MemoryError as error:
        raise InputError(f"{name} does not fit into this computer's memory; crop it to the spine.") from error
    check_geometry(volume.ijk_to_lps, volume.size_ijk.tolist(), name)
    return _finite(volume, in_place=not isinstance(source, Volume | sitk.Image))


def to_sitk(volume: Volume) -> sitk.Image:
    """A copy of the voxels with their geometry."""
    image = sitk.GetImageFromArray(volume.voxels_kji)
    image.SetSpacing(volume.spacing_mm.tolist())
    image.SetOrigin(volume.ijk_to_lps[:3, 3].tolist())
    image.SetDirection((volume.ijk_to_lps[:3, :3] / volume.spacing_mm).ravel().tolist())
    return image


def write_volume(path: PathLike, volume: Volume, metadata: Mapping[str, str] | None = None) -> None:
    """Write NIfTI, NRRD or MetaImage, as the suffix says, keeping a sheared grid. NIfTI drops most `metadata`."""
    suffix = suffix_of(Path(path), _WRITABLE)
    if not suffix:
        raise InputError(f"Cannot write a volume as '{path}'; end the name in {', '.join(_WRITABLE)}.")
    with atomic_path(path) as temporary:
        plain = temporary.with_name(f"volume{suffix}")  # ITK's writers know only lower-case suffixes
        if suffix in _NIFTI and is_sheared(volume.ijk_to_lps):
            write_sheared_nifti(plain, volume)
        else:
            image = to_sitk(volume)
            for key, value in (metadata or {}).items():
                image.SetMetaData(key, value)
            try:
                sitk.WriteImage(image, itk_name(plain), useCompression=True)
            except RuntimeError as error:
                raise InputError(f"Cannot write '{path}'; check that the disk has room.") from error
        plain.replace(temporary)


def _read_path(path: Path, series: str | None) -> Volume:
    suffix, source = suffix_of(path), f"'{path}'"
    if path.is_dir():
        return read_dicom(path, series)
    if path.stat().st_size == 0:
        raise InputError(f"{source} is empty; copy or export it again.")
    if suffix in _NIFTI:
        return read_nifti(path)
    if suffix in _SCAN_IO:
        return read_with_text_header(path, _SCAN_IO[suffix])
    if suffix in _PICTURE_IO:
        reader = read_header(path, _PICTURE_IO[suffix])
        if math.prod(reader.GetSize()[2:]) > 1:
            raise no_orientation(source)
        return read_voxels(reader)
    if looks_like_dicom(path):
        return read_dicom(path, series)
    raise InputError(f"{source} is not a known kind of image; give NIfTI, NRRD, MetaImage, DICOM, PNG, JPEG or TIFF.")


def _finite(volume: Volume, *, in_place: bool) -> Volume:
    voxels = volume.voxels_kji
    if voxels.dtype.kind != "f" or all(np.isfinite(plane).all() for plane in voxels):
        return volume
    clean = voxels if in_place and voxels.flags.writeable else voxels.astype(np.float32)
    blank = AIR_HU if (voxels[::2, ::4, ::4] < -20).any() else 0  # MR and radiographs start at 0
    for plane in clean:
        plane[~np.isfinite(plane)] = blank
    return Volume(clean, volume.ijk_to_lps)
