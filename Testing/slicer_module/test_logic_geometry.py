"""Scans and landmarks under transforms, held against Slicer's own hardening and world positions."""

import numpy as np
import pytest
import slicer
import vtk
from scipy.spatial.transform import Rotation

from support.slicer_host.cases import mean_error_mm
from support.slicer_host.core import load_volume
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import from_matvec
from VertebraMRFLocalizerLib.scene.segments import readLabels
from VertebraMRFLocalizerLib.scene.volumes import scanOf

FLIP = np.array([-1, -1, 1])


def linear(scene, volume):
    node = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    turn = Rotation.from_euler("xyz", [8, -5, 12], degrees=True).as_matrix()
    slicer.util.updateTransformMatrixFromArray(node, from_matvec(turn, np.array([40.0, -25.0, 70.0])))
    return node


def gantry_tilt(scene, volume):
    """A grid transform that shifts each slice, as the DICOM module makes for tilted and unevenly spaced series."""
    bounds = np.zeros(6)
    volume.GetRASBounds(bounds)
    grid = vtk.vtkImageData()
    grid.SetDimensions(2, 2, 5)
    grid.SetOrigin(bounds[::2])
    grid.SetSpacing(*((bounds[1::2] - bounds[::2]) / (1, 1, 4)))
    grid.AllocateScalars(vtk.VTK_DOUBLE, 3)
    transform = slicer.vtkOrientedGridTransform()
    transform.SetDisplacementGridData(grid)
    node = scene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    node.SetAndObserveTransformFromParent(transform)
    shifts = [[0, 0, 0], [0, 8, 3], [0, 16, 2], [0, 24, 6], [0, 32, 5]]
    slicer.util.arrayFromGridTransform(node)[:] = np.reshape(shifts, (5, 1, 1, 3))
    slicer.util.arrayFromGridTransformModified(node)
    return node


def moved(transform_node, points_lps):
    to_world = vtk.vtkGeneralTransform()
    transform_node.GetTransformToWorld(to_world)
    return {label: to_world.TransformDoublePoint(point * FLIP) * FLIP for label, point in points_lps.items()}


def world_points_lps(nodes):
    return {
        node.GetNthControlPointLabel(n): node.GetNthControlPointPositionWorld(n) * FLIP
        for node in nodes
        for n in range(node.GetNumberOfControlPoints())
        if node.GetNthControlPointPositionStatus(n) == node.PositionDefined
    }


def test_a_node_gives_the_same_volume_as_its_file(ct, lumbar):
    ours, theirs = scanOf(ct).in_world(), read_volume(lumbar.volume_path)
    points = np.array(list(lumbar.points_lps.values()))
    np.testing.assert_allclose(sample(ours, points), sample(theirs, points), atol=0.5)


@pytest.mark.parametrize("make", [linear, gantry_tilt])
def test_a_transformed_scan_equals_the_hardened_one(scene, ct, lumbar, make):
    transform, hardened = make(scene, ct), load_volume(lumbar.volume_path, "hardened")
    for node in (ct, hardened):
        node.SetAndObserveTransformNodeID(transform.GetID())
    hardened.HardenTransform()
    landmarks = np.array(list(moved(transform, lumbar.points_lps).values()))
    points = landmarks[:, None] + np.random.default_rng(0).uniform(-10, 10, (100, 3))
    expected = sample(scanOf(hardened).in_world(), points)
    for scan in (scanOf(ct), scanOf(ct, landmarks, 15.0)):
        assert np.corrcoef(sample(scan.in_world(), points).ravel(), expected.ravel())[0, 1] > 0.985


@pytest.mark.parametrize("make", [linear, gantry_tilt])
def test_results_are_right_in_world_coordinates(scene, logic, ct, lumbar, make, tmp_path):
    transform = make(scene, ct)
    ct.SetAndObserveTransformNodeID(transform.GetID())
    expected = moved(transform, lumbar.points_lps)
    centre = np.mean([expected[f"L1-{code}"] for code in ("PS", "AS", "PI", "AI")], axis=0)
    node = logic.localizeAt(ct, centre * FLIP, level="L1")
    assert mean_error_mm(world_points_lps([node]), {k: p for k, p in expected.items() if k[:2] == "L1"}) < 3

    logic.pinPoint(node, "AS", expected["L1-AS"] * FLIP)
    np.testing.assert_allclose(world_points_lps([node])["L1-AS"], expected["L1-AS"], atol=0.02)
    segmentation = logic.segment(ct)
    assert np.linalg.norm(segmentation.GetSegmentCenterRAS("L1") * FLIP - centre) < 25
    logic.export(ct, tmp_path)
    assert sample(read_volume(tmp_path / "segmentation.seg.nrrd"), centre) == 20


