"""Retake the manual's screenshots: `python THIS_FILE SCANS Resources/Screenshots`.

The panel is the unchanged widget in the test host, and the views are Slicer's own, rendered off screen.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"
sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "VertebraMRFLocalizer"))

import numpy as np
from PIL import Image, ImageQt

from support.slicer_host.core import load_volume, start_scene
from support.slicer_host.desktop import Desktop
from support.slicer_host.user import User
from support.slicer_host.views import ThreeDView
from vertebra_mrf.files.markups import read_landmarks

HEIGHT = 820
TRAINING_CASES = ("hcc-002", "hcc-006", "hcc-007", "hcc-009", "hcc-015")


def save(path, user, *views):
    user.settle()
    parts = [ImageQt.fromqpixmap(user.window.grab()).convert("RGB"), *(Image.fromarray(v.pixels()) for v in views)]
    picture = Image.new("RGB", (sum(part.width + 4 for part in parts) - 4, parts[0].height), "#efefef")
    for n, part in enumerate(parts):
        picture.paste(part, (sum(earlier.width + 4 for earlier in parts[:n]), 0))
    picture.save(path, optimize=True)


def main(scans, case, out, scratch):
    desktop = Desktop(start_scene(scratch), slice_size=(420, HEIGHT))
    sagittal, axial, space = desktop.sagittal, desktop.axial, ThreeDView(desktop.application, (420, HEIGHT))
    ct, user = load_volume(scans / f"{case}.nii.gz"), User(desktop)
    user.window.resize(500, HEIGHT)

    user.open_panel("Annotate")
    user.click("Place")
    user.click("Suggest the rest after two clicks")
    reference = next(v for v in read_landmarks(scans / f"{case}.mrk.json").vertebrae if v.level == "L1")
    for code in ("PS", "AS", "PI"):
        user.click_at(reference.points_lps[code])
    user.click_row("PI")
    sagittal.node.SetFieldOfView(120, 120 * HEIGHT / 420, 1)
    save(out / "annotate.png", user, sagittal)

    user.open_panel("Localise")
    user.run("Localise", True)
    centres = np.array([v.centre_lps for v in user.logic.getLocalization(ct).vertebrae]) * (-1, -1, 1)
    space.look(centres.mean(axis=0) - (0, 15, 0), (-1, 0.45, 0.1), np.ptp(centres[:, 2]) + 90)
    save(out / "localise.png", user, sagittal, space)
    user.click_row("L2")
    for text in ("Layers", "Candidate clouds", "Graph edges"):
        user.click(text)
    save(out / "vertebra.png", user, sagittal, axial)
    for text in ("Candidate clouds", "Graph edges", "Layers"):
        user.click(text)

    user.open_panel("Measure")
    save(out / "measure.png", user, sagittal)
    user.open_panel("Segment")
    user.logic.choices.vertebra = None
    user.run("Segment")
    save(out / "segment.png", user, sagittal, space)

    os.chdir(scratch)
    Path("my-data").mkdir()
    for file in (file for name in TRAINING_CASES for file in scans.glob(f"{name}.*")):
        shutil.copy(file, "my-data")
    user.open_panel("Build model")
    user.type("Data set:", "my-data")
    user.window.resize(500, 600)
    save(out / "build.png", user)
    user.leave()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help="the folder of real scans")
    parser.add_argument("out", type=Path)
    parser.add_argument("--case", default="tcga-de-a4ma")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.scans.resolve(), arguments.case, arguments.out.resolve(), folder)
