"""How long each step holds up Slicer's window, on a scan of clinical size: `python THIS_FILE CT`.

Rendering is not counted. It needs the `slicer-test` extra.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"
sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "VertebraMRFLocalizer"))

import numpy as np

from support.slicer_host.core import start_scene
from support.slicer_host.desktop import Desktop
from support.slicer_host.user import User
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.geometry.sampling import resample
from vertebra_mrf.geometry.volume import Volume
from VertebraMRFLocalizerLib.scene.volumes import addVolume

SIZE_IJK = np.array([512, 512, 300])


@contextmanager
def timed(step):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{step:44} {time.perf_counter() - wall:6.3f} s  ({time.process_time() - cpu:.3f} s of CPU)")


def in_worker(name, make_job):
    start = time.perf_counter()
    with timed(f"{name}: start the worker"):
        job = make_job()
        job.start()
    while job.worker.is_busy():
        time.sleep(0.005)
    with timed(f"{name}: put the result in the scene"):
        job.poll()
    print(f"{name + ': from click to result':44} {time.perf_counter() - start:6.3f} s")
    return job.result


def main(path, folder):
    desktop, source = Desktop(start_scene(folder)), read_volume(path)
    ijk_to_lps = source.ijk_to_lps @ np.diag([*(source.size_ijk / SIZE_IJK), 1])
    ct = addVolume(Volume(resample(source, ijk_to_lps, SIZE_IJK).voxels_kji.astype(np.int16), ijk_to_lps), "CT")
    user = User(desktop)
    logic = user.logic
    nodes = in_worker("Localise", lambda: logic.localizeJob(ct))
    user.settle()
    node = nodes[len(nodes) // 2]
    with timed(f"Refresh the panel, {len(nodes)} vertebrae"):
        user.module.enter()
    with timed("Choose the first row"):
        logic.showVertebra(node)
        user.module.enter()
    with timed("Scroll one slice"):
        desktop.sagittal.node.SetSliceOffset(desktop.sagittal.node.GetSliceOffset() + 1)
    for code in ("AS", "PI"):
        with timed(f"Pin {code} and solve again"):
            logic.pinPoint(node, code, (logic.getVertebra(node).points_lps[code] + 2) * (-1, -1, 1))
    logic.measure(ct)
    with timed("Measure"):
        logic.measure(ct)
    in_worker("Segment", lambda: logic.segmentJob(ct))
    in_worker("Seeds", lambda: logic.makeSeedsJob(ct))
    in_worker("Export", lambda: logic.exportJob(ct, folder))
    user.leave()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ct")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().ct, scratch)
