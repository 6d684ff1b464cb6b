"""The whole localiser on one scan in the forms that users bring."""

import numpy as np
import pytest

from support.scan_files import nifti_of, write_dicom_series, zip_folder
from vertebra_mrf.api.localizing import localize
from vertebra_mrf.geometry.volume import Volume, from_matvec


@pytest.fixture(scope="module")
def clean(demo_volume, demo_result):
    return demo_volume, demo_result.points_lps


def turned_axes(volume, folder):
    linear, origin = volume.ijk_to_lps[:3, :3], volume.to_lps([0, 0, volume.size_ijk[2] - 1])
    return as_nifti(Volume(volume.voxels_kji[::-1].T, from_matvec(linear[:, ::-1] * (-1, 1, 1), origin)), folder)


def tilted(volume):
    """Each slice moves by a whole row, so that the same values stay in the same places."""
    voxels = np.pad(volume.voxels_kji, ((0, 0), (len(volume.voxels_kji), 0), (0, 0)), constant_values=-1000)
    shear = from_matvec(np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1]]), np.array([0, -len(voxels), 0]))
    return Volume(np.array([np.roll(plane, -k, axis=0) for k, plane in enumerate(voxels)]), volume.ijk_to_lps @ shear)


def padded(volume, value):
    voxels = volume.voxels_kji.astype(np.float32)
    rim = np.ones(voxels.shape[1:], bool)
    rim[30:-30, 30:-30] = False
    voxels[rim & (voxels == -1000)] = value
    return Volume(voxels, volume.ijk_to_lps)


def as_nifti(volume, folder):
    nifti_of(volume).to_filename(folder / "ct.nii")
    return folder / "ct.nii"


def as_two_passes(volume, folder):
    """The upper half's field lies four rows further back."""
    half, shift = len(volume.voxels_kji) // 2, from_matvec(np.eye(3), np.array([0, 4, 0]))
    upper = Volume(np.roll(volume.voxels_kji, -4, axis=1), volume.ijk_to_lps @ shift)
    write_dicom_series(folder / "ct" / "0", volume, slices=range(half), AcquisitionNumber=1)
    write_dicom_series(folder / "ct" / "1", upper, slices=range(half, len(upper.voxels_kji)), AcquisitionNumber=2)
    return zip_folder(folder / "ct", folder / "ct.zip")


FORMS = {
    "two passes in a zip": as_two_passes,
    "turned axes": turned_axes,
    "tilted NIfTI": lambda volume, folder: as_nifti(tilted(volume), folder),
    "tilted DICOM": lambda volume, folder: write_dicom_series(folder, tilted(volume))[0].parent,
    "NaN padding": lambda volume, folder: as_nifti(padded(volume, np.nan), folder),
    "-3024 padding": lambda volume, folder: as_nifti(padded(volume, -3024), folder),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_world_points_as_the_clean_file(clean, tmp_path, form):
    volume, expected = clean
    found = localize(FORMS[form](volume, tmp_path)).points_lps
    on_one_side_only = [(found | expected)[label] for label in found.keys() ^ expected.keys()]
    assert all(volume.depth_mm(point) < 5 for point in on_one_side_only)  # within a slice of the scan's end
    distances_mm = [np.linalg.norm(found[label] - expected[label]) for label in expected.keys() & found.keys()]
    assert len(distances_mm) > 30
    assert np.mean(distances_mm) < (0.5 if "tilted" in form else 0.05)
