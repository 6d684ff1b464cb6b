"""The Segment, Measure, Batch and Build model panels."""

import shutil
import sys
from pathlib import Path

import numpy as np
import slicer
from PySide6 import QtWidgets

from support.slicer_host.cases import write_case
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.files.markups import write_landmarks


def test_one_click_segments_a_bare_ct(ct, user, desktop):
    user.open_panel("Segment")
    assert "localised first" in user.text
    user.run("Segment")
    assert len(user.rows) >= 4
    assert len(user.logic.getLandmarkNodes(ct)) >= 4
    user.click("Open in Segment Editor")
    assert desktop.calls[-3:] == [
        ("selectModule", "SegmentEditor"),
        ("setSegmentationNode", user.logic.getSegmentation(ct)),
        ("setSourceVolumeNode", ct),
    ]


def test_the_measurements_follow_edits_even_from_another_module(ct, user, lumbar):
    node = user.logic.importLandmarks(ct, lumbar.landmarks_path)[1]
    user.open_panel("Measure")
    table = user.logic.getMeasurementsTable(ct).GetTable

    def height():
        return table().GetColumnByName("anterior_height_mm").GetValue(1)

    top, bottom = lumbar.points_lps["L1-AS"], lumbar.points_lps["L1-AI"]
    assert abs(float(height()) - np.linalg.norm(top - bottom)) < 0.2
    regions = slicer.util.arrayFromModelPoints(slicer.util.getNode("Density regions")) * (-1, -1, 1)
    centre = user.logic.getVertebra(node).centre_lps
    assert np.linalg.norm(regions.reshape(4, -1, 3)[1].mean(axis=0) - centre) < 6

    user.module.exit()
    node.SetNthControlPointPositionWorld(1, ((top + bottom) / 2 * (-1, -1, 1)).tolist())
    user.settle()
    assert abs(float(height()) - np.linalg.norm(top - bottom) / 2) < 0.2
    node.UnsetNthControlPointPosition(1)
    user.settle()
    assert height() == ""


def test_a_batch_goes_on_after_a_bad_scan(user, lumbar, desktop, tmp_path, monkeypatch):
    for name, redirection in (("PythonSlicer", "</dev/null"), ("python-real", "")):  # a launcher may withhold input
        (tmp_path / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@" {redirection}\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    (tmp_path / "scans").mkdir()
    shutil.copy(lumbar.volume_path, tmp_path / "scans")
    (tmp_path / "scans" / "broken.nii.gz").write_text("not a scan")
    user.open_panel("Batch")
    user.type("Scans:", tmp_path / "scans")
    user.type("Results:", tmp_path / "out")
    user.run("Run batch")
    assert len(list((tmp_path / "out").rglob("*.mrk.json"))) == 1
    user.click("Open the overview")
    assert "broken.nii.gz" in Path(desktop.calls[-1][1]).read_text(encoding="utf-8")


def test_cases_problems_settings_and_cross_validation(scene, user, demo_volume, demo_result, desktop, tmp_path):
    for name in ("anna", "ben"):
        write_case(tmp_path, name, demo_volume, demo_result, ("L1", "L2") if name == "anna" else ("L2", "L3"))
    (tmp_path / "lost.mrk.json").write_text("{")
    user.open_panel("Build model")
    user.type("Data set:", tmp_path)
    assert [cells[:3] for cells in user.rows] == [["anna", "2", "14"], ["ben", "2", "14"], ["lost", "0", "0"]]
    assert [bool(cells[4]) for cells in user.rows] == [False, False, True]
    (tmp_path / "lost.mrk.json").unlink()

    user.click("The thesis's settings")
    user.choose("Preset:", "Thesis")
    assert user.field("Candidates:", QtWidgets.QSpinBox).value() == 600
    user.type("Candidates:", 60)
    user.choose("Solver:", "maxsum")
    assert user.logic.choices.settings == {"candidates": 60, "solver": "maxsum"}
    user.type("Folds:", 2)
    user.run("Cross-validate")
    series = scene.GetFirstNodeByClass("vtkMRMLPlotChartNode").GetPlotSeriesNode()
    errors_mm = slicer.util.arrayFromTableColumn(series.GetTableNode(), series.GetYColumnName())
    assert 0 < np.nanmin(errors_mm) < 30
    assert ("setLayout", slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpPlotTableView) in desktop.calls

    user.click_row("ben")
    user.click("Open case")
    assert len(user.logic.getLocalization(user.logic.choices.volume).points_lps) == 14


def test_a_file_that_needs_nibabel_gets_an_offer_to_install_it(user, desktop, tmp_path, monkeypatch):
    import nibabel

    sheared = np.array([[1, 0, 0, 0], [0, 1, 0.4, 0], [0, 0, 2, 0], [0, 0, 0, 1.0]])
    nibabel.save(nibabel.Nifti1Image(np.zeros((8, 8, 8), np.int16), sheared), tmp_path / "tilted.nii.gz")
    write_landmarks(tmp_path / "tilted.mrk.json", Localization((Vertebra("L1", (Landmark("PS", (-2.0, -3.0, 4.0)),)),)))
    user.open_panel("Build model")
    user.type("Data set:", tmp_path)
    user.click_row("tilted")
    monkeypatch.setitem(sys.modules, "nibabel", None)
    monkeypatch.setattr(slicer.util, "pip_install", lambda name: monkeypatch.setitem(sys.modules, name, nibabel))
    user.click("Open case", False)
    assert "nibabel" in user.text
    assert user.logic.choices.volume is None
    user.click("Open case", True)
    assert user.logic.choices.volume.GetName() == "tilted"
