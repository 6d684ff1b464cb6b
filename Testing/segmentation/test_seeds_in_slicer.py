"""The files, read back by Slicer's own readers, and Slicer's own grow-cut filter on the seeds."""

import numpy as np
import pytest
import slicer
import vtk
from vtk.util import numpy_support

from support.slicer_host.core import load_volume, start_scene
from vertebra_mrf import read_label_map, read_volume
from vertebra_mrf.anatomy.levels import level_colour
from vertebra_mrf.files.ownership import holds_other_work
from vertebra_mrf.geometry.frames import flip_ras_lps
from vertebra_mrf.geometry.volume import apply_affine
from vertebra_mrf.segmentation.labelling import dice


@pytest.fixture
def scene(tmp_path, monkeypatch):
    """A scene of its own; that of other tests is put back afterwards."""
    for name in ("mrmlScene", "modules"):
        monkeypatch.setattr(slicer, name, None, raising=False)
    application = start_scene(tmp_path)
    yield application.GetMRMLScene()
    slicer.mrmlScene.Clear(True)


def read(scene, path, node_class, storage):
    node = scene.AddNewNodeByClass(node_class)
    scene.AddNode(storage).SetFileName(str(path))
    assert storage.ReadData(node)
    return node


def load_segments(path):
    return slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path), False)


def test_masks_arrive_named_coloured_coded_and_marked(scene, phantom_written, phantom_fitted, phantom):
    ct, node = load_volume(phantom.volume_path), load_segments(phantom_written / "masks.seg.nrrd")
    segments = [node.GetSegmentation().GetSegment(level) for level in ("L4", "L5")]
    assert [segment.GetName() for segment in segments] == ["L4", "L5"]
    assert segments[0].GetColor() == pytest.approx(level_colour("L4"))
    assert "SCT^49668003^L5 vertebra" in segments[1].GetTerminology()
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    assert [logic.GetSegmentStatus(segment) for segment in segments] == [logic.NotStarted, logic.Flagged]
    assert np.array_equal(
        slicer.util.arrayFromSegmentBinaryLabelmap(node, "L5", ct) > 0, phantom_fitted.labels.voxels_kji == 24
    )


def test_masks_that_slicer_has_saved_are_no_longer_ours_to_replace(scene, phantom_written, tmp_path):
    node, storage = load_segments(phantom_written / "masks.seg.nrrd"), slicer.vtkMRMLSegmentationStorageNode()
    scene.AddNode(storage).SetFileName(str(tmp_path / "saved.seg.nrrd"))
    assert storage.WriteData(node)
    assert (holds_other_work(phantom_written / "masks.seg.nrrd"), holds_other_work(tmp_path / "saved.seg.nrrd")) == (
        False,
        True,
    )


def test_masks_that_slicer_has_renamed_and_cropped_are_read_on_the_scans_grid(
    scene, phantom, phantom_written, tmp_path
):
    node, storage = load_segments(phantom_written / "masks.seg.nrrd"), slicer.vtkMRMLSegmentationStorageNode()
    node.SetReferenceImageGeometryParameterFromVolumeNode(load_volume(phantom.volume_path))
    node.GetSegmentation().GetSegment("L5").SetName("L6")
    storage.SetCropToMinimumExtent(True)
    scene.AddNode(storage).SetFileName(str(tmp_path / "saved.seg.nrrd"))
    assert storage.WriteData(node)
    before, after = phantom.read_mask(), read_label_map(tmp_path / "saved.seg.nrrd")
    assert read_volume(tmp_path / "saved.seg.nrrd").voxels_kji.size < before.voxels_kji.size
    np.testing.assert_array_equal(after.voxels_kji, before.voxels_kji + (before.voxels_kji == 24))
    np.testing.assert_allclose(after.ijk_to_lps, before.ijk_to_lps, atol=1e-3)


def test_parts_and_stl_arrive_named_and_in_place(scene, phantom_fitted, tmp_path):
    result = phantom_fitted.segmentation()
    result.save(tmp_path / "parts.seg.nrrd", what="parts")
    result.save(tmp_path, what="meshes")
    arch = load_segments(tmp_path / "parts.seg.nrrd").GetSegmentation().GetSegment("L4 arch")
    assert (arch.GetLabelValue(), "Arch of vertebra" in arch.GetTerminology()) == (123, True)
    surface = read(scene, tmp_path / "L4.stl", "vtkMRMLModelNode", slicer.vtkMRMLModelStorageNode())
    centre_lps = flip_ras_lps(slicer.util.arrayFromModelPoints(surface)).mean(axis=0)
    assert centre_lps == pytest.approx(result.meshes["L4"][0].mean(axis=0), abs=0.01)


def test_transform_box_and_surface_arrive_in_place(scene, phantom_written, phantom_fitted):
    seed = phantom_fitted.seeds().vertebrae[1]
    transform = read(scene, phantom_written / "L5.tfm", "vtkMRMLTransformNode", slicer.vtkMRMLTransformStorageNode())
    model_points = np.random.default_rng(0).normal(0, 20, (5, 3))
    placed_ras = apply_affine(slicer.util.arrayFromTransformMatrix(transform), flip_ras_lps(model_points))
    assert flip_ras_lps(placed_ras) == pytest.approx(apply_affine(seed.model_to_lps, model_points), abs=1e-3)

    surface = read(scene, phantom_written / "L5.ply", "vtkMRMLModelNode", slicer.vtkMRMLModelStorageNode())
    assert flip_ras_lps(slicer.util.arrayFromModelPoints(surface)) == pytest.approx(seed.vertices_lps, abs=0.01)

    roi = scene.GetNodeByID(slicer.modules.markups.logic().LoadMarkups(str(phantom_written / "L5_roi.mrk.json")))
    for corner in np.array([[1, 1, 1], [-1, 1, -1], [1, -1, -1]]):
        reach = seed.roi_axes @ (corner * seed.roi_size_mm / 2)
        assert roi.IsPointInROIWorld(flip_ras_lps(seed.roi_centre_lps + 0.99 * reach))
        assert not roi.IsPointInROIWorld(flip_ras_lps(seed.roi_centre_lps + 1.01 * reach))


def test_grow_from_seeds_recovers_the_published_masks(scene, written, unseen):
    ct, node = load_volume(unseen.volume_path), load_segments(written / "seeds.seg.nrrd")
    seeds = sum(
        label * (slicer.util.arrayFromSegmentBinaryLabelmap(node, name, ct) > 0)
        for label, name in enumerate(("L4", "L5", "Background"), 1)
    )
    image = vtk.vtkImageData()
    image.CopyStructure(ct.GetImageData())
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(seeds.astype(np.int16).ravel(), deep=True))
    grow = slicer.vtkImageGrowCutSegment()
    grow.SetIntensityVolume(ct.GetImageData())
    grow.SetSeedLabelVolume(image)
    grow.Update()
    grown = numpy_support.vtk_to_numpy(grow.GetOutput().GetPointData().GetScalars()).reshape(seeds.shape)
    mask = unseen.read_mask().voxels_kji
    for n in (1, 2):
        assert dice(grown == n, mask == 22 + n) > max(0.9, dice(seeds == n, mask == 22 + n) + 0.03)
