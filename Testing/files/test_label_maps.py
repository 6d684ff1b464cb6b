"""Other programs' masks, written as they write them, give the published label map."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from support.mask_slips import relabelled
from support.scan_files import nifti_of, ramp, write_dicom_series
from vertebra_mrf import InputError, Volume, read_label_map, read_volume, write_volume
from vertebra_mrf.anatomy.segment_names import part_id_of
from vertebra_mrf.files.images import to_sitk
from vertebra_mrf.files.sources import read_source
from vertebra_mrf.geometry.blobs import thinned
from vertebra_mrf.segmentation.terminology import terminology_entry

# Ours, then TotalSegmentator's name and its ids in versions 1 and 2, from its map_to_binary.py.
THEIRS = {
    18: ("vertebrae_T11", 24, 33),
    19: ("vertebrae_T12", 23, 32),
    20: ("vertebrae_L1", 22, 31),
    21: ("vertebrae_L2", 21, 30),
    22: ("vertebrae_L3", 20, 29),
    23: ("vertebrae_L4", 19, 28),
    24: ("vertebrae_L5", 18, 27),
    26: ("sacrum", 92, 25),
    40: ("hip_left", 90, 77),
    41: ("hip_right", 91, 78),
    42: ("femur_left", 88, 75),
    43: ("femur_right", 89, 76),
}


@pytest.fixture(scope="module")
def published(spine_ct):
    labels = thinned(read_volume(spine_ct.parent / "spine-ct-extra/shapes/ts-s0001_mask.nii.gz"), 4.6)
    assert set(np.unique(labels.voxels_kji)) == {0, *THEIRS}
    return replace(labels, voxels_kji=labels.voxels_kji.astype(np.uint8))


def assert_same(labels, published):
    np.testing.assert_array_equal(labels.voxels_kji, published.voxels_kji)
    np.testing.assert_allclose(labels.ijk_to_lps, published.ijk_to_lps, atol=1e-3)


def with_liver(voxels):
    voxels[20:50, 5:25, 5:25][voxels[20:50, 5:25, 5:25] == 0] = 5
    return voxels


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float64])
def test_verses_ids_stay(published, tmp_path, dtype):
    nibabel.save(nifti_of(replace(published, voxels_kji=published.voxels_kji.astype(dtype))), tmp_path / "a.nii")
    assert_same(read_source(tmp_path / "a.nii").labels, published)


@pytest.mark.parametrize("version", [1, 2])
def test_totalsegmentators_ids_are_told_without_its_table(published, version):
    voxels = with_liver(relabelled(published, {ours: row[version] for ours, row in THEIRS.items()}))
    labels = read_label_map(replace(published, voxels_kji=voxels))
    assert_same(labels, published)
    assert f"version {version}" in labels.notes[0]


def test_totalsegmentators_table_rules(published, tmp_path):
    names = {n: row[0] for n, row in enumerate(THEIRS.values(), 7)} | {5: "liver"}
    voxels = with_liver(relabelled(published, {ours: n for n, ours in enumerate(THEIRS, 7)}))
    image = nifti_of(replace(published, voxels_kji=voxels))
    rows = "".join(f'<Label Key="{n}" Red="1.0" Alpha="1"><![CDATA[{name}]]></Label>\n' for n, name in names.items())
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(0, f"<LabelTable>{rows}</LabelTable>".encode()))
    nibabel.save(image, tmp_path / "total.nii.gz")
    assert_same(read_source(tmp_path / "total.nii.gz").labels, published)


def test_totalsegmentators_folder(published, tmp_path):
    for ours, name in {**{ours: row[0] for ours, row in THEIRS.items()}, 0: "liver", 1: "vertebrae_C1"}.items():
        mask = (published.voxels_kji == ours).astype(np.uint8)
        nibabel.save(nifti_of(replace(published, voxels_kji=mask)), tmp_path / f"{name}.nii.gz")
    assert_same(read_source(tmp_path).labels, published)
    assert set(np.unique(read_label_map(tmp_path / "vertebrae_L3.nii.gz").voxels_kji)) == {0, 22}


def test_a_segmentation_file_in_layers_is_read_by_its_names(published, tmp_path):
    layers = np.stack([published.voxels_kji == label for label in (22, 26, 42)], axis=-1).astype(np.uint8)
    image = sitk.GetImageFromArray(layers, isVector=True)
    image.CopyInformation(to_sitk(published))
    for n, name in enumerate(["L3 vertebra", "Sacrum", "Tumour"]):
        for key, value in {"Name": name, "Layer": n, "LabelValue": 1}.items():
            image.SetMetaData(f"Segment{n}_{key}", str(value))
    sitk.WriteImage(image, tmp_path / "a.seg.nrrd", useCompression=True)
    labels = read_source(tmp_path / "a.seg.nrrd").labels
    np.testing.assert_array_equal(labels.voxels_kji, 22 * layers[..., 0] + 26 * layers[..., 1])
    assert "'Tumour'" in labels.notes[0]


@pytest.mark.parametrize(
    ("name", "term", "label"),
    [
        ("Th12", "", 19),
        ("L3 arch", "", 122),
        ("left hip", "", 40),
        ("L3 screw", "", 0),
        ("Segment_1", terminology_entry("L2", "disc"), 221),
        ("L4", terminology_entry("L3"), 23),
    ],
)
def test_segments_names(name, term, label):
    assert part_id_of(name, term) == label


def test_masks_that_leave_their_ids_in_doubt_are_refused(published):
    with pytest.raises(InputError, match="one label for everything"):
        read_label_map(replace(published, voxels_kji=(published.voxels_kji > 0).astype(np.uint8)))
    upwards = dict.fromkeys(THEIRS, 0) | {ours: 25 - ours for ours in range(18, 25)}
    with pytest.raises(InputError, match="out of order"):
        read_label_map(replace(published, voxels_kji=relabelled(published, upwards)))
    with pytest.raises(InputError, match="not a label map"):
        read_label_map(ramp())


def test_scans_and_landmarks_are_told_from_masks(demo_volume, demo_result, tmp_path):
    unsigned = Volume((demo_volume.voxels_kji.clip(-1024) + 1024).astype(np.uint16), demo_volume.ijk_to_lps)
    write_volume(tmp_path / "ct.nrrd", ramp())
    demo_result.save(tmp_path / "a.mrk.json")
    assert all(read_source(scan).scan for scan in (demo_volume, unsigned, tmp_path / "ct.nrrd"))
    assert read_source(tmp_path / "a.mrk.json").landmarks.vertebrae


@pytest.mark.parametrize(("agent", "given"), [("Omnipaque 350", True), ("NONE", False), ("", False)])
def test_dicom_gives_the_protocol(tmp_path, agent, given):
    write_dicom_series(tmp_path, ramp(), KVP=100, SliceThickness=3, ContrastBolusAgent=agent)
    scan = read_source(tmp_path).scan
    assert (scan.tube_voltage_kv, scan.slice_thickness_mm, scan.contrast_given, scan.series) == (100, 3, given, "2")
