import shutil
import tarfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from support.scan_files import (
    GRID,
    TILTED_GRID,
    assert_is_ramp,
    ramp,
    rewrite,
    write_dicom_series,
    write_enhanced_dicom,
)
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dicom_series import SeveralSeriesError
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.geometry.volume import from_matvec

SAGITTAL_GRID = from_matvec(np.array([[0, 0, 2.5], [0.8, 0, 0], [0, -1.2, 0]]), GRID[:3, 3])
SKEWED_GRID = from_matvec(GRID[:3, :3] + np.array([[0, 0.004, 0], [0, 0, 0], [0, 0, 0]]), GRID[:3, 3])


@pytest.mark.parametrize("grid", [GRID, TILTED_GRID, SAGITTAL_GRID, SKEWED_GRID])
def test_shuffled_files_without_a_suffix(tmp_path, grid):
    write_dicom_series(tmp_path / "患者 1" / "series", ramp(grid))
    assert_is_ramp(read_volume(tmp_path / "患者 1" / "series"))
    assert_is_ramp(read_volume(tmp_path))


@pytest.mark.parametrize("slices", [[0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11], [0, 2, 4, 6, 7, 8, 9, 10, 11]])
@pytest.mark.parametrize("grid", [GRID, TILTED_GRID])
def test_missing_and_uneven_slices_stay_in_place(tmp_path, slices, grid):
    write_dicom_series(tmp_path, ramp(grid), slices=slices)
    assert_is_ramp(read_volume(tmp_path))


def test_a_wide_gap_is_not_bridged(tmp_path):
    write_dicom_series(tmp_path, ramp(), slices=[0, 1, 2, 10, 11])
    with pytest.raises(InputError, match="gap of 20 mm"):
        read_volume(tmp_path)


def test_scouts_copies_and_stray_files_are_ignored(tmp_path):
    paths = write_dicom_series(tmp_path, ramp())
    write_dicom_series(
        tmp_path, ramp(SAGITTAL_GRID), number=1, prefix="S", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]
    )
    write_dicom_series(tmp_path, ramp(SAGITTAL_GRID), slices=[3], prefix="KEY")
    write_dicom_series(tmp_path, ramp(), slices=[0], number=99, prefix="DOSE", ImagePositionPatient=None)
    shutil.copy(paths[3], tmp_path / "copy.DCM")
    (tmp_path / "._IM1").write_bytes(paths[0].read_bytes()[:200])
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "empty").touch()
    assert_is_ramp(read_volume(tmp_path))


def test_a_broken_scout_does_no_harm(tmp_path):
    write_dicom_series(tmp_path, ramp())
    (scout,) = write_dicom_series(tmp_path, ramp(SAGITTAL_GRID), slices=[0], number=1, prefix="S")
    scout.write_bytes(scout.read_bytes()[:-50])
    assert_is_ramp(read_volume(tmp_path))


def test_several_series_are_listed_without_free_text_and_can_be_chosen(tmp_path):
    write_dicom_series(tmp_path, ramp(), slices=range(8), number=2)
    write_dicom_series(tmp_path, ramp(SAGITTAL_GRID), number=10, prefix="B")
    with pytest.raises(SeveralSeriesError, match=r"--series: 2 \(CT, 8 axial .*, 10 \(CT, 12 sagittal") as caught:
        read_volume(tmp_path)
    assert list(caught.value.choices) == ["2", "10"]
    assert "Secret" not in str(caught.value)
    assert_is_ramp(read_volume(tmp_path, series="2"), (8, 10, 14))
    for choice in ("10", "1.2.3.10", "largest"):
        assert_is_ramp(read_volume(tmp_path, series=choice))
    with pytest.raises(InputError, match="no series '7'"):
        read_volume(tmp_path, series="7")


