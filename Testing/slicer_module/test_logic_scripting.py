"""The logic class as a script uses it."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import slicer
import vtk

from support.slicer_host.cases import mean_error_mm
from support.slicer_host.desktop import MODULE_FOLDER
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.api.localizing import localize
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.files.markups import read_landmarks, write_landmarks
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.segmenting import make_seeds, segment
from VertebraMRFLocalizerLib.logic.jobs import OverwriteError
from VertebraMRFLocalizerLib.scene.volumes import scanOf

FLIP = np.array([-1, -1, 1])


def levels(logic, ct):
    return [vertebra.level for vertebra in logic.getLocalization(ct).vertebrae]


def test_the_logic_needs_no_qt():
    script = "import sys; from VertebraMRFLocalizerLib import VertebraMRFLocalizerLogic; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=MODULE_FOLDER, capture_output=True, text=True, check=True
    )
    assert not {"qt", "ctk", "PySide6", "SimpleITK", "scipy"} & set(loaded.stdout.split())


def test_localize_puts_the_engines_result_in_the_scene(scene, logic, ct):
    nodes, expected = logic.localize(ct), localize(scanOf(ct).in_world())
    assert [node.GetName() for node in nodes] == [f"CT {vertebra.level}" for vertebra in expected.vertebrae]
    hierarchy = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(scene)
    for node, vertebra in zip(nodes, expected.vertebrae, strict=True):
        assert hierarchy.GetItemName(hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node))) == "CT landmarks"
        for code, point in vertebra.points_lps.items():
            index = node.GetControlPointIndexByLabel(f"{vertebra.level}-{code}")
            np.testing.assert_allclose(node.GetNthControlPointPositionWorld(index), point * FLIP, atol=0.1)
    assert len({node.GetDisplayNode().GetSelectedColor() for node in nodes[:4]}) == 4
    assert set(logic.getStages(nodes[1]).candidates_lps) >= {"PS", "LT"}

    count = scene.GetNumberOfNodes()
    logic.localize(ct)
    assert scene.GetNumberOfNodes() == count


def test_an_edit_that_nobody_watched_is_protected(logic, ct):
    node = logic.localize(ct)[1]
    node.SetNthControlPointPosition(0, *np.add(node.GetNthControlPointPosition(0), [0, 1, 0]))
    assert [mark.origin for mark in logic.getVertebra(node).landmarks[:2]] == ["placed", "predicted"]
    with pytest.raises(OverwriteError):
        logic.localize(ct)
    assert node not in logic.localize(ct, overwrite=True)


@pytest.mark.parametrize(
    ("names", "expected"), [("T12 L2 L3", "T12 L1 L2 L3"), ("T8 T9 T10", "T8 T9 T10 T11"), ("L4 L5 S1", "L4 L5 L6 S1")]
)
def test_a_missed_vertebra_gets_a_name_between_its_neighbours(logic, ct, lumbar, tmp_path, names, expected):
    first, missed, *rest = read_landmarks(lumbar.landmarks_path).vertebrae
    others = [replace(v, level=name) for v, name in zip([first, *rest], names.split(), strict=True)]
    write_landmarks(tmp_path / "some.mrk.json", Localization(tuple(others)))
    logic.importLandmarks(ct, tmp_path / "some.mrk.json")
    node = logic.localizeAt(ct, missed.centre_lps * FLIP)
    assert levels(logic, ct) == expected.split()
    assert mean_error_mm(logic.getVertebra(node).points_lps, missed.points_lps) < 3


def test_only_confirmed_points_reach_the_data_set_and_a_case_reopens(logic, ct, lumbar, tmp_path):
    node = logic.localize(ct)[1]
    with pytest.raises(InputError, match="only once accepted"):
        logic.saveCase(ct, tmp_path)
    logic.pinPoint(node, "PS")
    assert "left out" in logic.saveCase(ct, tmp_path).text
    assert list(read_landmarks(tmp_path / "case-001.mrk.json").points_lps) == [logic.getVertebra(node).label("PS")]

    logic.acceptSuggestions(node)
    with pytest.raises(OverwriteError):
        logic.saveCase(ct, tmp_path)
    logic.saveCase(ct, tmp_path, overwrite=True)
    reopened = logic.openCase(tmp_path, "case-001")
    (vertebra,) = logic.getLocalization(reopened).vertebrae
    assert {mark.origin for mark in vertebra.landmarks} == {"accepted"}
    assert mean_error_mm(vertebra.points_lps, logic.getVertebra(node).points_lps) < 0.001
    points = np.array(list(lumbar.points_lps.values()))
    np.testing.assert_allclose(sample(scanOf(reopened).stored, points), sample(scanOf(ct).stored, points), atol=0.5)


def test_segments_equal_the_engines_masks_and_are_exported(logic, ct, lumbar, tmp_path):
    logic.importLandmarks(ct, lumbar.landmarks_path)
    node, expected = logic.segment(ct), segment(scanOf(ct).stored, lumbar.landmarks_path)
    for vertebra in expected.vertebrae:
        mask = slicer.util.arrayFromSegmentBinaryLabelmap(node, vertebra.level, ct) > 0
        assert (mask != (expected.labels.voxels_kji == vertebra.label)).sum() < 0.002 * mask.sum()
        assert node.GetClosedSurfaceInternalRepresentation(vertebra.level).GetNumberOfPoints() > 500

    terminologies, entry = slicer.modules.terminologies.logic(), slicer.vtkSlicerTerminologyEntry()
    terminologies.LoadTerminologyFromFile(str(MODULE_FOLDER / "Resources" / "Vertebrae.term.json"))
    assert terminologies.DeserializeTerminologyEntry(node.GetSegmentation().GetSegment("L1").GetTerminology(), entry)
    assert entry.GetTypeObject().GetCodeValue() == "66794005"

    node.RemoveSegment("T12")
    logic.export(ct, tmp_path)
    assert mean_error_mm(read_landmarks(tmp_path / "landmarks.mrk.json").points_lps, lumbar.points_lps) < 0.001
    assert len(json.loads((tmp_path / "report.json").read_text())["vertebrae"]) == 4
    exported, labels = read_volume(tmp_path / "segmentation.seg.nrrd").voxels_kji, expected.labels.voxels_kji
    assert (exported != labels * (labels != 19)).sum() < 0.002 * (labels > 0).sum()


def test_export_follows_the_segments_names_and_never_contradicts_the_landmarks(logic, ct, lumbar, tmp_path):
    nodes = logic.importLandmarks(ct, lumbar.landmarks_path)
    node = logic.segment(ct)
    segments = node.GetSegmentation()
    drawn = slicer.util.arrayFromSegmentBinaryLabelmap(node, "L1", ct) > 0
    node.RemoveSegment("L1")
    segments.AddEmptySegment("own", "L1 vertebra")
    slicer.util.updateSegmentBinaryLabelmapFromArray(drawn.astype(np.uint8), node, "own", ct)
    segments.AddEmptySegment("", "Tumour")
    assert "'Tumour' is not named after a level" in logic.export(ct, tmp_path).text
    assert np.array_equal(read_volume(tmp_path / "segmentation.seg.nrrd").voxels_kji == 20, drawn)

    logic.renameVertebra(nodes[1], "T12")
    with pytest.raises(InputError, match="T11 lie in the segment T12"):
        logic.export(ct, tmp_path, overwrite=True)
    for key, level in {"T12": "T11", "own": "T12", "L2": "L1", "L3": "L2"}.items():
        segments.GetSegment(key).SetName(level)
    logic.export(ct, tmp_path, overwrite=True)
    assert np.array_equal(read_volume(tmp_path / "segmentation.seg.nrrd").voxels_kji == 19, drawn)

    slicer.mrmlScene.RemoveNode(node)
    assert "left from an earlier export" in logic.export(ct, tmp_path, overwrite=True).text


def test_parts_carry_standard_terms_and_follow_the_landmarks_until_they_are_edited(logic, ct, lumbar):
    nodes = logic.importLandmarks(ct, lumbar.landmarks_path)
    parts, expected = logic.segmentParts(ct), segment(scanOf(ct).stored, lumbar.landmarks_path).parts.voxels_kji
    terminologies, entry = slicer.modules.terminologies.logic(), slicer.vtkSlicerTerminologyEntry()
    terminologies.LoadTerminologyFromFile(str(MODULE_FOLDER / "Resources" / "Vertebrae.term.json"))
    for part, label, code in (("body", 20, "3572006"), ("arch", 120, "40265002"), ("canal", 320, "61853006")):
        mask = slicer.util.arrayFromSegmentBinaryLabelmap(parts, f"L1 {part}", ct) > 0
        assert (mask != (expected == label)).sum() < 0.01 * mask.sum()
        assert terminologies.DeserializeTerminologyEntry(
            parts.GetSegmentation().GetSegment(f"L1 {part}").GetTerminology(), entry
        )
        assert (entry.GetTypeObject().GetCodeValue(), entry.GetTypeModifierObject().GetCodeValue()) == (
            code,
            "66794005",
        )

    logic.deleteVertebra(nodes[0], overwrite=True)
    logic.update(ct)
    assert parts.GetSegmentation().GetSegment("T12 body") is None
    slicer.util.updateSegmentBinaryLabelmapFromArray((expected == 20).astype(np.uint8)[::-1], parts, "L1 disc", ct)
    logic.deleteVertebra(nodes[1], overwrite=True)
    logic.update(ct)
    assert parts.GetSegmentation().GetSegment("L1 body") is not None
    assert [row["level"] for row in logic.measure(ct).rows()] == ["L2", "L3", "spine"]


def test_a_case_keeps_its_name_only_in_its_own_data_set(logic, ct, lumbar, tmp_path):
    logic.importLandmarks(ct, lumbar.landmarks_path)
    logic.saveCase(ct, tmp_path / "first")
    other = logic.openCase(lumbar.volume_path.parent, "lumbar")
    logic.saveCase(other, tmp_path / "second", "case-001")
    assert logic.caseName(ct, tmp_path / "first") == "case-001"
    assert logic.caseName(ct, tmp_path / "second") == "case-002"


def test_suggestions_that_were_not_saved_reopen_as_points_to_place(logic, ct, lumbar, tmp_path):
    node = logic.startAnnotation(ct, "L1")
    for n, code in enumerate(("PS", "AS")):
        node.SetNthControlPointPositionWorld(n, lumbar.points_lps[f"L1-{code}"] * FLIP)
    logic.suggest(node)
    logic.saveCase(ct, tmp_path, "begun")
    assert logic.nextPoint(logic.startAnnotation(logic.openCase(tmp_path, "begun"), "L1")) == "PI"


def test_seeds_become_nodes_in_the_right_frames(scene, logic, ct, lumbar):
    logic.importLandmarks(ct, lumbar.landmarks_path)
    segments, seed = logic.makeSeeds(ct), make_seeds(lumbar.volume_path, lumbar.landmarks_path).vertebrae[1]
    assert list(segments.GetSegmentation().GetSegmentIDs()) == ["T12", "L1", "L2", "L3", "Background"]
    red, green, blue = segments.GetSegmentation().GetSegment("Background").GetColor()
    assert red == green == blue != 0.5, "Slicer takes 0.5 for no colour"

    point = np.array([10.0, 20.0, 5.0])
    moved = slicer.util.getNode("CT L1 model to patient").GetTransformToParent().TransformDoublePoint(point * FLIP)
    np.testing.assert_allclose(moved * FLIP, (seed.model_to_lps @ [*point, 1])[:3], atol=1e-3)
    roi, surface = slicer.util.getNode("CT L1 ROI"), slicer.util.getNode("CT L1 mean shape")
    assert all(roi.IsPointInROIWorld(vertex) for vertex in slicer.util.arrayFromModelPoints(surface)[::20].tolist())
    assert not roi.IsPointInROIWorld((lumbar.points_lps["L3-AI"] * FLIP).tolist())
    mass = vtk.vtkMassProperties()
    mass.SetInputData(surface.GetPolyData())
    assert 25_000 < mass.GetVolume() < 110_000


def test_bad_input_gets_one_sentence(scene, logic, tmp_path):
    with pytest.raises(InputError, match="no scan"):
        logic.localize(None)
    with pytest.raises(InputError, match="2D"):
        logic.localize(slicer.util.addVolumeFromArray(np.zeros((1, 50, 50), np.int16)))
    (tmp_path / "bad.vmrf").write_text("not a model")
    with pytest.raises(InputError, match="not a model"):
        logic.useModel(tmp_path / "bad.vmrf")
    assert logic.choices.model == ""


def test_the_self_test_passes(scene):
    from VertebraMRFLocalizer import VertebraMRFLocalizerTest

    VertebraMRFLocalizerTest().runTest()


def test_a_loaded_point_list_can_be_taken_up_but_not_for_another_scan(scene, logic, ct, lumbar):
    loaded = scene.GetNodeByID(slicer.modules.markups.logic().LoadMarkups(str(lumbar.landmarks_path)))
    logic.importLandmarks(ct, loaded)
    assert mean_error_mm(logic.getLocalization(ct).points_lps, lumbar.points_lps) < 0.001
    ct.SetOrigin(0, 0, 900)
    with pytest.raises(InputError, match="outside the scan"):
        logic.importLandmarks(ct, loaded, overwrite=True)
