"""Annotating with clicks in a real slice view."""

import numpy as np
import slicer
from scipy.spatial.transform import Rotation

from support.slicer_host.cases import mean_error_mm
from support.slicer_host.core import load_volume
from vertebra_mrf.anatomy.codes import THESIS_CODES
from vertebra_mrf.files.markups import read_landmarks
from vertebra_mrf.geometry.volume import from_matvec

FLIP = np.array([-1, -1, 1])


def states(user):
    return [cells[2] for cells in user.rows]


def begin(user, *, suggest=False):
    user.open_panel("Annotate")
    if not suggest:
        user.click("Suggest the rest after two clicks")
    user.click("Place")


def test_skip_undo_redo_and_next_level_by_keyboard(ct, user, lumbar, desktop):
    points = lumbar.points_lps
    begin(user)
    assert "Next: L1 Posterior-superior corner" in user.text
    user.click_at(points["L1-PS"])
    desktop.sagittal.hover(points["L1-AI"] * (-1, -1, 1))
    user.press("K")
    user.click_at(points["L1-PI"])
    assert states(user)[:4] == ["placed", "skipped", "placed", "to place"]

    user.press("U")
    user.press("U")
    assert "Next: L1 Anterior-superior corner" in user.text
    for code in THESIS_CODES[1:]:
        user.click_at(points[f"L1-{code}"])
    assert "All points are placed" in user.text
    assert user.button("Place").toolTip() == "All points are placed."

    user.click_row("AS")
    user.press("E")
    user.click_at(points["L1-AS"] + (0, 3, 0))
    placed = user.logic.getLocalization(ct).points_lps
    assert abs(placed["L1-AS"][1] - points["L1-AS"][1] - 3) < 0.4
    user.press("U")
    user.press("U")
    assert mean_error_mm(points, user.logic.getLocalization(ct).points_lps) < 0.4

    user.press("N")
    user.click_at(points["L2-PS"])
    assert "Next: L2 Anterior-superior corner" in user.text


def test_the_views_zoom_to_the_vertebra_and_turn_to_its_planes(scene, ct, user, lumbar, desktop):
    turn, transform = Rotation.from_euler("yz", [12, 15], degrees=True), scene.AddNewNodeByClass("vtkMRMLTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, from_matvec(turn.as_matrix(), np.zeros(3)))
    ct.SetAndObserveTransformNodeID(transform.GetID())
    points_ras = {label: turn.apply(point * FLIP) for label, point in lumbar.points_lps.items()}

    def off_plane_mm(view, *labels):
        normal, origin = slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 2:].T
        return max(abs((points_ras[label] - origin) @ normal) for label in labels)

    user.open_panel("Annotate")
    user.click("Suggest the rest after two clicks")
    user.click("Place")
    assert min(desktop.sagittal.node.GetFieldOfView()[:2]) < 140
    assert (ct.GetDisplayNode().GetWindow(), ct.GetDisplayNode().GetLevel()) == (1500, 300)
    for code in THESIS_CODES[:4]:
        assert off_plane_mm(desktop.sagittal, f"L1-{code}") < 2
        user.click_at(points_ras[f"L1-{code}"] * FLIP)
    assert off_plane_mm(desktop.axial, "L1-LT") < 3
    user.press("N")
    centre_ras = np.mean([points_ras[f"L2-{code}"] for code in THESIS_CODES[:4]], axis=0)
    assert np.linalg.norm(slicer.util.arrayFromVTKMatrix(desktop.sagittal.node.GetSliceToRAS())[:3, 3] - centre_ras) < 3

    desktop.exit(user.module)
    assert slicer.util.getNode("vtkMRMLInteractionNodeSingleton").GetInteractionModeAsString() != "Place"


def test_a_swap_is_reported_at_once(ct, user, lumbar):
    begin(user)
    for code in ("PS", "AS", "PI", "AI"):
        user.click_at(lumbar.points_lps[f"L1-{code}"])
    assert "swapped" not in user.text
    user.click_at(lumbar.points_lps["L1-RT"])
    assert "LT lies on the patient's right" in user.text


