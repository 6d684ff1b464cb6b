"""Time and peak memory per stage and per interface, and the two peers side by side. Needs the `benchmark` extra."""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import SimpleITK as sitk

import vertebra_mrf
from vertebra_mrf.files.dataset import read_case, read_dataset
from vertebra_mrf.geometry.frames import flip_ras_lps

HERE = Path(__file__).parent
DATA = Path(os.environ["VERTEBRA_MRF_DATA"])
CASE, LEVEL = "lidc-0001", "L1"


class Memory:
    """Samples the resident memory of a process in the background."""

    def __init__(self, pid=None):
        self.process, self.peak = psutil.Process(pid), 0
        self.done = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        while not self.done.wait(0.01):
            try:
                self.peak = max(self.peak, self.process.memory_info().rss)
            except psutil.Error:
                return

    def take_mb(self):
        peak, self.peak = self.peak, 0
        return peak / 1e6


def clinical_scan(size):
    """A real chest CT on a finer grid, with the noise and padding of a scanner's own."""
    image = sitk.ReadImage(DATA / f"{CASE}.nii.gz")
    spacing = np.multiply(image.GetSize(), image.GetSpacing()) / size
    fine = sitk.Resample(
        image, size, sitk.Transform(), sitk.sitkLinear, image.GetOrigin(), spacing, image.GetDirection(), -1000
    )
    voxels, rng = sitk.GetArrayFromImage(fine), np.random.default_rng(0)
    y, x = np.ogrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
    for plane in voxels:
        plane += (rng.standard_normal(plane.shape, np.float32) * 15).astype(np.int16)
        plane[x * x + y * y > 1] = -2048
    noisy = sitk.GetImageFromArray(voxels)
    noisy.CopyInformation(fine)
    return noisy


def show(name, seconds, megabytes=None):
    print(f"| {name} | {seconds:.2f} s | {f'{megabytes:.0f} MB' if megabytes else ''} |", flush=True)


def timed(name, work, repeats=5):
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        runs.append(time.perf_counter() - start)
    show(name, np.median(runs))
    return result


def in_process(name, *command, repeats=3):
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
        memory = Memory(child.pid)
        if child.wait():
            raise SystemExit(f"{name} failed")
        runs.append((time.perf_counter() - start, memory.take_mb()))
    show(name, *np.median(runs, axis=0))


def stages(image):
    memory, peaks = Memory(), []
    result = vertebra_mrf.localize(image, progress=lambda *_: peaks.append(memory.take_mb()))
    memory.done.set()
    for (name, seconds), peak in zip(result.seconds.items(), [*peaks[1:], memory.take_mb()], strict=True):
        show(f"  {name.lower()}", seconds, peak)


def python_and_command_line(folder):
    near_ras = flip_ras_lps(read_case(DATA, CASE).rough_centres_lps[LEVEL])
    sizes = {"512 x 512 x 300": (512, 512, 300), "1024 x 1024 x 750": (1024, 1024, 750)}
    for name, size in sizes.items():
        image, large = clinical_scan(size), size[0] > 512
        result = timed(f"Python `localize`, {name}, in memory", lambda image=image: vertebra_mrf.localize(image))
        stages(image)
        timed("  one vertebra, `near_ras`", lambda image=image: vertebra_mrf.localize(image, near_ras=near_ras))
        timed("  `refit`", lambda image=image, result=result: vertebra_mrf.refit(image, result.vertebrae[-3]))
        timed("  `measure`", lambda image=image, result=result: vertebra_mrf.measure(result, image))
        timed(
            f"  `segment` of its {len(result.vertebrae)} vertebrae",
            lambda image=image, result=result: vertebra_mrf.segment(image, result),
            1,
        )
        path = folder / ("large.nii" if large else "ct.nii.gz")
        sitk.WriteImage(image, path)
        del image
        commands(f"{name} `{''.join(path.suffixes)}`", path, folder, 1 if large else 3)
    commands("309 x 309 x 62 `.nii.gz`", DATA / "hcc-015.nii.gz", folder, 3)
    small = sitk.ReadImage(DATA / "hcc-015.nii.gz")
    timed("Python `localize`, 309 x 309 x 62, in memory", lambda: vertebra_mrf.localize(small))
    in_process("`vertebra-mrf --help`", "-m", "vertebra_mrf", "--help")
    in_process("`vertebra-mrf demo`", "-m", "vertebra_mrf", "demo", "-o", folder)


def commands(name, scan, folder, repeats):
    points, tool = folder / "out.mrk.json", ("-m", "vertebra_mrf")
    in_process(f"`vertebra-mrf localize`, {name}", *tool, "localize", scan, "-o", points, repeats=repeats)
    reading = "import sys, numpy, SimpleITK; SimpleITK.ReadImage(sys.argv[1])"
    in_process("  only importing the libraries and reading it", "-c", reading, scan, repeats=repeats)
    extras = ("--report", folder / "report.json", "--picture", folder / "out.png")
    in_process("  with `--report` and `--picture`", *tool, "localize", scan, "-o", points, *extras, repeats=1)
    in_process("  `measure`", *tool, "measure", points, "--image", scan, repeats=1)
    in_process("  `segment`", *tool, "segment", scan, "-o", folder / "out.seg.nrrd", repeats=1)


def peers():
    from atlas_peer import register, whole_vertebra

    cases, errors_mm, theirs, ours = read_dataset(DATA), [], [], []
    for name, level in (("hcc-007", "L2"), ("lidc-0001", "T7"), ("verse005", "L4")):
        case = read_case(DATA, name)
        true, volume = whole_vertebra(case, level), case.read_volume()
        found, seconds = register(cases, case, level)
        errors_mm += [np.linalg.norm(point - true.points_lps[code]) for code, point in found.items()]
        start = time.perf_counter()
        vertebra_mrf.localize(volume, near_ras=flip_ras_lps(true.centre_lps), level=level)
        ours.append(time.perf_counter() - start)
        theirs.append(seconds)
    show(f"Peer: elastix with 5 atlases, one vertebra (mean error {np.mean(errors_mm):.1f} mm)", np.mean(theirs))
    show("  ours on the same vertebrae", np.median(ours))
    subprocess.run([sys.executable, HERE / "solver_peer.py"], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["engine", "peers"], help="engine or peers")
    parts = parser.parse_args().parts
    print("| Work | Time | Peak memory |\n|---|---|---|")
    if "engine" in parts:
        with tempfile.TemporaryDirectory() as folder:
            python_and_command_line(Path(folder))
    if "peers" in parts:
        peers()


if __name__ == "__main__":
    main()
