"""What the desktop application does to a module, and `slicer-core` alone would never show."""

import numpy as np
import slicer

from support.slicer_host.core import load_volume
from vertebra_mrf.methods.model import BUNDLED_PATH
from VertebraMRFLocalizerLib.scene.choices import LASTING


def test_every_panel_fits_even_with_a_long_path_in_a_message(ct, user, lumbar):
    user.logic.importLandmarks(ct, lumbar.landmarks_path)
    ct.SetName("a scan with a very long name " * 5)
    for panel in ("Analyse", "Cohort", "Annotate", "Build model"):
        user.open_panel(panel)
        user.run("Browse…", "/" + "no_such_folder" * 12 + ".vmrf")
        assert "no_such_folder" * 12 in user.text
        assert user.cut_off() == [], panel


def test_the_last_patient_leaves_the_views_and_comes_back(ct, user, lumbar, desktop):
    user.run("Localise")
    nodes = [*user.logic.getLandmarkNodes(ct), user.logic.getSegmentation(ct)]
    points_ras = np.array(list(lumbar.points_lps.values())) * (-1, -1, 1)
    assert 0.5 < share_of_view(desktop.camera, points_ras) < 1

    second = load_volume(lumbar.volume_path, "second")
    second.SetOrigin(np.add(second.GetOrigin(), (0, 0, 900)))
    slicer.util.setSliceViewerLayers(background=second)
    user.settle()
    assert (user.chosen("Scan:"), user.rows, "Vertebrae found" in user.text) == ("second", [], False)
    assert not any(node.GetDisplayVisibility() for node in nodes)
    assert share_of_view(desktop.camera, points_ras + (0, 0, 900)) < 1  # noqa: RUF005
    user.select_scan(ct)
    assert all(node.GetDisplayVisibility() for node in nodes)
    assert 0.5 < share_of_view(desktop.camera, points_ras) < 1


def share_of_view(camera, points_ras):
    """The widest angle between a point and the line of sight, in half view angles."""
    rays, ahead = points_ras - camera.GetPosition(), np.array(camera.GetCamera().GetDirectionOfProjection())
    return np.degrees(np.arccos(rays @ ahead / np.linalg.norm(rays, axis=1))).max() / (camera.GetViewAngle() / 2)


def test_the_folders_eye_the_editors_slices_and_reload(scene, ct, user, lumbar, desktop):
    node = user.logic.importLandmarks(ct, lumbar.landmarks_path)[3]
    user.wait()
    user.reload()
    user.click_row("L3")
    assert scene.GetNodesByName("Vertebra names Yellow").GetNumberOfItems() == 1

    def obliqueness():
        return 1 - np.abs(slicer.util.arrayFromVTKMatrix(desktop.axial.node.GetSliceToRAS())[:3, :3]).max(axis=0).min()

    for open_editor in (lambda: user.pick("More", "Edit segments"), lambda: slicer.util.selectModule("SegmentEditor")):
        user.click_row("T12")
        assert obliqueness() > 1e-3
        open_editor()
        assert obliqueness() < 1e-6
    assert ("setSegmentationNode", user.logic.getSegmentation(ct)) in desktop.calls

    hierarchy, eye = scene.GetSubjectHierarchyNode(), scene.AddNewNodeByClass("vtkMRMLFolderDisplayNode")
    hierarchy.SetItemDataNode(hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node)), eye)
    eye.SetVisibility(False)
    user.settle()
    assert scene.GetFirstNodeByName("Vertebra names Yellow").GetNumberOfControlPoints() == 0


def test_the_model_and_the_data_set_outlive_the_scene_and_slicer(scene, user, tmp_path):
    (model := tmp_path / "own.vmrf").symlink_to(BUNDLED_PATH)
    user.run("Browse…", str(model))
    user.open_panel("Annotate")
    user.type("Data set:", tmp_path)
    for restart in (False, True):
        user.wait()
        scene.Clear(0)
        if restart:
            LASTING.clear()
            user.reload()
        user.settle()
        assert (user.chosen("Model:"), user.logic.choices.dataset) == ("own.vmrf", str(tmp_path))

    model.unlink()
    scene.Clear(0)
    LASTING.clear()
    user.reload()
    assert (user.chosen("Model:"), "is gone" in user.text) == ("Bundled", True)
