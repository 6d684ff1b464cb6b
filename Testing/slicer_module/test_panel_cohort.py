"""A batch, and going through its doubtful scans."""

import shutil
import sys
from pathlib import Path

import numpy as np
import slicer

from vertebra_mrf.cohort.records import load_records
from vertebra_mrf.cohort.review import with_decision
from vertebra_mrf.files.markups import read_landmarks


def test_doubtful_scans_are_corrected_one_after_the_other(scene, user, lumbar, desktop, tmp_path, monkeypatch):
    for name, redirection in (("PythonSlicer", "</dev/null"), ("python-real", "")):  # a launcher may withhold input
        (tmp_path / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@" {redirection}\n')
        (tmp_path / name).chmod(0o755)
    scans, out = tmp_path / "scans", tmp_path / "out"
    scans.mkdir()
    for name in ("anna", "ben"):  # without ribs or sacrum, nothing fixes their count
        shutil.copy(lumbar.volume_path, scans / f"{name}.nii.gz")
    (scans / "broken.nii.gz").write_text("not a scan")
    user.open_panel("Cohort")
    user.type("Scans:", scans)
    user.type("Results:", out)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    user.run("Run batch")
    assert "Failed: 1." in user.text
    assert [cells[0] for cells in user.rows] == ["anna.nii.gz", "ben.nii.gz"]
    user.click("Open the overview")
    assert Path(desktop.calls[-1][1]) == out / "index.html"

    user.run("Review")
    assert (user.chosen("Scan:"), user.cut_off()) == ("anna", [])
    user.press("O")
    corrected = user.logic.getLocalization(user.logic.choices.volume).points_lps
    assert corrected.keys() != read_landmarks(out / "anna.mrk.json").points_lps.keys()
    user.run("Skip", False)
    assert "drops your corrections" in desktop.asked[-1]
    user.run("Accept")
    saved = read_landmarks(out / "anna.mrk.json").points_lps
    np.testing.assert_allclose([saved[label] for label in corrected], list(corrected.values()), atol=0.01)
    assert [node.GetName() for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")] == ["ben"]

    user.run("Reject")
    assert "Run the batch again" in user.text
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    assert user.rows == []
    decisions = {record.name: with_decision(out, record).decision for record in load_records(out)}
    assert (decisions["anna.nii.gz"], decisions["ben.nii.gz"]) == ("corrected", "rejected")
