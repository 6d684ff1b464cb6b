"""Each command against the time that it takes just to read the scan, every interface at three sizes, and two peers.

Needs the `benchmark` and `slicer-test` extras. Clicks are timed inside Slicer, by Testing/desktop/timings.py.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from interfaces import Inputs, command_times, function_times, logic_times
from timing import FLOOR, TOOL, in_process

import vertebra_mrf
from vertebra_mrf.files.dataset import read_case, read_dataset
from vertebra_mrf.geometry.frames import flip_ras_lps

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))  # for `support`

from support.scan_files import write_dicom_series  # noqa: E402

DATA = Path(os.environ["VERTEBRA_MRF_DATA"])
BATCH_SCANS = 24
SIZES = {
    "small": ("hcc-015", None),
    "usual": ("qin-lung-0013", (512, 512, 250)),
    "tenfold": ("qin-lung-0013", (1024, 1024, 625)),
}


def clinical_scan(size, case="lidc-0001"):
    """A real CT on a finer grid, with the noise and padding of a scanner's own."""
    image = sitk.ReadImage(DATA / f"{case}.nii.gz")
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


def compressed_copy(series, folder):
    """As lossless JPEG 2000."""
    folder.mkdir()
    for path in series.iterdir():
        writer = sitk.ImageFileWriter()
        writer.KeepOriginalImageUIDOn()
        writer.SetImageIO("GDCMImageIO")
        image = sitk.ReadImage(path, sitk.sitkInt16)
        image.SetMetaData("0028|1052", "0")  # with an intercept, GDCM would store 32 bits
        writer.Execute(image, str(folder / path.name), True, -1)
    return folder


def ratios(folder, repeats):
    scan, series = folder / "ct.nii.gz", folder / "dicom"
    sitk.WriteImage(clinical_scan((512, 512, 250)), scan)
    write_dicom_series(series, vertebra_mrf.read_volume(scan))
    points = ("-o", folder / "out.mrk.json")
    commands = {
        "`localize`, `.nii.gz`": ("localize", scan, *points),
        "`localize`, a DICOM folder": ("localize", series, *points),
        "`localize`, JPEG 2000 DICOM": ("localize", compressed_copy(series, folder / "packed"), *points),
        "`segment`": ("segment", scan, "-o", folder / "out.seg.nrrd"),
        "`measure`": ("measure", scan, "-o", folder / "out.csv"),
    }
    print("| Command | Floor | Time | Times the floor | Processor time | Peak memory |\n" + "|---" * 6 + "|")
    for name, command in commands.items():
        runs = [(in_process("-c", FLOOR, command[1]), in_process(*TOOL, *command)) for _ in range(repeats + 1)]
        (floor, _, _), (wall, processor, peak) = np.median(runs[1:], axis=0)
        print(
            f"| {name} | {floor:.2f} s | {wall:.2f} s | {wall / floor:.2f} | {processor:.1f} s | {peak:.2f} GB |",
            flush=True,
        )
    (scans := folder / "scans").mkdir()
    for n in range(BATCH_SCANS):
        shutil.copy(scan, scans / f"{n}.nii.gz")
    wall, _, peak = in_process(*TOOL, "batch", scans, "--segment", "-o", folder / "results")
    each = wall * os.cpu_count() / BATCH_SCANS
    name = f"`batch --segment`, for each of {BATCH_SCANS} scans and each core"
    print(f"| {name} | {floor:.2f} s | {each:.2f} s | {each / floor:.2f} | | {peak:.2f} GB |")


def sizes(folder, repeats):
    table = {}
    for name, (case, size) in SIZES.items():
        (own := folder / name).mkdir()
        scan = DATA / f"{case}.nii.gz"
        if size:
            sitk.WriteImage(clinical_scan(size, case), scan := own / "ct.nii.gz")
        inputs = Inputs(scan, own).prepared()
        for times in (command_times, function_times, logic_times):
            for work, seconds in times(inputs, repeats):
                print(f"{name}: {work}: {seconds:.2f} s", file=sys.stderr)
                table.setdefault(work, []).append(f"{seconds:.2f} s")
        shutil.rmtree(own)
    print(f"| Work | {' | '.join(SIZES)} |\n" + "|---" * 4 + "|")
    print(*(f"| {work} | {' | '.join(cells)} |" for work, cells in table.items()), sep="\n")


def peers(folder, repeats):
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
    print(f"elastix, 5 atlases: {np.mean(theirs):.1f} s, {np.mean(errors_mm):.1f} mm off; ours {np.median(ours):.2f} s")
    subprocess.run([sys.executable, HERE / "solver_peer.py"], check=True)


def main():
    parts = {part.__name__: part for part in (ratios, sizes, peers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=5, help="each time is the median of so many runs")
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), arguments.repeats)
        print()


if __name__ == "__main__":
    main()
