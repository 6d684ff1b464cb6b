"""Localising, reviewing and correcting with clicks."""

from dataclasses import replace

import numpy as np
import slicer

from support.slicer_host.cases import mean_error_mm
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import level_colour
from vertebra_mrf.files.markups import read_landmarks, write_landmarks

FLIP = np.array([-1, -1, 1])


def first_cells(user):
    return [cells[0] for cells in user.rows]


def import_landmarks(user, path):
    user.pick("More", "Import landmarks…", answers=[str(path)])


def test_every_disabled_button_says_what_is_missing(user):
    from PySide6.QtWidgets import QPushButton

    tips = {}
    for panel in ("Analyse", "Cohort", "Annotate", "Build model"):
        user.open_panel(panel)
        buttons = user.shown(QPushButton)
        entries = [entry for button in buttons if button.menu() for entry in button.menu().actions()]
        tips |= {each.text(): each.toolTip() for each in buttons + entries if not each.isEnabled()}
    assert len(tips) > 30
    starts = ("Load a", "Choose ", "No ", "Localise first", "Make seeds f", "Run the", "The findings are up")
    assert [tip for tip in tips.values() if not tip.startswith(starts)] == []


def test_a_row_centres_and_turns_the_views(ct, user, lumbar, desktop):
    import_landmarks(user, lumbar.landmarks_path)
    user.logic.getSegmentation(ct).SetDisplayVisibility(False)
    user.click_row("L2")
    points = {label[3:]: point * FLIP for label, point in lumbar.points_lps.items() if label.startswith("L2")}
    sagittal, axial = (
        slicer.util.arrayFromVTKMatrix(v.node.GetSliceToRAS()) for v in (desktop.sagittal, desktop.axial)
    )
    np.testing.assert_allclose(
        sagittal[:3, 3], np.mean([points[c] for c in ("PS", "AS", "PI", "AI")], axis=0), atol=0.01
    )
    for normal, span in ((sagittal[:3, 2], points["LT"] - points["RT"]), (axial[:3, 1], points["AS"] - points["PS"])):
        assert abs(normal @ span) > 0.995 * np.linalg.norm(span)
    names = slicer.util.getNode("Vertebra names Yellow")
    labels = {names.GetNthControlPointLabel(n) for n in range(names.GetNumberOfControlPoints())}
    assert labels == {"T12", "L1", "L2", "L3", "PS", "AS", "PI", "AI", "SP"}
    green = (np.abs(desktop.sagittal.pixels() - 255 * np.array(level_colour("L1"))).max(axis=2) < 12).sum()
    assert green > 300, "L1 is outlined in its colour"
    desktop.sagittal.node.JumpSliceByOffsetting(*points["LT"])
    assert (names.GetNumberOfControlPoints(), names.GetNthControlPointLabel(0)) == (1, "LT")


def test_stepping_through_doubtful_vertebrae_and_renaming(ct, user, lumbar, tmp_path):
    a, b, c, d = read_landmarks(lumbar.landmarks_path).vertebrae
    b = replace(b, review_reasons=(Doubt("level-unanchored", other="L2"),), runner_up_level="L2")
    d = replace(d, review_reasons=("It is cut off.",))
    write_landmarks(tmp_path / "doubt.mrk.json", Localization((a, b, c, d)))
    import_landmarks(user, tmp_path / "doubt.mrk.json")
    for expected in ("Runner-up: L2.", "It is cut off.", "nothing in view fixes the count"):
        user.click("Next to review")
        assert expected in user.text

    user.press("O")
    assert (first_cells(user), "it may be L1" in user.text) == (["L1", "L2", "L3", "L4"], True)
    user.press("O")
    assert first_cells(user) == ["T12", "L1", "L2", "L3"]

    user.choose("This one is:", "S1")
    user.click("Rename all to fit")
    assert "not enough names" in user.text
    user.choose("This one is:", "L2")
    user.click("Rename all to fit")
    assert first_cells(user) == ["L1", "L2", "L3", "L4"]
    assert slicer.util.getNode("CT L4").GetNthControlPointLabel(0) == "L4-PS"
    user.wait()
    assert list(user.logic.getSegmentation(ct).GetSegmentation().GetSegmentIDs()) == ["L1", "L2", "L3", "L4"]
    assert [cells[3] for cells in user.rows] == ["", "", "", "Points?"]
    user.press("N")
    user.press("L")
    assert user.button("Next to review").toolTip() == "No vertebra needs review."


