"""NIfTI 1 and 2, as one file or as a .hdr and .img pair, through nibabel. The sform rules over the qform and pixdim."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.deflating import gzip_of
from vertebra_mrf.files.inflating import inflated, is_zipped
from vertebra_mrf.files.limits import (
    MAX_DEFLATE_RATIO,
    check_geometry,
    check_size,
    no_orientation,
    spans_volume,
    truncated,
)
from vertebra_mrf.geometry.volume import Volume, apply_affine, box_corners

HEADER_SUFFIXES = (".hdr", ".hdr.gz")
VOXEL_SUFFIXES = (".img", ".img.gz")

_FLIP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and micrometres
_QUATERNION = ("quatern_b", "quatern_c", "quatern_d")
_PLACEMENT = (
    *("qform_code", *_QUATERNION, "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z", "pixdim", "xyzt_units"),
)
_CHUNKS, _LEAST_CHUNK_BYTES = 48, 1 << 18
_AGREEMENT_MM = 1.0  # a quaternion in single precision is good to about half of this across a body


class NibabelMissingError(InputError):
    """This file needs the package nibabel, which is not installed."""


def pair_of(path: Path) -> tuple[Path, Path]:
    """The file of the header and that of the voxels, given either. For a .nii they are the same."""
    for own, others in ((HEADER_SUFFIXES, VOXEL_SUFFIXES), (VOXEL_SUFFIXES, HEADER_SUFFIXES)):
        for n, suffix in enumerate(own):
            if path.name.lower().endswith(suffix):
                other = _sibling(path, path.name[: -len(suffix)], (others[n], others[1 - n]))
                return (path, other) if own is HEADER_SUFFIXES else (other, path)
    return path, path


def read_nifti(path: Path) -> Volume:
    """Read a NIfTI file, with a note if its header places the volume in two ways. NaN is kept."""
    source, nibabel = f"'{path}'", _nibabel()
    header_path, voxel_path = pair_of(path)
    if missing := [part.name for part in (header_path, voxel_path) if not part.exists()]:
        raise InputError(f"{source} is one half of a pair; put '{missing[0]}' beside it.")
    try:
        header = _read_header(header_path, is_pair=header_path != voxel_path)
        size = header.get_data_shape()
        check_size(size, source)
        ijk_to_lps, notes = _placement(header, source)
        check_geometry(ijk_to_lps, (*size, 1, 1)[:3], source)
        if header.get_data_dtype().kind not in "iuf":
            raise InputError(f"{source} holds colours or complex numbers; export it with grey values.")
        voxels = _read_voxels(voxel_path, header)
    except InputError:
        raise
    except (
        *(nibabel.spatialimages.HeaderDataError, nibabel.wrapstruct.WrapStructError),
        *(EOFError, zlib.error, gzip.BadGzipFile, KeyError, ValueError, OverflowError),
    ) as error:
        raise truncated(source) from error
    return Volume(voxels, ijk_to_lps, notes=notes, nifti_header={key: header[key].tolist() for key in _PLACEMENT})


def nifti_extensions(path: Path) -> list[bytes]:
    """The contents of the header's extensions, of a file that `read_nifti` has read. Damaged ones count as none."""
    header_path, voxel_path = pair_of(path)
    kind = type(_read_header(header_path, is_pair=header_path != voxel_path))
    with _opened(header_path) as stream, suppress(_nibabel().spatialimages.HeaderDataError, ValueError):
        contents = [extension.get_content() for extension in kind.from_fileobj(stream, check=False).extensions]
        return [content for content in contents if isinstance(content, bytes)]
    return []


def encode_nifti(volume: Volume, *, zipped: bool, comment: str = "") -> bytes:
    """A NIfTI-1 file, placed by the header that the volume came with if that still describes its grid."""
    image = _nibabel().Nifti1Image(volume.voxels_kji.T, None, dtype=volume.voxels_kji.dtype)
    if volume.nifti_header and _describes(volume.nifti_header, volume):
        for key, value in volume.nifti_header.items():
            image.header[key] = value
    else:
        ijk_to_ras = _FLIP_RAS_LPS @ volume.ijk_to_lps
        image.header.set_qform(ijk_to_ras, "scanner")  # the nearest orthogonal grid, without which ITK opens nothing
        image.header.set_sform(ijk_to_ras, "scanner")
        image.header.set_xyzt_units("mm")
    if comment:
        image.header.extensions.append(_nibabel().nifti1.Nifti1Extension("comment", comment.encode()))
    image.header.set_slope_inter(1, 0)
    image.header.write_to(header := io.BytesIO())
    start = header.getvalue().ljust(image.header.get_data_offset(), b"\0")
    values = volume.voxels_kji.astype(image.get_data_dtype(), copy=False)
    return gzip_of(start, values) if zipped else start + values.tobytes()


def _sibling(path: Path, stem: str, suffixes: tuple[str, str]) -> Path:
    """The first that exists, with its suffix in any case."""
    for suffix in suffixes:
        if (exact := path.with_name(stem + suffix)).exists():
            return exact
        for other in sorted(path.parent.iterdir()):
            if other.name.startswith(stem) and other.name[len(stem) :].lower() == suffix:
                return other
    return path.with_name(stem + suffixes[0])


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedIOBase]:
    """Unzipped if its content says so, whatever its name."""
    with path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if is_zipped(file) else file


def _read_header(path: Path, *, is_pair: bool) -> Any:
    nibabel = _nibabel()
    with _opened(path) as stream:
        start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr], check=False)  # its repairs would invent a voxel size of 1
            header["vox_offset"] = max(header["vox_offset"], 0 if is_pair else kind.single_vox_offset)
            header["scl_inter"] = header["scl_inter"] if np.isfinite(header["scl_inter"]) else 0
            return header
    if nibabel.AnalyzeHeader.may_contain_header(start):
        raise no_orientation(f"'{path}'")
    raise truncated(f"'{path}'")


