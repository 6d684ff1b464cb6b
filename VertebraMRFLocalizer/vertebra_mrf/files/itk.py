"""Between SimpleITK and `Volume`. It is imported on use, as NIfTI and plain DICOM are read without it."""

from __future__ import annotations

import locale
import sys
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.limits import check_size, time_series, truncated
from vertebra_mrf.geometry.volume import Volume, from_matvec

if TYPE_CHECKING:
    import SimpleITK as sitk

_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


class _Buffer:
    """As the base of an array, this keeps the image alive; SimpleITK's own view would dangle."""

    def __init__(self, image: sitk.Image) -> None:
        import SimpleITK as sitk

        self.image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def is_sitk_image(source: object) -> TypeGuard[sitk.Image]:
    module = sys.modules.get("SimpleITK")
    return isinstance(source, getattr(module, "Image", ()))


def itk_name(path: Path) -> str:
    """The path as SimpleITK takes it. Every path that goes to SimpleITK must pass through here."""
    name = str(path)
    if name.encode(errors="replace").decode() != name:
        raise InputError(f"The path {name!a} is not valid Unicode; rename the file or folder.")
    if sys.platform == "win32" and not name.isascii():
        # ITK hands UTF-8 to fopen, which decodes it by the C locale. LC_ALL would change the decimal point too.
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")
    return name


def read_header(path: Path, image_io: str) -> sitk.ImageFileReader:
    """Read an image's header.

    A reader that knows the header, whose size has been checked. Naming the IO makes the suffix's case irrelevant.
    """
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(itk_name(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise truncated(f"'{path}'") from error
    check_size(reader.GetSize(), f"'{path}'")
    return reader


def read_voxels(reader: sitk.ImageFileReader) -> Volume:
    """Read the voxels of a file whose header `read_header` has read."""
    return from_sitk(_execute(reader), f"'{reader.GetFileName()}'")


def read_channels(reader: sitk.ImageFileReader) -> np.ndarray:
    """Read the (k, j, i, channel) values of a file whose header `read_header` has read."""
    return _channels_of(_execute(reader))


def _execute(reader: sitk.ImageFileReader) -> sitk.Image:
    try:
        return reader.Execute()
    except RuntimeError as error:
        if "allocate memory" in str(error):
            raise MemoryError from error
        raise truncated(f"'{reader.GetFileName()}'") from error


def _channels_of(image: sitk.Image) -> np.ndarray:
    return np.asarray(_Buffer(image)).reshape(*(*image.GetSize(), 1)[2::-1], -1)


def from_sitk(image: sitk.Image, source: str) -> Volume:
    """Wrap a SimpleITK image as a volume, without copying. A colour picture turns grey."""
    check_size(image.GetSize(), source)
    return Volume(grey(_channels_of(image), source), ijk_to_lps_of(image))


def grey(voxels_kjic: np.ndarray, source: str) -> np.ndarray:
    """The luminance of an RGB or RGBA picture; a view of the first channel if there are fewer than three."""
    channels = voxels_kjic.shape[-1]
    if channels > (4 if len(voxels_kjic) == 1 else 1):
        raise time_series(source, channels)
    if voxels_kjic.dtype.kind == "c":
        raise time_series(source, 2)
    return voxels_kjic[..., :3] @ _LUMINANCE if channels >= 3 else voxels_kjic[..., 0]


def ijk_to_lps_of(image: sitk.Image | sitk.ImageFileReader) -> np.ndarray:
    """The 4 x 4 geometry of the first three axes. A 2D image lies at z = 0."""
    dimension = image.GetDimension()
    n = min(dimension, 3)
    linear, origin = np.eye(3), np.zeros(3)
    linear[:n, :n] = (np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing())[:n, :n]
    origin[:n] = image.GetOrigin()[:n]
    return from_matvec(linear, origin)
