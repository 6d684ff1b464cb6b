"""The Build model panel."""

import os

import numpy as np
import slicer
from PySide6 import QtWidgets

from support.slicer_host.cases import write_case
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.files.markups import write_landmarks
from VertebraMRFLocalizerLib.logic.lanes import SHARED


def test_cases_problems_settings_and_cross_validation(scene, user, demo_volume, demo_result, desktop, tmp_path):
    for name in ("anna", "ben"):
        write_case(tmp_path, name, demo_volume, demo_result, ("L1", "L2") if name == "anna" else ("L2", "L3"))
    (tmp_path / "lost.mrk.json").write_text("{")
    user.open_panel("Build model")
    user.type("Data set:", tmp_path)
    assert [cells[:3] for cells in user.rows] == [["anna", "2", "14"], ["ben", "2", "14"], ["lost", "0", "0"]]
    assert [bool(cells[4]) for cells in user.rows] == [False, False, True]
    (tmp_path / "lost.mrk.json").unlink()

    user.choose("Preset:", "Thesis")
    user.click("The thesis's settings")
    assert user.field("Candidates:", QtWidgets.QSpinBox).value() == 8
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
    user.run("Open case")
    assert len(user.logic.getLocalization(user.logic.choices.volume).points_lps) == 14


def test_a_file_that_needs_nibabel_gets_an_offer_to_install_it(user, tmp_path, tmp_path_factory, monkeypatch):
    import nibabel

    sheared = np.array([[1, 0, 0, 0], [0, 1, 0.4, 0], [0, 0, 2, 0], [0, 0, 0, 1.0]])
    nibabel.save(nibabel.Nifti1Image(np.zeros((8, 8, 8), np.int16), sheared), tmp_path / "tilted.nii.gz")
    write_landmarks(tmp_path / "tilted.mrk.json", Localization((Vertebra("L1", (Landmark("PS", (-2.0, -3.0, 4.0)),)),)))
    user.open_panel("Build model")
    user.type("Data set:", tmp_path)
    user.click_row("tilted")
    site = tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text("import sys\nsys.modules['nibabel'] = None\n")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.setattr(slicer.util, "pip_install", lambda name: (site / "sitecustomize.py").write_text(""))
    SHARED.restart()
    user.run("Open case", False)
    assert "nibabel" in user.text
    assert user.logic.choices.volume is None
    user.run("Open case", True)
    assert user.logic.choices.volume.GetName() == "tilted"
