"""Reading a data set's scans inside Slicer, which has ITK's NIfTI reader but not nibabel."""

import gzip
import io
import math
import zlib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from vertebra_mrf.files.images import read_volume, suffix_of
from vertebra_mrf.files.itk import ijk_to_lps_of, itk_name, read_voxels
from vertebra_mrf.files.limits import check_size, truncated
from vertebra_mrf.geometry.volume import Volume


def read_scan(path: Path) -> Volume:
    """As `read_volume`, but a .nii.gz such as Slicer writes needs nothing installed."""
    if find_spec("nibabel") or not suffix_of(path, (".nii.gz",)) or (reader := _plain_header(path)) is None:
        return read_volume(path)
    check_size(reader.GetSize(), f"'{path}'")
    _require_whole(path, reader)
    return read_volume(read_voxels(reader))


def _plain_header(path: Path) -> sitk.ImageFileReader | None:
    """None unless ITK puts the voxels where the sform does, as it does for every file that it wrote itself."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NiftiImageIO")
    reader.SetFileName(itk_name(path))
    try:
        reader.ReadImageInformation()
        sform_ras = np.array([reader.GetMetaData(f"srow_{axis}").split() for axis in "xyz"], float)
    except RuntimeError:
        return None
    agrees = np.allclose(np.diag([-1, -1, 1]) @ sform_ras, ijk_to_lps_of(reader)[:3], rtol=1e-5, atol=1e-4)
    return reader if agrees and int(reader.GetMetaData("sform_code")) > 0 else None


def _require_whole(path: Path, reader: sitk.ImageFileReader) -> None:
    """ITK ignores gzip's checksum, and fills a short file with zeros."""
    voxel_bytes = math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) // 8
    try:
        with gzip.open(path) as stream:
            length = stream.seek(0, io.SEEK_END)
    except (OSError, EOFError, zlib.error) as error:
        raise truncated(f"'{path}'") from error
    if length < float(reader.GetMetaData("vox_offset")) + voxel_bytes:
        raise truncated(f"'{path}'")
