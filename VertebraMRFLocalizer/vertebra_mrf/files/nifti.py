"""NIfTI. SimpleITK reads the header, or nibabel where it refuses; the voxels are streamed straight into one array.

SimpleITK's own voxel reader is no faster and needs twice the memory. In silence, it also fills a truncated file with
zeros, ignores gzip's checksum, turns NaN into 0 (which is water), and takes `x.nii.gz`'s voxels from `x.nii`.
"""

import gzip
import io
import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.itk import ijk_to_lps_of, read_header
from vertebra_mrf.files.limits import MAX_DEFLATE_RATIO, check_size, no_orientation, truncated
from vertebra_mrf.volume.grid import Volume

_FLIP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and micrometres
_DTYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_CHUNK_VOXELS = 1 << 19


class NibabelMissingError(InputError):
    """This file needs the package nibabel, which is not installed."""


@dataclass(frozen=True)
class _Header:
    size: tuple[int, ...]
    datatype: int
    offset: int
    slope: float
    intercept: float
    is_oriented: bool
    ijk_to_lps: np.ndarray


def is_sheared(ijk_to_world: np.ndarray) -> bool:
    """Whether the axes are further from orthogonal than SimpleITK's NIfTI code accepts."""
    linear = ijk_to_world[:3, :3]
    lengths = np.linalg.norm(linear, axis=0)
    return bool((np.abs(np.triu(linear.T @ linear, 1)) > 5e-5 * np.outer(lengths, lengths)).any())


def read_nifti(path: Path) -> Volume:
    """A .nii or .nii.gz file, placed as Slicer places it unless its sform is sheared. NaN is kept."""
    source = f"'{path}'"
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if zipped else path.open("rb") as stream:
            start = stream.read(540)
            if start[344:348] != b"n+1\0" and start[4:8] != b"n+2\0":
                raise truncated(source)
            header = _itk_header(path) or _nibabel_header(path, start)
            check_size(header.size, source)
            if not header.is_oriented and math.prod(header.size[2:]) > 1:
                raise no_orientation(source)
            if header.datatype not in _DTYPES:
                raise InputError(f"{source} holds colours or complex numbers; export it with grey values.")
            stored = np.dtype(("<" if start[0] else ">") + _DTYPES[header.datatype])  # it starts with its own length
            room = path.stat().st_size * (MAX_DEFLATE_RATIO if zipped else 1)
            if not 0 < header.offset <= room - math.prod(header.size) * stored.itemsize:
                raise truncated(source)
            return Volume(_read_voxels(stream, header, stored), header.ijk_to_lps)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise truncated(source) from error


def write_sheared_nifti(path: Path, volume: Volume) -> None:
    """Write the exact grid as the sform, which SimpleITK would straighten."""
    image = _nibabel(path).Nifti1Image(volume.voxels_kji.T, _FLIP_RAS_LPS @ volume.ijk_to_lps)
    image.set_qform(image.affine, "scanner")  # the nearest orthogonal grid, without which ITK opens nothing
    image.set_sform(_FLIP_RAS_LPS @ volume.ijk_to_lps, "scanner")
    image.header.set_xyzt_units("mm")
    image.to_filename(path)


def _read_voxels(stream: io.BufferedIOBase, header: _Header, stored: np.dtype) -> np.ndarray:
    scaled = math.isfinite(header.slope + header.intercept) and header.slope != 0
    scaled = scaled and (header.slope, header.intercept) != (1, 0)
    dtype = np.float32 if scaled or stored.kind == "f" else stored.newbyteorder("=")
    voxels = np.empty(math.prod(header.size), dtype)
    stream.seek(header.offset)
    for start in range(0, len(voxels), _CHUNK_VOXELS):
        chunk = voxels[start : start + _CHUNK_VOXELS]
        data = stream.read(len(chunk) * stored.itemsize)
        if len(data) < len(chunk) * stored.itemsize:
            raise EOFError
        chunk[:] = np.frombuffer(data, stored)
        if scaled:
            chunk *= header.slope
            chunk += header.intercept
    stream.read(1 << 20)  # gzip compares its checksum on reaching the end
    return voxels.reshape((*header.size, 1, 1)[2::-1])


def _itk_header(path: Path) -> _Header | None:
    if not path.name.endswith((".nii", ".nii.gz", ".NII", ".NII.GZ")):
        return None
    try:
        reader = read_header(path, "NiftiImageIO")
    except InputError:
        return None  # NIfTI-2, or a sheared sform with no qform

    def number(key: str) -> float:
        return float(reader.GetMetaData(key))

    sform = np.array([*(reader.GetMetaData(f"srow_{axis}").split() for axis in "xyz"), (0, 0, 0, 1)], dtype=float)
    sheared = number("sform_code") > 0 and is_sheared(sform)  # SimpleITK would fall back on the qform
    return _Header(
        size=tuple(int(number(f"dim[{axis + 1}]")) for axis in range(int(number("dim[0]")))),
        datatype=int(number("datatype")),
        offset=int(number("vox_offset")),
        slope=number("scl_slope"),
        intercept=number("scl_inter"),
        is_oriented=number("qform_code") > 0 or number("sform_code") > 0,
        ijk_to_lps=_to_lps_mm(sform, int(number("xyzt_units"))) if sheared else ijk_to_lps_of(reader),
    )


def _nibabel_header(path: Path, start: bytes) -> _Header:
    nibabel = _nibabel(path)
    kind = nibabel.Nifti2Header if start[4:8] == b"n+2\0" else nibabel.Nifti1Header
    try:
        header = kind(start[: kind.sizeof_hdr], check=False)
        return _Header(
            size=header.get_data_shape(),
            datatype=int(header["datatype"]),
            offset=header.get_data_offset(),
            slope=float(header["scl_slope"]),
            intercept=float(header["scl_inter"]),
            is_oriented=header["qform_code"] > 0 or header["sform_code"] > 0,
            ijk_to_lps=_to_lps_mm(header.get_best_affine(), int(header["xyzt_units"])),
        )
    except (
        nibabel.spatialimages.HeaderDataError,
        nibabel.wrapstruct.WrapStructError,
        ValueError,
        OverflowError,
    ) as error:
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
