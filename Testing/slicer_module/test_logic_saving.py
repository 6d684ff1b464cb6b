"""Saving a scene in Slicer's default format: a .mrml, and beside it one file for each node, named after the node."""

import re

import numpy as np
import pytest
import slicer

from support.slicer_host.cases import mean_error_mm
from support.slicer_host.core import load_volume
from vertebra_mrf import localize
from vertebra_mrf.files.markups import read_landmarks
from VertebraMRFLocalizerLib.scene.results import writeLocalization
from VertebraMRFLocalizerLib.scene.volumes import scanOf

FOUND = {}


def saved_nodes():
    nodes = [node for node in slicer.util.getNodesByClass("vtkMRMLStorableNode") if not node.IsA("vtkMRMLCameraNode")]
    return [node for node in nodes if node.GetSaveWithScene() and not node.GetHideFromEditors()]


def save(scene, folder):
    """As the Save dialog does on a file system that ignores case. A node that has a file in `folder` keeps it."""
    scene.SetRootDirectory(str(folder))
    files = []
    for node in saved_nodes():
        node.AddDefaultStorageNode()
        storage = node.GetStorageNode()
        if not (storage.GetFileName() or "").startswith(str(folder)):
            name = re.sub(r"[^a-z0-9 _.()-]", "", node.GetName().lower())
            storage.SetFileName(str(folder / f"{name}.{storage.GetDefaultWriteFileExtension()}"))
            storage.ResetFileNameList()
        assert storage.WriteData(node)
        files.append(storage.GetFileName().lower())
    assert scene.Commit(str(folder / "scene.mrml"))
    return files


def reopen(scene, folder):
    scene.Clear(0)
    scene.SetURL(str(folder / "scene.mrml"))
    assert scene.Import()
    return sorted(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"), key=lambda scan: scan.GetOrigin()[0])


def two_scans(lumbar, names):
    """The second lies 3 mm further to the right."""
    scans = [load_volume(lumbar.volume_path) for _ in names]
    scans[1].SetOrigin(np.add(scans[1].GetOrigin(), (3, 0, 0)))
    for scan, name in zip(scans, names, strict=True):
        scan.SetName(name)
    return scans


def predict(scan):
    """As `localize` would, which is run only once for each place of the scan."""
    if (origin := scan.GetOrigin()) not in FOUND:
        FOUND[origin] = localize(scanOf(scan).stored)
    return writeLocalization(scan, FOUND[origin])


def assert_as_before(logic, scans, before):
    for scan, old in zip(scans, before, strict=True):
        new = logic.getLocalization(scan)
        assert new.points_lps.keys() == old.points_lps.keys()
        assert mean_error_mm(new.points_lps, old.points_lps) < 0.001
        assert [vertebra.origins for vertebra in new.vertebrae] == [vertebra.origins for vertebra in old.vertebrae]


@pytest.mark.parametrize("names", [("Anna", "Ben"), ("CT", "CT"), ("2: Spine", "2 spine"), ("腰椎", "胸椎")])
def test_two_scans_keep_their_own_points(scene, logic, lumbar, tmp_path, names):
    scans = two_scans(lumbar, names)
    for scan in scans:
        predict(scan)
    before, origins = [logic.getLocalization(scan) for scan in scans], [scan.GetOrigin() for scan in scans]
    save(scene, tmp_path)
    reopened = reopen(scene, tmp_path)
    assert_as_before(logic, reopened, before)
    np.testing.assert_allclose([scan.GetOrigin() for scan in reopened], origins, atol=0.001)


def test_every_kind_of_node_has_a_file_of_its_own(scene, logic, lumbar, tmp_path):
    scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "ct l1")
    for scan in two_scans(lumbar, ("CT", "CT")):
        writeLocalization(scan, read_landmarks(lumbar.landmarks_path))
        logic.startAnnotation(scan, "", names=["apex"])
        for step in (logic.segment, logic.makeSeeds):
            step(scan)
    files = save(scene, tmp_path)
    assert len(set(files)) == len(files) == 1 + 2 * (1 + 5 + 2 + 4 * 3 + 1)
    assert scene.GetFirstNodeByName("ct l1") is not None


def test_names_and_files_follow_renamed_levels(scene, logic, ct, lumbar, tmp_path):
    nodes = logic.importLandmarks(ct, lumbar.landmarks_path)
    save(scene, tmp_path)
    logic.renameVertebra(nodes[0], "L1")
    assert [node.GetName() for node in nodes] == ["CT L1", "CT L2", "CT L3", "CT L4"]
    logic.startAnnotation(ct, "T12").SetNthControlPointPosition(0, *nodes[0].GetNthControlPointPosition(1))
    before = [logic.getLocalization(ct)]
    save(scene, tmp_path)
    assert_as_before(logic, reopen(scene, tmp_path), before)


def as_release_0_1_0(logic, scans):
    """It named each point list by its level alone."""
    for node in [node for scan in scans for node in predict(scan)]:
        node.SetName(logic.getVertebra(node).level)


def test_an_old_scene_is_safe_once_opened(scene, logic, lumbar, tmp_path):
    scans = two_scans(lumbar, ("Anna", "Ben"))
    as_release_0_1_0(logic, scans)
    before = [logic.getLocalization(scan) for scan in scans]
    assert scene.WriteToMRB(str(tmp_path / "old.mrb"))
    assert scene.ReadFromMRB(str(tmp_path / "old.mrb"), True)
    assert {"Anna L1", "Ben L1"} < {node.GetName() for node in saved_nodes()}
    save(scene, tmp_path)
    assert_as_before(logic, reopen(scene, tmp_path), before)


def test_points_that_an_old_save_overwrote_are_put_back_and_marked(scene, logic, lumbar, tmp_path):
    scans = two_scans(lumbar, ("Anna", "Ben"))
    as_release_0_1_0(logic, scans)
    before = [logic.getLocalization(scan) for scan in scans]
    for first in (True, False):
        save(scene, tmp_path)
        anna, ben = reopen(scene, tmp_path)
        assert_as_before(logic, (anna, ben), before)
        renamed = logic.getLandmarkNodes(ben) if first else []
        assert all(node.GetModifiedSinceRead() for node in renamed), "or the Save dialog would not tick them"
        for scan, marked in ((anna, True), (ben, False)):
            reasons = (" ".join(vertebra.review_reasons) for vertebra in logic.getLocalization(scan).vertebrae)
            assert {"put back" in text for text in reasons} == {marked}


def test_slicers_start_sets_the_watch_without_the_widget(scene, desktop, logic, ct, lumbar):
    from types import SimpleNamespace

    from VertebraMRFLocalizer import VertebraMRFLocalizer

    node = logic.importLandmarks(ct, lumbar.landmarks_path)[0]
    node.SetName("T12")
    VertebraMRFLocalizer(SimpleNamespace())
    ((_, signal, slot),) = [call for call in desktop.calls if call[0] == "connect"]
    slot()
    assert (signal, node.GetName()) == ("startupCompleted()", "CT T12")
