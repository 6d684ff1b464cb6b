"""DICOM segmentations, opened with highdicom and pydicom and laid over their source images."""

import numpy as np
import pydicom
import pytest

from support.scan_files import GRID, TILTED_GRID, ramp, rewrite, write_dicom_series, write_enhanced_dicom, zip_folder
from vertebra_mrf import InputError, Volume, read_volume
from vertebra_mrf.files.dicom_seg import encode_dicom_seg
from vertebra_mrf.segmentation.terminology import mask_segment

highdicom = pytest.importorskip("highdicom")

SEGMENTS = [mask_segment("L1"), mask_segment("L2", "arch", ["Unsure."])]
FRAME = {"FrameOfReferenceUID": "1.2.3.99"}


def labels_for(values):
    """Made from the ramp's own values, so that each source image tells what its mask must be."""
    return np.select([values > -400, values < -620], [20, 121]).astype(np.uint16)


def written(source, tmp_path):
    scan = read_volume(source)
    (tmp_path / "seg.dcm").write_bytes(
        encode_dicom_seg(Volume(labels_for(scan.voxels_kji), scan.ijk_to_lps), SEGMENTS, scan).data
    )
    return highdicom.seg.segread(tmp_path / "seg.dcm")


@pytest.mark.parametrize(
    ("grid", "slices", "zipped"),
    [(GRID, None, False), (TILTED_GRID, None, True), (GRID, [*range(6), *range(7, 12)], False)],
)
def test_each_frame_lies_on_its_own_image(tmp_path, grid, slices, zipped):
    paths = write_dicom_series(tmp_path / "ct", ramp(grid), slices=slices, **FRAME)
    seg = written(zip_folder(tmp_path / "ct", tmp_path / "ct.zip") if zipped else tmp_path / "ct", tmp_path)
    images = [pydicom.dcmread(path) for path in paths]
    uids = [image.SOPInstanceUID for image in images]
    numbers = seg.get_pixels_by_source_instance(uids, combine_segments=True, assert_missing_frames_are_empty=True)
    expected = labels_for(np.array([image.pixel_array - 1024 for image in images]))
    assert set(np.unique(expected)) == {0, 20, 121}
    np.testing.assert_array_equal(np.array([0, 20, 121])[numbers], expected)


def test_it_has_the_study_the_terms_and_the_doubts_and_does_not_spoil_the_scans_folder(tmp_path):
    write_dicom_series(tmp_path, ramp(), **FRAME)
    written(tmp_path, tmp_path)
    seg = pydicom.dcmread(tmp_path / "seg.dcm")
    assert (seg.Modality, seg.StudyInstanceUID, seg.FrameOfReferenceUID) == ("SEG", "1.2.3", "1.2.3.99")
    whole, arch = seg.SegmentSequence
    assert whole.SegmentedPropertyTypeCodeSequence[0].CodeValue == "66794005"
    assert (arch.SegmentLabel, arch.AnatomicRegionSequence[0].CodeMeaning) == ("L2 arch", "L2 vertebra")
    assert arch.SegmentDescription == "Review: Unsure."
    np.testing.assert_array_equal(read_volume(tmp_path).voxels_kji, ramp().voxels_kji)


def test_shuffled_frames_of_one_file(tmp_path):
    write_enhanced_dicom(tmp_path / "ct.dcm", ramp(), [0] * 12)
    rewrite([tmp_path / "ct.dcm"], lambda file: file.update(FRAME))
    image, seg = pydicom.dcmread(tmp_path / "ct.dcm"), written(tmp_path / "ct.dcm", tmp_path)
    numbers = seg.get_pixels_by_source_frame(
        image.SOPInstanceUID, range(1, 13), combine_segments=True, assert_missing_frames_are_empty=True
    )
    np.testing.assert_array_equal(np.array([0, 20, 121])[numbers], labels_for(image.pixel_array))


def test_what_cannot_be_referred_to_is_refused(tmp_path):
    with pytest.raises(InputError, match="give the scan as DICOM"):
        encode_dicom_seg(ramp(), SEGMENTS, ramp())
    write_dicom_series(tmp_path / "ct", ramp())
    with pytest.raises(InputError, match="no FrameOfReferenceUID"):
        written(tmp_path / "ct", tmp_path)
