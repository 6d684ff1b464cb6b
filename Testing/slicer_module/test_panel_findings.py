"""Segments and findings, which come without a click and follow every correction."""

import signal

import numpy as np
import pytest
import slicer

from support.slicer_host.cases import mean_error_mm
from vertebra_mrf import measure, segment
from vertebra_mrf.progress import silent
from VertebraMRFLocalizerLib.logic.lanes import SHARED
from VertebraMRFLocalizerLib.scene.volumes import scanOf
from VertebraMRFLocalizerLib.worker.analysis import fittedTo
from VertebraMRFLocalizerLib.worker.memory import MEMORY

FLIP = np.array([-1, -1, 1])


def cell(user, level, column):
    table = user.logic.getMeasurementsTable(user.logic.choices.volume)
    levels = [table.GetCellText(n, 0) for n in range(table.GetNumberOfRows())]
    return table.GetCellText(levels.index(level), table.GetColumnIndex(column))


def mask(user, level):
    ct = user.logic.choices.volume
    return slicer.util.arrayFromSegmentBinaryLabelmap(user.logic.getSegmentation(ct), level, ct) > 0


@pytest.fixture
def analysed(ct, user, lumbar):
    user.logic.importLandmarks(ct, lumbar.landmarks_path)
    user.wait()
    return ct


def test_one_click_gives_landmarks_at_once_and_then_segments_and_findings(user):
    user.run("Demo scan")
    assert "synthetic" in user.text
    ct = user.logic.choices.volume
    user.click("Localise")
    user.wait_for_job()
    assert (len(user.logic.getLandmarkNodes(ct)), user.logic.getSegmentation(ct)) == (10, None)

    user.wait()
    expected = measure(user.logic.getLocalization(ct), scanOf(ct).stored)
    assert user.rows[4][:3] == ["L1", f"{expected.value('L1', 'density'):.0f} HU", "0"]
    assert f"Lordosis, L1 to S1 {expected.value('spine', 'lordosis_l1_s1'):.1f}°" in user.text
    assert user.logic.getSegmentation(ct).GetSegmentation().GetSegment("S1").GetName() == "Sacrum"
    assert user.cut_off() == []


def test_a_drag_updates_that_segment_and_its_findings_but_never_an_edited_one(analysed, user, lumbar):
    top, bottom = lumbar.points_lps["L1-AS"], lumbar.points_lps["L1-AI"]
    before = {level: mask(user, level) for level in ("L1", "L3")}
    user.click_row("L1")
    user.drag(top, top + 0.3 * (bottom - top))
    user.wait()
    assert float(cell(user, "L1", "anterior_height_mm")) == pytest.approx(0.7 * np.linalg.norm(top - bottom), abs=0.7)
    assert (mask(user, "L1") != before["L1"]).any()
    assert (mask(user, "L3") == before["L3"]).all()

    node = user.logic.getSegmentation(analysed)
    slicer.util.updateSegmentBinaryLabelmapFromArray(before["L1"].astype(np.uint8), node, "L1", analysed)
    user.desktop.exit(user.module)
    user.logic.choices.vertebra.UnsetNthControlPointPosition(1)
    user.wait()
    assert cell(user, "L1", "anterior_height_mm") == ""
    assert (mask(user, "L1") == before["L1"]).all()
    assert "only the findings follow" in user.text


def test_findings_follow_the_voxels_and_a_cancelled_update_shows_none(analysed, user):
    before_hu = float(cell(user, "L2", "density_hu"))
    slicer.util.arrayFromVolume(analysed)[:] += 20
    slicer.util.arrayFromVolumeModified(analysed)
    SHARED.worker.process.send_signal(signal.SIGSTOP)  # or it might be done too soon
    user.settle()
    user.run("Cancel")
    assert (user.rows[2][1], "not up to date" in user.text) == ("…", True)
    user.pick("More", "Update findings")
    assert float(cell(user, "L2", "density_hu")) == pytest.approx(before_hu + 20, abs=3)