def test_acquisitions_over_the_same_ground_are_a_choice(tmp_path):
    write_dicom_series(tmp_path, ramp(), AcquisitionNumber=1)
    later = ramp(from_matvec(GRID[:3, :3], GRID[:3, 3] + (0, 0, 1)))
    write_dicom_series(tmp_path, later, slices=range(9), prefix="B", AcquisitionNumber=2)
    with pytest.raises(SeveralSeriesError) as caught:
        read_volume(tmp_path)
    assert list(caught.value.choices) == ["2.1", "2.2"]
    assert_is_ramp(read_volume(tmp_path, series="2.2"), (9, 10, 14))


def test_consecutive_acquisitions_are_one_scan(tmp_path):
    write_dicom_series(tmp_path, ramp(), slices=range(7), AcquisitionNumber=1)
    write_dicom_series(tmp_path, ramp(), slices=range(6, 12), prefix="B", AcquisitionNumber=2)
    assert_is_ramp(read_volume(tmp_path))


def test_a_time_series_is_refused(tmp_path):
    for phase in range(3):
        write_dicom_series(tmp_path, ramp(), prefix=f"P{phase}-", RescaleIntercept=phase)
    with pytest.raises(InputError, match="time series or has 3"):
        read_volume(tmp_path)


@pytest.mark.parametrize("intercepts", [[-1024] * 12, range(-1024, -904, 10)])
def test_enhanced_multi_frame(tmp_path, intercepts):
    write_enhanced_dicom(tmp_path / "volume", ramp(TILTED_GRID), list(intercepts))
    assert_is_ramp(read_volume(tmp_path / "volume"))
    assert_is_ramp(read_volume(tmp_path))


def test_a_fractional_slope(tmp_path):
    def quarter(file):
        file.PixelData, file.RescaleSlope = (file.pixel_array * 4).tobytes(), 0.25

    rewrite(write_dicom_series(tmp_path, ramp()), quarter)
    assert_is_ramp(read_volume(tmp_path))


@pytest.mark.parametrize("compressed", [False, True])
def test_a_truncated_slice_is_named(tmp_path, compressed):
    paths = write_dicom_series(tmp_path, ramp())
    if compressed:
        rewrite(paths, lambda file: file.compress(pydicom.uid.RLELossless))
    assert_is_ramp(read_volume(tmp_path))
    paths[4].write_bytes(paths[4].read_bytes()[:-40])
    with pytest.raises(InputError, match=f"{paths[4].name}' is truncated"):
        read_volume(tmp_path)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"ImageOrientationPatient": None}, "no orientation"),
        ({"PixelSpacing": None}, "no orientation"),
        ({"Rows": 9000, "Columns": 9000}, "truncated"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "only scout"),
    ],
)
def test_bad_headers_are_explained(tmp_path, tags, message):
    write_dicom_series(tmp_path, ramp(), **tags)
    with pytest.raises(InputError, match=message):
        read_volume(tmp_path)


def test_a_folder_without_dicom_is_explained(tmp_path):
    with pytest.raises(InputError, match="no DICOM image"):
        read_volume(tmp_path)


def test_one_file_is_a_2d_image_at_zero(tmp_path):
    (path,) = write_dicom_series(tmp_path, ramp(SAGITTAL_GRID), slices=[5])
    volume = read_volume(path)
    assert (volume.voxels_kji == ramp(SAGITTAL_GRID).voxels_kji[5:6]).all()
    np.testing.assert_allclose(volume.to_lps([10, 10, 0]), [8, 12, 0])
    with pytest.raises(InputError, match="its folder"):
        require_ct(volume)


def test_a_scanner_s_series_agrees_with_simpleitk(spine_ct, tmp_path):
    with tarfile.open(spine_ct.parent / "spine-ct-extra" / "crlm-1004-dicom.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    volume = read_volume(tmp_path)
    expected = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "crlm-1004")))
    assert (volume.voxels_kji == sitk.GetArrayViewFromImage(expected)).all()
    np.testing.assert_allclose(volume.to_lps([50, 60, 40]), expected.TransformIndexToPhysicalPoint([50, 60, 40]))
    require_ct(volume)
