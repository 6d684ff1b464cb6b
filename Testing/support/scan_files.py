"""Scans written as users' files, by pydicom and nibabel, for the readers to read."""

import zipfile

import nibabel
import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileDataset, FileMetaDataset
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ExplicitVRLittleEndian, generate_uid

from vertebra_mrf.geometry.volume import Volume, from_matvec

GRID = from_matvec(np.diag([0.8, 1.2, 2.5]), np.array([-11.0, 7.0, -40.0]))
TILTED_GRID = from_matvec(np.array([[0.8, 0, 0], [0, 1.2 * 0.96, 0], [0, -1.2 * 0.28, 2.5]]), GRID[:3, 3])


def ramp_at(points_lps):
    """A value that tells where a voxel is, so that any misplacement shows."""
    return np.asarray(points_lps) @ (7.0, -11.0, 13.0)


def voxel_centres(volume):
    return volume.to_lps(np.moveaxis(np.indices(volume.voxels_kji.shape)[::-1], 0, -1))


def ramp(ijk_to_lps=GRID, shape_kji=(12, 10, 14)):
    centres = voxel_centres(Volume(np.empty(shape_kji), ijk_to_lps))
    return Volume(np.rint(ramp_at(centres)).astype(np.int16), ijk_to_lps)


def assert_is_ramp(volume, shape_kji=(12, 10, 14)):
    """Every voxel holds the value of its place, to within rounding: 0.1 mm."""
    assert sorted(volume.voxels_kji.shape) == sorted(shape_kji)
    np.testing.assert_allclose(volume.voxels_kji, ramp_at(voxel_centres(volume)), atol=1.05)


def nifti_of(volume, kind=nibabel.Nifti1Image):
    return kind(volume.voxels_kji.T, np.diag([-1, -1, 1, 1]) @ volume.ijk_to_lps)


def write_dicom_series(folder, volume, *, slices=None, number=2, prefix="IM", **tags):
    """Files with no suffix, whose names and instance numbers are not in the order of the slices."""
    folder.mkdir(parents=True, exist_ok=True)
    slices = list(range(len(volume.voxels_kji)) if slices is None else slices)
    paths = []
    for k, label in zip(slices, np.random.default_rng(0).permutation(len(slices)), strict=True):
        paths.append(folder / f"{prefix}{label}")
        file = _image(paths[-1], CTImageStorage, volume.voxels_kji[k] + 1024, number)
        file.InstanceNumber, file.RescaleSlope, file.RescaleIntercept = int(label), 1, -1024
        file.ImagePositionPatient = _decimals(volume.to_lps([0, 0, k]))
        file.ImageOrientationPatient, file.PixelSpacing = _cosines(volume), _decimals(volume.spacing_mm[1::-1])
        for keyword, value in tags.items():
            setattr(file, keyword, value)
        file.save_as(paths[-1])
    return paths


def rewrite(paths, change):
    for path in paths:
        file = pydicom.dcmread(path)
        change(file)
        file.save_as(path)


def zip_folder(folder, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder))
    return path


def write_enhanced_dicom(path, volume, intercepts):
    """One multi-frame file with its frames shuffled, and an intercept for each."""
    order = np.random.default_rng(1).permutation(len(volume.voxels_kji))
    file = _image(path, EnhancedCTImageStorage, volume.voxels_kji[order] - np.reshape(intercepts, (-1, 1, 1)), 2)
    file.NumberOfFrames = len(order)
    file.SharedFunctionalGroupsSequence = _items(
        PlaneOrientationSequence=_items(ImageOrientationPatient=_cosines(volume)),
        PixelMeasuresSequence=_items(PixelSpacing=_decimals(volume.spacing_mm[1::-1])),
    )
    file.PerFrameFunctionalGroupsSequence = [
        _items(
            PlanePositionSequence=_items(ImagePositionPatient=_decimals(volume.to_lps([0, 0, k]))),
            PixelValueTransformationSequence=_items(RescaleSlope=1, RescaleIntercept=int(intercept), RescaleType="HU"),
        )[0]
        for k, intercept in zip(order, intercepts, strict=True)
    ]
    file.save_as(path)


def _image(path, sop_class, pixels, number):
    meta = FileMetaDataset()
    meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID = sop_class, ExplicitVRLittleEndian
    meta.MediaStorageSOPInstanceUID = generate_uid(entropy_srcs=[ascii(path)])
    meta.FileMetaInformationGroupLength = 0
    file = FileDataset(path, {}, file_meta=meta, preamble=bytes(128), is_implicit_VR=False)
    file.SOPClassUID, file.SOPInstanceUID = sop_class, meta.MediaStorageSOPInstanceUID
    file.SeriesNumber, file.SeriesInstanceUID = number, f"1.2.3.{number}"
    file.Modality, file.ImageType = "CT", ["ORIGINAL", "PRIMARY", "AXIAL"]
    file.StudyInstanceUID = "1.2.3"
    file.PatientName, file.SeriesDescription = "Secret^Name", "Secret description"
    file.Rows, file.Columns = pixels.shape[-2:]
    file.SamplesPerPixel, file.PhotometricInterpretation, file.PixelRepresentation = 1, "MONOCHROME2", 1
    file.BitsAllocated, file.BitsStored, file.HighBit = 16, 16, 15
    file.PixelData = pixels.astype("<i2").tobytes()
    return file


def _items(**tags):
    item = Dataset()
    item.update(tags)
    return [item]


def _decimals(values):
    return [f"{value:.5f}" for value in values]


def _cosines(volume):
    return _decimals((volume.ijk_to_lps[:3, :3] / volume.spacing_mm).T[:2].ravel())