def test_two_clicks_propose_the_rest_which_counts_once_accepted(ct, user, lumbar, tmp_path):
    begin(user, suggest=True)
    user.click_at(lumbar.points_lps["L1-PS"])
    user.click_at(lumbar.points_lps["L1-AS"])
    user.wait()
    assert states(user) == ["placed"] * 2 + ["suggested"] * 4
    assert mean_error_mm(lumbar.points_lps, user.logic.getLocalization(ct).points_lps) < 3
    assert len(user.logic.getAnnotations(ct).points_lps) == 2

    user.press("A")
    assert user.button("Add to data set").toolTip() == "Choose the data set's folder."
    user.type("Data set:", tmp_path)
    user.run("Add to data set")
    saved = (tmp_path / "case-001.mrk.json").read_bytes()
    assert len(read_landmarks(tmp_path / "case-001.mrk.json").points_lps) == 6

    user.press("U")
    user.run("Add to data set", False)
    assert "replaces the case 'case-001'" in user.desktop.asked[-1]
    assert (tmp_path / "case-001.mrk.json").read_bytes() == saved


def test_clicks_on_another_scan_do_not_go_to_the_first(ct, user, lumbar):
    begin(user)
    user.click_at(lumbar.points_lps["L1-PS"])
    user.select_scan(load_volume(lumbar.volume_path, "Other"))
    user.click_at(lumbar.points_lps["L1-AS"])
    assert list(user.logic.getLocalization(ct).points_lps) == ["L1-PS"]
    assert slicer.util.getNode("vtkMRMLInteractionNodeSingleton").GetInteractionModeAsString() != "Place"


def test_a_half_finished_annotation_survives_saving_the_scene(scene, ct, user, lumbar, tmp_path):
    user.open_panel("Annotate")
    user.choose("Level:", "L2")
    user.click("Spinous tip too")
    begin(user)
    user.click_at(lumbar.points_lps["L2-PS"])
    user.click("Skip")
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(0)
    user.settle()
    assert user.button("Place").toolTip().startswith("Load a scan")

    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    user.settle()
    assert states(user) == ["placed", "skipped"] + ["to place"] * 5
    user.click("Place")
    user.click_at(lumbar.points_lps["L2-PI"])
    assert mean_error_mm(lumbar.points_lps, user.logic.getLocalization(user.logic.choices.volume).points_lps) < 0.4


def test_free_names_on_a_picture_train_the_gvf_preset(user, desktop, tmp_path):
    centres = {"head": (40, 30), "knee": (85, 60), "toe": (50, 100)}

    def picture(name, shift):
        y, x = np.indices((140, 130))
        discs = sum(np.hypot(x - a - shift, y - b) < 7 + 2 * n for n, (a, b) in enumerate(centres.values()))
        rgb = np.repeat(200 * discs[None, :, :, None], 3, axis=3).astype(np.uint8)  # as the desktop loads a PNG
        return slicer.util.addVolumeFromArray(rgb, np.diag([-1.0, -1, 1, 1]), name, "vtkMRMLVectorVolumeNode")

    picture("first.png", 0)
    user.open_panel("Annotate")
    user.choose("Level:", "Other anatomy")
    assert user.button("Place").toolTip() == "Type the names of your points first."
    user.type("Own points:", "head, knee, toe")
    user.click("Place")
    for x, y in centres.values():
        user.click_at(np.array([x, y, 0.0]), desktop.axial)
    user.type("Data set:", tmp_path / "data")
    user.run("Add to data set")
    user.open_panel("Build model")
    user.choose("Preset:", "GVF")
    user.run("Build model")

    second = picture("second.png", 12)
    user.select_scan(second)
    user.open_panel("Analyse")
    user.run("Localise")
    expected = {name: np.array([x + 12, y, 0]) for name, (x, y) in centres.items()}
    assert mean_error_mm(user.logic.getLocalization(second).points_lps, expected) < 2
    assert (user.rows[0][0], user.rows[0][-1]) == ("Free names", "Points: 3 of 3.")
