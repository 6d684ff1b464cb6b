"""Every job of the module, inside desktop Slicer. It takes the manual's screenshots on the way.

    Slicer --disable-settings --additional-module-paths VertebraMRFLocalizer --python-script THIS_FILE CT PICTURES

CT is a NRRD or NIfTI scan that shows L1 to L3. Slicer exits with 0 if all went well.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import numpy as np
import slicer

sys.path.insert(0, str(Path(__file__).parent))

from driver import MODULE, run

SIX = ("PS", "AS", "PI", "AI", "LT", "RT")


def analyse(user, path, pictures):
    ct = slicer.util.loadVolume(path, {"name": "CT"})
    user.wait()
    with user.step("Localise"):
        user.click("Localise")
    levels = [cells[0] for cells in user.rows]
    assert {"L1", "L2"} <= set(levels) <= set(user.logic.getSegmentation(ct).GetSegmentation().GetSegmentIDs())
    assert any(cells[1].endswith("HU") for cells in user.rows)
    user.picture(pictures / "localise.png")

    with user.step("Straightened views"):
        user.click("Straightened")
    user.picture(pictures / "straightened.png")
    with user.step("Back to four views"):
        user.click("Straightened")
    return ct


def correct(user, ct, pictures):
    with user.step("Choose a row"):
        user.click_row("L2")
    for layer in ("Parts", "Density regions", "Pedicle axes", "Derived points"):
        with user.step(f"Show {layer.lower()}"):
            user.pick("Show", layer)
    user.picture(pictures / "vertebra.png")

    node = user.logic.choices.vertebra
    for code, points in (("AS", user.logic.getVertebra(node).points_lps), ("MI", user.logic.getDerivedPoints(node))):
        before = user.logic.getMeasurementsTable(ct).GetTable()
        with user.step(f"Drag {code}"):
            user.mouse(points[code], points[code] - np.array([0, 0, 3]))
        assert [mark.code for mark in user.logic.getVertebra(node).landmarks if mark.pinned] == [code]
        assert user.logic.getMeasurementsTable(ct).GetTable() is not before
        with user.step("Unpin"):
            user.click("Unpin")
    for layer in ("Parts", "Density regions", "Pedicle axes", "Derived points"):
        with user.step("Hide a layer"):
            user.pick("Show", layer)


def hand_on(user, ct, scratch):
    with user.step("Export"):
        user.click("Export…", str(scratch / "export"))
    assert (scratch / "export" / "measurements.csv").is_file(), user.text
    with user.step("All values"):
        user.click("All values")
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    with user.step("Open Segment Editor"):
        user.pick("More", "Edit segments")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    assert not slicer.util.findChild(editor, "SliceRotateWarningButton").visible
    slicer.util.selectModule(MODULE)
    with user.step("Make seeds"):
        user.pick("More", "Make seeds")
    assert len(set(user.logic.getSeedSegments(ct).GetSegmentation().GetSegment("Background").GetColor())) == 1


def save_and_reopen(user, scratch):
    rows = user.rows
    assert slicer.util.saveScene(str(scratch / "scene.mrb"))
    slicer.mrmlScene.Clear(0)
    user.wait()
    assert user.rows == []
    slicer.util.loadScene(str(scratch / "scene.mrb"))
    user.wait()
    assert user.rows == rows
    slicer.util.reloadScriptedModule(MODULE)
    user.wait()
    assert user.rows == rows
    slicer.mrmlScene.SetURL("")  # or the pictures would show it
    slicer.mrmlScene.Clear(0)


def measure_masks(user, path, scratch):
    slicer.util.loadVolume(path, {"name": "CT"})
    masks = slicer.util.loadSegmentation(str(scratch / "export" / "segmentation.seg.nrrd"))
    user.wait()
    with user.step("Measure a segmentation"):
        user.pick("More", "Measure a segmentation", masks.GetName())
    assert "Measured on" in user.text
    found = user.logic.getLocalization(user.logic.choices.volume).points_lps
    slicer.mrmlScene.Clear(0)
    return found


def annotate_and_build(user, path, points_lps, pictures):
    ct = slicer.util.loadVolume(path, {"name": "CT"})
    user.logic.choices.dataset = "my-data"
    with user.step("Open Annotate"):
        user.open_panel("Annotate")
    user.click("Suggest the rest after two clicks")
    with user.step("Place"):
        user.click("Place")
    for code in SIX:
        with user.step("Click a point"):
            user.mouse(points_lps[f"L1-{code}"], view="Red" if code in ("LT", "RT") else "Yellow")
        if code == "AI":
            user.picture(pictures / "annotate.png")
    user.click("Suggest the rest after two clicks")
    for level in ("L2", "L3"):
        user.click("Next level")
        for code in SIX[:2]:
            with user.step("Click, and get suggestions"):
                user.mouse(points_lps[f"{level}-{code}"])
        with user.step("Accept"):
            user.click("Accept")
    placed = user.logic.getAnnotations(ct).points_lps
    assert len(placed) == 18
    assert np.mean([np.linalg.norm(point - points_lps[label]) for label, point in placed.items()]) < 3
    with user.step("Add to data set"):
        user.click("Add to data set")

    with user.step("Open Build model"):
        user.open_panel("Build model")
    with user.step("Build model"):
        user.click("Build model")
    user.picture(pictures / "build.png", panel_only=True)
    slicer.mrmlScene.Clear(0)
    user.wait()
    assert Path(user.logic.choices.model).name == "model.vmrf"
    user.logic.useModel(None)


def review_a_cohort(user, path, points_lps, pictures, scratch):
    """Short pieces of the scan, in which nothing fixes the count."""
    from vertebra_mrf.files.images import read_volume, write_volume
    from VertebraMRFLocalizerLib.scene.volumes import scanOf

    whole = read_volume(scanOf(slicer.util.loadVolume(path)).stored)
    for name, level in (("patient-1", "L1"), ("patient-2", "L2")):
        ends_lps = points_lps[f"{level}-PI"] + np.array([[-90, -90, -55], [90, 90, 55]])
        write_volume(scratch / "scans" / f"{name}.nrrd", whole.crop(ends_lps, 0))
    slicer.mrmlScene.Clear(0)
    user.logic.choices.batchFolder, user.logic.choices.batchOutput = str(scratch / "scans"), str(scratch / "results")
    with user.step("Open Cohort"):
        user.open_panel("Cohort")
    with user.step("Run batch"):
        user.click("Run batch")
    assert not user.cut_off()
    with user.step("Open a doubtful scan"):
        user.click("Review")
    user.picture(pictures / "cohort.png")
    with user.step("Other numbering"):
        user.click("Other numbering")
    while user.logic.choices.volume is not None:
        with user.step("Accept, and open the next"):
            user.click("Accept")
    assert "Run the batch again" in user.text


def main(user, path, pictures):
    path, pictures = str(Path(path).resolve()), Path(pictures).resolve()
    pictures.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        scratch = Path(folder)
        ct = analyse(user, path, pictures)
        correct(user, ct, pictures)
        hand_on(user, ct, scratch)
        save_and_reopen(user, scratch)
        points_lps = measure_masks(user, path, scratch)
        annotate_and_build(user, path, points_lps, pictures)
        review_a_cohort(user, path, points_lps, pictures, scratch)
    user.open_panel("Analyse")
    user.wait()
    user.pick("More", "Run the self-test", answers=[True])
    assert "passed" in user.text
    for step, seconds in sorted(user.pauses.items(), key=lambda item: -item[1]):
        print(f"{seconds:5.2f} s was the longest hold of the window, with drawing, in: {step}")
    print("The journey is complete.")


run(main)
