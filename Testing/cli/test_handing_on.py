"""The commands that correct names and hand results on, with their outputs opened by other libraries."""

import json
from dataclasses import replace

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import trimesh
from PIL import Image

from support.mask_slips import SLIPS, relabelled
from support.scan_files import write_dicom_series
from vertebra_mrf import Localization, axial_slice, read_label_map, read_landmarks, read_volume, write_volume
from vertebra_mrf.cli.main import main
from vertebra_mrf.files.images import to_sitk
from vertebra_mrf.files.ownership import holds_other_work
from vertebra_mrf.geometry.blobs import thinned


def run(line):
    return main(line.split())


@pytest.fixture(scope="module")
def case(demo_volume, demo_result, tmp_path_factory):
    """L2 to L4, as NIfTI and as DICOM."""
    folder, three = tmp_path_factory.mktemp("case"), Localization(demo_result.vertebrae[5:8])
    scan = demo_volume.crop(list(three.points_lps.values()), 15)
    write_volume(folder / "ct.nii", scan)
    write_dicom_series(folder / "dicom", scan, FrameOfReferenceUID="1.2.3.99")
    three.save(folder / "ct.mrk.json")
    demo_result.save(folder / "all.mrk.json")
    return folder


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_case(case, tmp_path, monkeypatch):
    for path in case.iterdir():
        (tmp_path / path.name).symlink_to(path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def mask(spine_ct):
    """T11 to the sacrum, with hips and femora."""
    return thinned(read_label_map(spine_ct.parent / "spine-ct-extra/shapes/ts-s0001_mask.nii.gz"), 3.1)


def levels_in(path):
    return " ".join(vertebra.level for vertebra in read_landmarks(path).vertebrae)


def test_landmarks_are_renamed_and_then_count_as_a_persons_work(capsys):
    assert run("rename all.mrk.json l1=T13 -o new.mrk.json") == 0
    assert levels_in("new.mrk.json") == "T9 T10 T11 T12 T13 L1 L2 L3 L4 S1"
    assert "L5  is now L4" in capsys.readouterr().out
    before, after = (read_landmarks(name).points_lps for name in ("all.mrk.json", "new.mrk.json"))
    np.testing.assert_array_equal(after["L2-SP"], before["L3-SP"])
    assert run("rename all.mrk.json L5=L6 --only -o new.mrk.json") == 2
    assert run("rename all.mrk.json L5=L6 --only -o new.mrk.json --overwrite") == 0
    assert levels_in("new.mrk.json").endswith("L4 L6 S1")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("all.mrk.json C3=C4", "no C3 to rename"),
        ("all.mrk.json L2=L3 --only", "Two vertebrae would be L3"),
        ("all.mrk.json L2", "OLD=NEW"),
        ("ct.nii L2=L3", "is a scan"),
    ],
)
def test_a_renaming_that_cannot_be_is_refused(words, message, capsys, tmp_path):
    assert run(f"rename {words} -o new.mrk.json") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "new.mrk.json").exists()


@pytest.mark.parametrize(
    ("wrong", "words", "name"),
    [
        ({18: 17, 19: 18, 20: 19, 21: 20, 22: 21, 23: 22, 24: 23}, "L2=L3", "new.nii.gz"),
        ({18: 17, 19: 18, 20: 19}, "L3=L3", "new.nii"),  # a skipped name
        ({21: 22, 22: 21}, "L2=L3 L3=L2", "new.seg.nrrd"),
    ],
)
def test_a_masks_names_are_put_right(mask, wrong, words, name):
    write_volume("wrong.nii", replace(mask, voxels_kji=relabelled(mask, wrong)))
    assert run(f"rename wrong.nii {words} -o {name}") == 0
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(name)), mask.voxels_kji)
    np.testing.assert_array_equal(read_label_map(name).voxels_kji, mask.voxels_kji)


def test_a_split_vertebra_is_joined(mask):
    write_volume("wrong.nii", replace(mask, voxels_kji=SLIPS["a third given to the neighbour"][0](mask, [24, 25])))
    assert run("rename wrong.nii L6=L5 --only -o new.nii") == 0
    np.testing.assert_array_equal(read_volume("new.nii").voxels_kji, mask.voxels_kji)


def test_the_slice_is_the_dicom_image_through_the_body(capsys, tmp_path):
    for name in ("L3.nii.gz", "L3.png", "L3.dcm --report L3.json"):
        assert run(f"slice dicom --level l3 --landmarks ct.mrk.json -o {name}") == 0
    points = read_landmarks("ct.mrk.json").points_lps
    z_mm = np.mean([points[f"L3-{code}"][2] for code in ("PS", "AS", "PI", "AI")])
    image = min(map(pydicom.dcmread, tmp_path.glob("dicom/*")), key=lambda f: abs(f.ImagePositionPatient[2] - z_mm))
    report, values = json.loads((tmp_path / "L3.json").read_bytes()), nibabel.load("L3.nii.gz")
    assert (report["instance_number"], report["sop_instance_uid"]) == (image.InstanceNumber, image.SOPInstanceUID)
    assert report["z_mm"] == pytest.approx(image.ImagePositionPatient[2], abs=0.01)
    assert pydicom.dcmread("L3.dcm") == pydicom.dcmread(report["dicom_file"]) == image
    np.testing.assert_array_equal(values.get_fdata()[..., 0].T, image.pixel_array - 1024)
    np.testing.assert_allclose(values.affine[:3, 3] * (-1, -1, 1), image.ImagePositionPatient, atol=0.01)
    window = ((image.pixel_array - 1024.0 + 160) / 400).clip(0, 1) * 255
    np.testing.assert_allclose(np.asarray(Image.open("L3.png")), window, atol=1.5)
    printed = capsys.readouterr().out
    assert f"instance {image.InstanceNumber}" in printed
    assert image.SOPInstanceUID not in printed