def test_segments_in_layers_on_different_grids_are_read_where_they_lie(scene):
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    for name, spacing, extent in (
        ("L1", 1, (0, 9, 0, 9, 0, 9)),
        ("L2", 1, (5, 14, 0, 9, -20, -11)),
        ("L3", 2, (0, 4, 0, 4, -20, -16)),
    ):
        image, segment = slicer.vtkOrientedImageData(), slicer.vtkSegment()
        image.SetSpacing([spacing] * 3)
        image.SetOrigin([(spacing - 1) / 2] * 3)
        image.SetExtent(extent)
        image.AllocateScalars(vtk.VTK_SHORT, 1)
        image.GetPointData().GetScalars().Fill(1)
        segment.SetName(name)
        segment.AddRepresentation("Binary labelmap", image)
        node.GetSegmentation().AddSegment(segment)
    labels, _ids = readLabels(node)
    for label, centre_ras in ((20, (4.5, 4.5, 4.5)), (21, (9.5, 4.5, -15.5)), (22, (4.5, 4.5, -35.5))):
        inside_lps = labels.to_lps(np.argwhere(labels.voxels_kji == label)[:, ::-1])
        assert len(inside_lps) == 1000
        np.testing.assert_allclose(inside_lps.mean(axis=0) * FLIP, centre_ras, atol=1e-6)


def test_landmarks_follow_a_changed_transform_and_hardening_is_no_edit(scene, logic, ct, lumbar):
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    ct.SetAndObserveTransformNodeID(transform.GetID())
    node = logic.localize(ct)[1]
    before = logic.getVertebra(node)
    node.HardenTransform()
    node.SetAndObserveTransformNodeID(transform.GetID())
    slicer.util.updateTransformMatrixFromArray(transform, from_matvec(np.eye(3), np.array([0.0, 0.0, 9.0])))
    after = logic.getVertebra(node)
    np.testing.assert_allclose(after.points_lps["PS"] - before.points_lps["PS"], [0, 0, 9], atol=1e-6)
    assert {mark.origin for mark in after.landmarks} == {"predicted"}


def test_a_2d_image_has_its_points_at_z_zero_wherever_it_lies_in_the_scene(scene, logic):
    sagittal = np.array([[0, 0, -3, 12], [-0.5, 0, 0, 80], [0, -0.5, 0, -200], [0, 0, 0, 1.0]])
    image = slicer.util.addVolumeFromArray(np.zeros((1, 40, 30), np.int16), sagittal)
    node = logic.startAnnotation(image, "", names=["apex"])
    node.SetNthControlPointPosition(0, *(sagittal @ [7, 21, 0, 1])[:3])
    point = logic.getVertebra(node).points_lps["apex"]
    np.testing.assert_allclose(point, [3.5, 10.5, 0], atol=1e-6)
    np.testing.assert_allclose(scanOf(image).stored.to_ijk(point), [7, 21, 0], atol=1e-6)


def test_undo_does_not_put_points_back_where_the_scan_used_to_be(scene, logic, ct, lumbar):
    node = logic.startAnnotation(ct, "L1")
    for n, code in enumerate(("PS", "AS")):
        node.SetNthControlPointPositionWorld(n, lumbar.points_lps[f"L1-{code}"] * FLIP)
        logic.recordEdits(node)
    transform = linear(scene, ct)
    for each in (ct, node):
        each.SetAndObserveTransformNodeID(transform.GetID())
    kept = logic.getVertebra(node).points_lps["PS"]
    logic.undo(node)
    points_lps = logic.getVertebra(node).points_lps
    assert list(points_lps) == ["PS"]
    np.testing.assert_allclose(points_lps["PS"], kept, atol=0.001)