def test_regions_axes_parts_and_derived_points_show_and_such_a_point_can_be_corrected(scene, analysed, user, lumbar):
    for layer in ("Density regions", "Pedicle axes", "Derived points", "Parts"):
        user.pick("Show", layer)
    user.click_row("L1")
    node = user.logic.choices.vertebra
    regions = slicer.util.arrayFromModelPoints(slicer.util.getNode("Density regions")) * FLIP
    assert np.linalg.norm(regions.reshape(4, -1, 3)[1].mean(axis=0) - user.logic.getVertebra(node).centre_lps) < 6
    derived = user.logic.getDerivedPoints(node)
    rods = slicer.util.arrayFromModelPoints(slicer.util.getNode("Pedicle axes")) * FLIP
    assert np.linalg.norm(rods - derived["LENT"], axis=1).min() < 1.5
    assert user.logic.getParts(analysed).GetSegmentation().GetSegment("L1 disc")
    assert not user.logic.getSegmentation(analysed).GetDisplayNode().GetVisibility2D()

    height_mm = float(cell(user, "L1", "middle_height_mm"))
    user.drag(derived["MS"], (3 * derived["MS"] + derived["MI"]) / 4)
    user.wait()
    assert user.chosen("Point:") == "MS: pinned"
    assert float(cell(user, "L1", "middle_height_mm")) == pytest.approx(0.75 * height_mm, abs=0.7)
    user.run("Unpin")
    assert float(cell(user, "L1", "middle_height_mm")) == pytest.approx(height_mm, abs=0.05)

    user.pick("Show", "Parts")
    assert user.logic.getSegmentation(analysed).GetDisplayNode().GetVisibility2D()


def test_a_saved_scene_has_its_findings_and_its_segments_still_follow(scene, analysed, user, tmp_path):
    rows = user.rows
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    user.settle()
    assert user.rows == rows
    user.click_row("T12")
    user.run("Delete", True)
    segments = user.logic.getSegmentation(user.logic.choices.volume).GetSegmentation()
    assert list(segments.GetSegmentIDs()) == ["L1", "L2", "L3"]


def test_a_segmentation_in_the_scene_is_measured_and_left_as_it_is(scene, ct, user, lumbar):
    labels = segment(scanOf(ct).stored, lumbar.landmarks_path).labels.voxels_kji
    theirs = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Theirs")
    theirs.SetReferenceImageGeometryParameterFromVolumeNode(ct)
    for name, label in (("vertebrae_L1", 20), ("vertebrae_L2", 21), ("liver", 19)):
        theirs.GetSegmentation().AddEmptySegment(name, name)
        slicer.util.updateSegmentBinaryLabelmapFromArray((labels == label).astype(np.uint8), theirs, name, ct)
    user.settle()
    user.pick("More", "Measure a segmentation", "Theirs")
    assert [cells[0] for cells in user.rows] == ["L1", "L2"]
    assert "Measured on 'Theirs'" in user.text
    assert mean_error_mm(lumbar.points_lps, user.logic.getLocalization(ct).points_lps) < 3
    width_mm = float(cell(user, "L2", "left_pedicle_width_mm"))

    user.click_row("L2")
    user.choose("This one is:", "L3")
    user.run("Rename all to fit")
    assert float(cell(user, "L3", "left_pedicle_width_mm")) == pytest.approx(width_mm, abs=0.6)
    assert (user.logic.getSegmentation(ct), theirs.GetSegmentation().GetNumberOfSegments()) == (None, 3)


def test_the_straightened_views_name_each_body_and_follow_the_other_numbering(scene, analysed, user, desktop):
    user.press("S")
    user.wait()
    view, names = desktop.views["StraightSagittal"], slicer.util.getNode("StraightSagittal names")
    assert [names.GetNthControlPointLabel(n) for n in range(4)] == ["T12", "L1", "L2", "L3"]
    picture, to_pixels = (
        view.pixels()[::-1, :, 0],
        np.linalg.inv(slicer.util.arrayFromVTKMatrix(view.node.GetXYToRAS())),
    )
    bodies = np.array([(*names.GetNthControlPointPosition(n), 1) for n in range(4)]) - (0, 48, -4, 0)
    x, y = np.rint(bodies @ to_pixels.T).astype(int).T[:2]
    assert np.ptp(x) == 0
    assert (picture[y, x][1:] > picture[(y[1:] + y[:-1]) // 2, x[1:]]).all(), "bodies are brighter than discs"
    assert user.logic.choices.volume is analysed

    user.logic.renameVertebra(user.logic.getLandmarkNodes(analysed)[0], "L1")
    user.settle()
    assert names.GetNthControlPointLabel(3) == "L4"
    user.press("S")
    assert desktop.layout.GetViewArrangement() == desktop.layout.SlicerLayoutFourUpView
    assert scene.GetFirstNodeByName("StraightSagittal names") is None


def test_what_the_worker_found_ahead_serves_the_landmarks_as_the_scene_gives_them_back(logic):
    ct, ahead = logic.addDemoVolume(), []
    logic.localize(ct, onFound=ahead.append)
    MEMORY.hold(volume := scanOf(ct).stored)
    first, second = (fittedTo(volume, found, None, silent) for found in (*ahead, logic.getLocalization(ct)))
    MEMORY.hold(None)
    assert first.measurements() is second.measurements()