def test_delete_add_again_layers_and_export(scene, ct, user, desktop, tmp_path):
    user.run("Localise")
    levels, victim = first_cells(user), user.logic.getLocalization(ct).vertebrae[2]
    user.click_row(victim.level)
    user.click("Delete")
    assert victim.level not in first_cells(user)
    user.click("Only here")
    desktop.sagittal.right_click(victim.centre_lps * FLIP)
    user.settle()
    assert "Click the middle" not in user.text
    user.click("Only here")
    user.click_at(victim.centre_lps)
    user.wait()
    assert first_cells(user) == levels
    assert mean_error_mm(user.logic.getLocalization(ct).vertebrae[2].points_lps, victim.points_lps) < 1.5

    user.pick("Show", "Candidate clouds")
    user.pick("Show", "Graph edges")
    stages = user.logic.getStages(user.logic.choices.vertebra)
    assert slicer.util.getNode("Landmark graph").GetPolyData().GetNumberOfLines() == len(stages.edges) > 5
    cloud = slicer.util.arrayFromModelPoints(slicer.util.getNode("Landmark candidates")) * FLIP
    assert np.linalg.norm(cloud - victim.points_lps["AS"], axis=1).min() < 5
    user.pick("Show", "Graph edges")
    assert scene.GetFirstNodeByName("Landmark graph") is None

    user.run("Export…", str(tmp_path))
    assert [v.level for v in read_landmarks(tmp_path / "landmarks.mrk.json").vertebrae] == levels
    assert "L1-LPED" in read_landmarks(tmp_path / "points.mrk.json").points_lps
    assert "genant_grade" in (tmp_path / "measurements.csv").read_text(encoding="utf-8-sig")
    assert (tmp_path / "picture.png").stat().st_size > 10_000


def test_a_drag_pins_and_running_again_asks_first(ct, user):
    user.run("Localise")
    before = user.logic.getLocalization(ct).vertebrae[2]
    user.click_row(before.level)
    target = before.points_lps["AS"] + (0, 4, 0)
    user.drag(before.points_lps["AS"], target)
    user.wait()
    after = user.logic.getLocalization(ct).vertebrae[2]
    assert user.chosen("Point:") == "AS: pinned"
    display = user.logic.choices.vertebra.GetDisplayNode()
    assert not display.GetSliceProjectionUseFiducialColor(), "all projected points would look pinned"
    assert [mark.code for mark in after.landmarks if mark.pinned] == ["AS"]
    assert np.linalg.norm(after.points_lps["AS"] - target) < 0.6
    assert 0 < mean_error_mm(after.points_lps, {c: before.points_lps[c] for c in ("PS", "PI", "AI")}) < 3

    user.run("Localise", False)
    assert user.logic.getLocalization(ct).vertebrae[2] == after
    user.run("Unpin")
    assert np.linalg.norm(user.logic.getLocalization(ct).vertebrae[2].points_lps["AS"] - before.points_lps["AS"]) < 2


def test_an_edit_made_during_the_run_is_kept_too(ct, user, lumbar):
    user.desktop.answers.append(False)
    user.button("Localise").click()
    user.logic.importLandmarks(ct, lumbar.landmarks_path)
    user.wait()
    assert mean_error_mm(user.logic.getLocalization(ct).points_lps, lumbar.points_lps) < 0.001


def test_a_label_changed_elsewhere_is_reported_while_it_lasts(ct, user, lumbar):
    node = user.logic.importLandmarks(ct, lumbar.landmarks_path)[0]
    user.settle()
    for label, message in (("T12-AS", "occurs twice"), ("L5-PS", "another level"), ("T12-PS", "")):
        node.SetNthControlPointLabel(0, label)
        user.settle()
        assert [words for words in ("occurs twice", "another level") if words in user.text] == [message] * bool(message)