def _placement(header: Any, source: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """The map from voxels to LPS millimetres, and what the user should know of it."""
    size = np.array((*header.get_data_shape(), 1, 1)[:3])
    sform, qform = _forms(header)
    ijk_to_lps = qform if sform is None else sform
    if ijk_to_lps is None:
        if size[2] > 1:
            raise no_orientation(source)
        return np.diag([*(_pixdim_mm(header)[:2]), 1.0, 1.0]), ()
    if header["dim"][0] < 3:
        ijk_to_lps[2], ijk_to_lps[:2, 2] = (0, 0, 1, 0), 0
        return ijk_to_lps, ()
    elsewhere = "so a viewer that goes by the {} shows the scan elsewhere than these results."
    if sform is None:
        unusable = "The sform of this NIfTI file is unusable, so its qform was used."
        return ijk_to_lps, (unusable,) if header["sform_code"] > 0 else ()
    if qform is not None:
        corners = box_corners(np.zeros(3), size - 1)
        apart_mm = np.linalg.norm(apply_affine(sform, corners) - apply_affine(qform, corners), axis=1).max()
        if apart_mm > _AGREEMENT_MM:
            cause = f"The qform and sform of this NIfTI file disagree by up to {apart_mm:.0f} mm"
            return sform, (f"{cause}; the sform was used, {elsewhere.format('qform')}",)
    if (np.abs(np.linalg.norm(sform[:3, :3], axis=0) - _pixdim_mm(header)) * (size - 1)).max() > _AGREEMENT_MM:
        cause = "The voxel size (pixdim) and sform of this NIfTI file disagree"
        return sform, (f"{cause}; the sform was used, {elsewhere.format('voxel size')}",)
    return sform, ()


def _forms(header: Any) -> list[np.ndarray | None]:
    """The sform and the qform in LPS millimetres. One that is not set, or that spans no volume, is None."""
    # nibabel refuses what the standard's own library accepts: a qfac of 0, and a quaternion rounded to above 1.
    lenient, length = header.copy(), math.hypot(*(float(header[key]) for key in _QUATERNION))
    lenient["pixdim"][:4] = (-1 if header["pixdim"][0] < 0 else 1, *np.abs(header["pixdim"][1:4]))
    if math.prod(header.get_data_shape()[2:]) == 1 and not header["pixdim"][3]:
        lenient["pixdim"][3] = 1
    for key in _QUATERNION if 1 < length < 1.01 else ():
        lenient[key] = header[key] / length
    forms: list[np.ndarray | None] = [None, None]
    for n, (code, form) in enumerate((("sform_code", lenient.get_sform), ("qform_code", lenient.get_qform))):
        with suppress(ValueError), np.errstate(invalid="ignore"):
            if header[code] > 0 and spans_volume(ijk_to_ras := form()):
                forms[n] = np.diag([_mm_per_unit(header)] * 3 + [1.0]) @ _FLIP_RAS_LPS @ ijk_to_ras
    return forms


def _mm_per_unit(header: Any) -> float:
    return _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)


def _pixdim_mm(header: Any) -> np.ndarray:
    return np.abs(header["pixdim"][1:4].astype(float)) * _mm_per_unit(header)


def _describes(fields: Mapping[str, Any], volume: Volume) -> bool:
    header = _nibabel().Nifti1Header()
    header.set_data_shape(volume.voxels_kji.T.shape)
    for key, value in fields.items():
        header[key] = value
    form = next((form for form in _forms(header) if form is not None), None)
    return form is not None and np.allclose(form, volume.ijk_to_lps, rtol=1e-5, atol=1e-4)


def _read_voxels(path: Path, header: Any) -> np.ndarray:
    """In pieces: all at once, nibabel holds two copies, and scales them in double precision."""
    size, stored, offset = header.get_data_shape(), header.get_data_dtype(), header.get_data_offset()
    slope, intercept = header.get_slope_inter()
    scaled = _nibabel().volumeutils.apply_read_scaling
    scaling, count = (slope or 1.0, intercept or 0.0), math.prod(size)
    with path.open("rb") as file:
        most_bytes = path.stat().st_size * (MAX_DEFLATE_RATIO if is_zipped(file) else 1)
    if offset + count * stored.itemsize > most_bytes:
        raise truncated(f"'{path}'")
    with inflated(path) as stream:
        voxels = np.empty(count, np.float32 if scaling != (1, 0) or stored.kind == "f" else stored.newbyteorder("="))
        done, rest, chunk = 0, b"", max(voxels.nbytes // _CHUNKS, _LEAST_CHUNK_BYTES)
        while offset and (skipped := stream.read(min(offset, chunk))):
            offset -= len(skipped)
        while done < count and (data := stream.read(min((count - done) * stored.itemsize - len(rest), chunk))):
            data = rest + data if rest else data
            values = np.frombuffer(data, stored, len(data) // stored.itemsize)
            voxels[done : done + len(values)] = scaled(values, *scaling)
            done, rest = done + len(values), bytes(data[values.nbytes :])
        if done < count:
            raise truncated(f"'{path}'")
        stream.read(1 << 20)  # gzip compares its checksum on reaching the end
    return voxels.reshape((*size, 1, 1)[2::-1])


def _nibabel() -> Any:
    try:
        import nibabel
    except ImportError as error:
        raise NibabelMissingError("A NIfTI file needs the Python package nibabel; install it and try again.") from error
    return nibabel
