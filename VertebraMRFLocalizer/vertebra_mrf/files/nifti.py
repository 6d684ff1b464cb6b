"""NIfTI through SimpleITK, guarding against what it gets wrong in silence, and through nibabel where it must.

SimpleITK fills a truncated file with zeros, turns NaN into 0 (which is water), replaces a sheared sform by the
qform, and takes the voxels of `x.nii.gz` from an `x.nii` beside it.
"""

import gzip
import io
import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.itk import read_header, read_voxels
from vertebra_mrf.files.limits import MAX_DEFLATE_RATIO, check_size, no_orientation, truncated
from vertebra_mrf.volume.grid import Volume

_FLIP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and micrometres
_FLOAT_TYPES = ("16", "64")
_GZIP_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile)


class NibabelMissingError(InputError):
    """This file needs the package nibabel, which is not installed."""


def is_sheared(ijk_to_world: np.ndarray) -> bool:
    """Whether the axes are further from orthogonal than SimpleITK's NIfTI code accepts."""
    linear = ijk_to_world[:3, :3]
    lengths = np.linalg.norm(linear, axis=0)
    return bool((np.abs(np.triu(linear.T @ linear, 1)) > 5e-5 * np.outer(lengths, lengths)).any())


def read_nifti(path: Path) -> Volume:
    """A .nii or .nii.gz file, placed as Slicer places it unless its sform is sheared."""
    reader = _itk_header(path)
    if reader is None:
        return _read_with_nibabel(path)
    header = {key: reader.GetMetaData(key) for key in ("qform_code", "sform_code", "vox_offset", "bitpix", "datatype")}
    if header["qform_code"] == header["sform_code"] == "0" and math.prod(reader.GetSize()[2:]) > 1:
        raise no_orientation(f"'{path}'")
    needed = int(float(header["vox_offset"])) + math.prod(reader.GetSize()) * int(header["bitpix"]) // 8
    _check_length(path, needed)
    volume = read_voxels(reader)
    if header["datatype"] in _FLOAT_TYPES and _is_zero_padded(volume):
        del volume
        return _read_with_nibabel(path)
    rows = [reader.GetMetaData(f"srow_{axis}").split() for axis in "xyz"]
    sform = np.array([*rows, (0, 0, 0, 1)], dtype=float)
    if header["sform_code"] != "0" and is_sheared(sform):
        return Volume(volume.voxels_kji, _to_lps_mm(sform, int(reader.GetMetaData("xyzt_units"))))
    return volume


def write_sheared_nifti(path: Path, volume: Volume) -> None:
    """Write the exact grid as the sform, which SimpleITK would straighten."""
    image = _nibabel(path).Nifti1Image(volume.voxels_kji.T, _FLIP_RAS_LPS @ volume.ijk_to_lps)
    image.set_qform(image.affine, "scanner")  # the nearest orthogonal grid, without which ITK opens nothing
    image.set_sform(_FLIP_RAS_LPS @ volume.ijk_to_lps, "scanner")
    image.header.set_xyzt_units("mm")
    image.to_filename(path)


def _itk_header(path: Path) -> sitk.ImageFileReader | None:
    shadowed = path.suffix.lower() == ".gz" and path.with_suffix("").exists()
    if shadowed or not path.name.endswith((".nii", ".nii.gz", ".NII", ".NII.GZ")):
        return None
    try:
        return read_header(path, "NiftiImageIO")
    except InputError:
        return None  # NIfTI-2, a sheared sform alone, or real damage, which nibabel's route then names


def _is_zero_padded(volume: Volume) -> bool:
    """Whether a CT has more exact zeros than tissue would give, so that they may have been NaN."""
    values = volume.voxels_kji[::3, ::5, ::5]
    return bool(values.min() < -100 and (values == 0).mean() > 0.02)


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _open(path: Path) -> io.BufferedIOBase:
    return gzip.open(path) if _is_gzip(path) else path.open("rb")


def _check_length(path: Path, needed: int) -> None:
    """Refuse a file with fewer bytes than its header promises. A whole gzip file states its length at its end."""
    length = path.stat().st_size
    if _is_gzip(path):
        with path.open("rb") as file:
            file.seek(-4, io.SEEK_END)
            if int.from_bytes(file.read(), "little") == needed % (1 << 32) and needed <= length * MAX_DEFLATE_RATIO:
                return
        try:
            with gzip.open(path) as stream:
                length = stream.seek(needed)
        except _GZIP_DAMAGE as error:
            raise truncated(f"'{path}'") from error
    if length < needed:
        raise truncated(f"'{path}'")


def _read_with_nibabel(path: Path) -> Volume:
    source = f"'{path}'"
    try:
        with _open(path) as stream:
            image = _nibabel_image(path, stream)
            header, proxy, size_ijk = image.header, image.dataobj, (*image.shape, 1, 1)[:3]
            check_size(image.shape, source)
            if header["qform_code"] == header["sform_code"] == 0 and size_ijk[2] > 1:
                raise no_orientation(source)
            _check_length(path, proxy.offset + math.prod(size_ijk) * proxy.dtype.itemsize)
            scaled = proxy.dtype.kind == "f" or (proxy.slope, proxy.inter) != (1, 0)
            voxels = np.asarray(proxy, np.float32 if scaled else proxy.dtype.newbyteorder("="))
            stream.read(1)  # reaching the end checks gzip's checksum
    except InputError:
        raise
    except (*_GZIP_DAMAGE, ValueError, TypeError) as error:
        raise truncated(source) from error
    return Volume(voxels.reshape(size_ijk, order="F").T, _to_lps_mm(image.affine, int(header["xyzt_units"])))


def _nibabel_image(path: Path, stream: io.BufferedIOBase) -> Any:
    start = stream.read(348)
    version = 1 if start[344:] == b"n+1\0" else 2 if start[4:8] == b"n+2\0" else None
    if version is None:
        raise truncated(f"'{path}'")
    nibabel = _nibabel(path)
    image_type = nibabel.Nifti1Image if version == 1 else nibabel.Nifti2Image
    try:
        return image_type.from_file_map(image_type.make_file_map({"image": stream}), mmap=False)
    except (nibabel.spatialimages.HeaderDataError, nibabel.wrapstruct.WrapStructError) as error:
        raise truncated(f"'{path}'") from error


def _to_lps_mm(ijk_to_ras: np.ndarray, xyzt_units: int) -> np.ndarray:
    matrix = _FLIP_RAS_LPS @ ijk_to_ras
    matrix[:3] *= _MM_PER_UNIT.get(xyzt_units & 7, 1.0)
    return matrix


def _nibabel(path: Path) -> Any:
    try:
        import nibabel
    except ImportError as error:
        raise NibabelMissingError(
            f"'{path.name}' is a kind of NIfTI file that needs the Python package nibabel; install it and try again."
        ) from error
    return nibabel
