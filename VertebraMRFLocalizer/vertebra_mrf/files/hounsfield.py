"""Telling Hounsfield units from other values, on a subsample."""

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.limits import check_ct_voxel_size
from vertebra_mrf.geometry.volume import Volume

_SAMPLES = 50_000


def is_ct(volume: Volume) -> bool:
    """Whether this is a 3D scan in Hounsfield units."""
    return not volume.is_2d and _why_not_hounsfield(volume) is None


def require_ct(volume: Volume) -> None:
    """Refuse a 2D image, an impossible voxel size, or values that are not Hounsfield units. A tight crop passes."""
    if volume.is_2d:
        raise InputError(
            "This is a 2D image and the model needs a 3D CT; give the whole scan (for DICOM, its folder), "
            "or a model trained with the gvf preset."
        )
    check_ct_voxel_size(volume.ijk_to_lps, volume.size_ijk.tolist(), "The scan")
    if cause := _why_not_hounsfield(volume):
        raise InputError(f"The values are not Hounsfield units: {cause}; give the CT as the scanner wrote it.")


def _why_not_hounsfield(volume: Volume) -> str | None:
    """The evidence against Hounsfield units, if there is any. Neither air nor bone need be in view."""
    voxels = volume.voxels_kji
    step = round((voxels.size / _SAMPLES) ** (1 / 3))
    values = voxels[tuple(slice(None, None, max(1, min(step, size // 8))) for size in voxels.shape)]
    # In numpy 2.0, comparing integers with a number outside their type's range makes later threaded work crash.
    values = values.astype(np.float32)
    low, high = float(values.min()), float(values.max())

    def share(start: float, stop: float) -> float:
        return float(((values >= start) & (values <= stop)).mean())

    if share(low, -20) < 0.001:
        return f"they run from about {low:.4g} to {high:.4g}, with no fat or air, as in MR, a mask or a rescaled CT"
    if share(850, 1150) > max(0.1, 3 * share(150, 450)):
        return "soft tissue lies near 1000, so the rescale intercept was lost"
    if low > -900 and high <= 500 and share(low, low) > 0.02 and share(high, high) > 0.001:
        return f"they were cut to a display window of {low:.4g} to {high:.4g}"
    return None
