"""How long the module takes inside desktop Slicer, on a scan that is resampled to 512 x 512 x 250.

    Slicer --disable-settings --additional-module-paths VertebraMRFLocalizer --python-script THIS_FILE CT [--render]

Each time is the best of five. Drawing the views depends on the graphics card, and counts only with --render.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import slicer

sys.path.insert(0, str(Path(__file__).parent))

from driver import run

ROUNDS = 5
RESAMPLE = """
import numpy as np, vertebra_mrf
from vertebra_mrf.geometry.sampling import resample
size_ijk, source = np.array([512, 512, 250]), vertebra_mrf.read_volume(sys.argv[2])
grid = source.ijk_to_lps @ np.diag([*(source.size_ijk / size_ijk), 1])
voxels = resample(source, grid, size_ijk).voxels_kji.astype(np.int16)
vertebra_mrf.write_volume(sys.argv[1], vertebra_mrf.Volume(voxels, grid))
"""
PYTHON_CALL = """
import timeit, vertebra_mrf
ct = vertebra_mrf.read_volume(sys.argv[1])
print(min(timeit.repeat(lambda: vertebra_mrf.localize(ct), number=1, repeat=2)))
"""


def elsewhere(script, *arguments):
    """In another process, so that Slicer's own has loaded no more than a user's would."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    script = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2] / 'VertebraMRFLocalizer')!r})\n{script}"
    command = [shutil.which("PythonSlicer"), "-c", script, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def one_round(user, path):
    slicer.mrmlScene.Clear(0)
    ct = slicer.util.loadVolume(path)
    with user.step("Send the scan to the worker"):
        pass
    names = slicer.util.getNode("Vertebra names 3D")
    with user.step("Localise"):
        start = time.perf_counter()
        user.click("Localise")
        user.until(names.GetNumberOfControlPoints)
        yield "Click to names and outlines in the views", time.perf_counter() - start
        user.until(lambda: not user.module.workbench.session.isBusy)
        yield "Click to point lists", time.perf_counter() - start
        user.until(lambda: user.module.workbench.isSettled)
        yield "Click to segments and findings", time.perf_counter() - start
    nodes = user.logic.getLandmarkNodes(ct)
    with user.step("Choose a row"):
        user.click_row(user.rows[len(nodes) // 2][0])
    point_lps = user.logic.getVertebra(user.logic.choices.vertebra).points_lps["AS"]
    with user.step("Drag a point"):
        user.mouse(point_lps, point_lps - np.array([0, 0, 3]))
        start = time.perf_counter()
        user.until(lambda: user.module.workbench.isSettled)
        yield "Releasing a point to its segment and findings", time.perf_counter() - start
    for name, action in (
        ("Straightened views", lambda: user.click("Straightened")),
        ("Back to four views", lambda: user.click("Straightened")),
        ("Show parts", lambda: user.pick("Show", "Parts")),
        ("Hide parts", lambda: user.pick("Show", "Parts")),
    ):
        with user.step(name):
            action()
    yield f"The Python call, {len(nodes)} vertebrae", float(elsewhere(PYTHON_CALL, path))


def main(user, source, *options):
    times, pauses = defaultdict(list), defaultdict(list)
    if "--render" not in options:
        slicer.app.pauseRender()
        slicer.util.forceRenderAllViews = lambda: None
    with tempfile.TemporaryDirectory() as folder:
        elsewhere(RESAMPLE, path := f"{folder}/ct.nrrd", source)
        for _round in range(ROUNDS):
            for name, seconds in one_round(user, path):
                times[name].append(seconds)
            while user.pauses:
                name, seconds = user.pauses.popitem()
                pauses[name].append(seconds)
    floor = min(list(times.values())[-1])
    for name, seconds in times.items():
        print(f"{name:50} {min(seconds):5.2f} s  {min(seconds) / floor:4.1f} times the Python call")
    for name, seconds in pauses.items():
        print(f"{'Window held: ' + name:50} {min(seconds):5.2f} s  (worst round {max(seconds):.2f} s)")


run(main)