def test_the_slice_is_axial_in_any_order_of_axes_and_is_never_made_up(capsys):
    upright = axial_slice("ct.nii", "L3", "ct.mrk.json")
    sagittal = axial_slice(sitk.DICOMOrient(to_sitk(read_volume("ct.nii")), "PIR"), "L3", "ct.mrk.json")
    assert (sagittal.axis, sagittal.z_mm) == (1, pytest.approx(upright.z_mm))
    np.testing.assert_array_equal(sagittal.image.voxels_kji[0].T[:, ::-1], upright.image.voxels_kji[0])
    np.testing.assert_allclose(sagittal.image.bounds_lps, upright.image.bounds_lps, atol=1e-3)
    assert run("slice ct.nii --level T4 --landmarks ct.mrk.json -o T4.png") == 1
    assert "shows L2 L3 L4" in capsys.readouterr().err


def test_the_straightened_image_has_the_scans_values_at_the_landmarks():
    assert run("straighten ct.nii --landmarks ct.mrk.json -o s.nii --points s.mrk.json") == 0
    assert run("straighten ct.nii --landmarks ct.mrk.json -o s.png") == 0

    def values(name):
        image = sitk.Cast(sitk.ReadImage(f"{name}.nii"), sitk.sitkFloat32)
        return [
            image.EvaluateAtPhysicalPoint(p.tolist()) for p in read_landmarks(f"{name}.mrk.json").points_lps.values()
        ]

    assert np.abs(np.subtract(values("s"), values("ct"))).mean() < 30 < np.std(values("ct"))
    assert np.asarray(Image.open("s.png")).std() > 20


def test_centroids_are_written_and_their_names_rule(tmp_path):
    assert run("localize ct.nii -o a.mrk.json --centroids a_ctd.json") == 0
    head, *entries = json.loads((tmp_path / "a_ctd.json").read_bytes())
    chosen = [entry | {"label": entry["label"] - 1} for entry in entries if entry["label"] in (21, 22)]
    (tmp_path / "b_ctd.json").write_text(json.dumps([head, *chosen]))
    assert run("localize ct.nii -o b.mrk.json --from-centroids b_ctd.json") == 0
    assert levels_in("b.mrk.json") == "L1 L2"
    before, after = (read_landmarks(name).points_lps for name in ("a.mrk.json", "b.mrk.json"))
    np.testing.assert_array_equal(after["L2-PS"], before["L3-PS"])


def test_each_level_gets_a_mask_under_totalsegmentators_name(tmp_path):
    assert run("segment ct.nii --landmarks ct.mrk.json -o all.nii --masks masks") == 0
    ids = nibabel.load("all.nii")
    assert {path.name for path in tmp_path.glob("masks/*")} == {f"vertebrae_L{n}.nii.gz" for n in (2, 3, 4)}
    one = nibabel.load("masks/vertebrae_L3.nii.gz")
    np.testing.assert_array_equal(one.get_fdata(), ids.get_fdata() == 22)
    np.testing.assert_array_equal(one.affine, nibabel.load("ct.nii").affine)
    np.testing.assert_array_equal(read_label_map("masks").voxels_kji.T, ids.get_fdata())
    assert run("segment ct.nii --landmarks ct.mrk.json -o all.dcm") == 2


def test_parts_points_surfaces_and_dicom_show_the_same_vertebrae(tmp_path):
    highdicom = pytest.importorskip("highdicom")
    outputs = "-o all.dcm --parts parts.seg.nrrd --points points.mrk.json --meshes meshes"
    assert run(f"segment dicom --landmarks ct.mrk.json {outputs}") == 0
    assert not any(map(holds_other_work, ("all.dcm", "points.mrk.json", "meshes/L3.stl")))
    parts, seg = sitk.ReadImage("parts.seg.nrrd"), highdicom.seg.segread("all.dcm")
    names = {parts.GetMetaData(key) for key in parts.GetMetaDataKeys() if key.endswith("_Name")}
    assert names >= {"L3 body", "L3 arch", "L3 disc", "L3 canal"}
    bone, volume = np.isin(sitk.GetArrayViewFromImage(parts), (22, 122)), seg.get_volume(combine_segments=True)
    (number,) = seg.get_segment_numbers(segment_label="L3")
    centre_lps = volume.map_indices_to_reference(np.argwhere(volume.array == number)).mean(axis=0)
    expected_lps = parts.TransformContinuousIndexToPhysicalPoint(np.argwhere(bone).mean(axis=0)[::-1].tolist())
    np.testing.assert_allclose(centre_lps, expected_lps, atol=0.01)

    meshes = {path.name: trimesh.load(path) for path in tmp_path.glob("meshes/*")}
    assert set(meshes) == {"L2.stl", "L3.stl", "L4.stl"}
    assert all(mesh.is_volume and mesh.body_count == 1 for mesh in meshes.values())  # closed, and facing outwards
    assert meshes["L3.stl"].volume == pytest.approx(bone.sum() * np.prod(parts.GetSpacing()), rel=0.1)
    np.testing.assert_allclose(meshes["L3.stl"].center_mass, centre_lps, atol=1.5)
    pedicle_lps = read_landmarks("points.mrk.json").points_lps["L3-LPED"]
    assert parts[parts.TransformPhysicalPointToIndex(pedicle_lps.tolist())] in (22, 122)
