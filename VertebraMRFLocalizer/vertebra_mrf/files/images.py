"""Reading and writing images."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike, atomic_path
from vertebra_mrf.volume.grid import AIR_HU, Volume, affine

ImageSource = PathLike | sitk.Image | Volume

VOLUME_SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd", ".dcm", ".png", ".tif", ".tiff", ".jpg")


class _Buffer:
    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def read_volume(source: ImageSource, *, series: str | None = None) -> Volume:
    """A file, a DICOM folder or an image in memory as a volume. A 2D image is one slice at z = 0."""
    if isinstance(source, Volume):
        return source
    if isinstance(source, sitk.Image):
        image = source
    else:
        try:
            folder = Path(source).is_dir()
            names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(source), series or "") if folder else str(source)
            image = sitk.ReadImage(names)
        except RuntimeError as error:
            raise InputError(f"Cannot read '{source}' as an image; check the path and the file.") from error
    n = image.GetDimension()
    linear, origin = np.eye(3), np.zeros(3)
    linear[:n, :n], origin[:n] = np.reshape(image.GetDirection(), (n, n)) * image.GetSpacing(), image.GetOrigin()
    voxels = np.asarray(_Buffer(image))
    if voxels.dtype.kind == "f" and not np.isfinite(voxels.sum()):
        voxels = np.nan_to_num(voxels, nan=AIR_HU, posinf=AIR_HU, neginf=AIR_HU)
    return Volume(voxels[None] if n == 2 else voxels, affine(linear, origin))


def to_sitk(volume: Volume) -> sitk.Image:
    """A copy of the voxels with their geometry."""
    image = sitk.GetImageFromArray(volume.voxels_kji)
    image.SetSpacing(volume.spacing_mm.tolist())
    image.SetOrigin(volume.ijk_to_lps[:3, 3].tolist())
    image.SetDirection((volume.ijk_to_lps[:3, :3] / volume.spacing_mm).ravel().tolist())
    return image


def write_volume(path: PathLike, volume: Volume) -> None:
    """Write in the format that the suffix names."""
    with atomic_path(path) as temporary:
        sitk.WriteImage(to_sitk(volume), str(temporary), useCompression=True)


def require_ct(volume: Volume) -> None:
    """Refuse a 2D image, or values that are not Hounsfield units."""
    if volume.is_2d:
        raise InputError("This is a 2D image; give a 3D CT scan, or a model trained with the gvf preset.")
    if volume.voxels_kji[::3, ::3, ::3].min() >= 0:
        raise InputError("The values are not Hounsfield units; give the CT as the scanner wrote it.")
