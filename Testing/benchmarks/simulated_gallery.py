"""Draws each kind of simulated disease on real scans, and times it.

    python Testing/benchmarks/simulated_gallery.py -o FOLDER [--kinds wedge,screws,mix] [--cases A,B] [--whole]

The scans are those in VERTEBRA_MRF_DATA. Each kind gets a picture with a column for each scan: a sagittal and a
coronal section that follow the spine, and an axial one through the changed level. Points within 5 mm are drawn.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from vertebra_mrf.anatomy.levels import level_colour
from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.learning.simulation.kinds import KINDS, simulate
from vertebra_mrf.learning.simulation.patient import Patient
from vertebra_mrf.learning.simulation.shapes import shapes_of

CASES = "qin-lsc-0009,ts-s0009,hcc-007,lidc-0001,acrin-flt-001,ts-s0003"
CROP_VERTEBRAE = 7
STEP_MM = 0.6
NEAR_MM = 5
WINDOW_HU = (-350, 1050)
SEEN_BEST_IN_PROJECTION = ("stump-ribs", "cervical-ribs", "sacralised")


def crops(patient, rng):
    """Runs of seven vertebrae, in random order."""
    levels = [vertebra.level for vertebra in patient.vertebrae]
    for start in rng.permutation(max(1, len(levels) - CROP_VERTEBRAE + 1)):
        yield patient.around(levels[start : start + CROP_VERTEBRAE])


def draw(panel, patient, image, across, down, place):
    """`place` gives a point's two coordinates in the picture and its distance from the section."""
    extent = (across[0], across[-1], down[0], down[-1])
    panel.imshow(image, cmap="gray", vmin=WINDOW_HU[0], vmax=WINDOW_HU[1], origin="lower", extent=extent)
    for vertebra in patient.vertebrae:
        for point in vertebra.points_lps.values():
            u, v, off_mm = place(point)
            if abs(off_mm) < NEAR_MM:
                panel.plot(u, v, ".", color=level_colour(vertebra.level), markersize=4, scalex=False, scaley=False)


def draw_lengthwise(panel, patient, axis, offsets_mm):
    """The brightest of the sections at `offsets_mm` along the LPS `axis` from the line through the bodies."""
    shapes = shapes_of(patient)[::-1]
    centres = np.array([shape.centre_lps for shape in shapes])
    low, high = patient.volume.bounds_lps
    across, heights = (np.arange(low[n], high[n], STEP_MM) for n in (1 - axis, 2))
    points = np.empty((len(offsets_mm), len(heights), len(across), 3), np.float32)
    points[..., 1 - axis], points[..., 2] = across, heights[:, None]
    points[..., axis] = np.add.outer(offsets_mm, np.interp(heights, centres[:, 2], centres[:, axis]))[..., None]

    def place(point):
        off_mm = point[axis] - np.interp(point[2], centres[:, 2], centres[:, axis])
        return point[1 - axis], point[2], np.abs(off_mm - offsets_mm).min()

    draw(panel, patient, sample(patient.volume, points, outside=-1000).max(axis=0), across, heights, place)
    for shape in shapes:
        panel.text(across[3], shape.centre_lps[2], shape.level, color="yellow", fontsize=8)


def draw_axial(panel, patient):
    shapes, changed = shapes_of(patient), [finding.level for finding in patient.findings]
    shape = next((shape for shape in shapes if shape.level in changed), shapes[len(shapes) // 2])
    across, back = np.arange(-70, 70, STEP_MM), np.arange(80, -45, -STEP_MM)
    offset = shape.axes[:, 2] * 0.15 * shape.height_mm
    points = shape.centre_lps + offset + np.stack(np.broadcast_arrays(across, back[:, None], 0), axis=-1)
    image = sample(patient.volume, points, outside=-1000)
    draw(panel, patient, image, across, back, lambda point: point - shape.centre_lps - offset)


def picture(kind, results):
    figure = Figure((3.3 * len(results), 12), facecolor="black")
    panels = figure.subplots(3, len(results), squeeze=False, height_ratios=(5, 5, 3))
    figure.subplots_adjust(0, 0, 1, 0.95, 0.02, 0.02)
    for (sagittal, coronal, axial), (name, patient) in zip(panels.T, results, strict=True):
        draw_lengthwise(sagittal, patient, 0, np.zeros(1))
        draw_lengthwise(coronal, patient, 1, np.arange(-10, 70, 2) if kind in SEEN_BEST_IN_PROJECTION else np.zeros(1))
        draw_axial(axial, patient)
        told = [f"{finding.kind} {finding.level} {finding.value:.2f}" for finding in patient.findings]
        lines = [name, ", ".join(told[:2]), ", ".join(told[2:4])]
        sagittal.set_title("\n".join(lines), color="white", fontsize=8)
    for panel in panels.flat:
        panel.axis("off")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--kinds", default=",".join([*KINDS, "mix"]))
    parser.add_argument("--cases", default=CASES)
    parser.add_argument("--whole", action="store_true", help="change whole scans rather than crops")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    cases = {case.name: case for case in read_dataset(os.environ["VERTEBRA_MRF_DATA"])}
    chosen = [cases[name] for name in options.cases.split(",")]
    patients = {case.name: Patient(case.read_volume(), case.vertebrae, case.read_mask()) for case in chosen}
    for kind in options.kinds.split(","):
        change, results, seconds = simulate if kind == "mix" else KINDS[kind], [], []
        rng = np.random.default_rng([options.seed, *kind.encode()])
        for name, patient in patients.items():
            for source in [patient] if options.whole else crops(patient, rng):
                start = time.process_time()
                if result := change(source, rng):
                    seconds.append(time.process_time() - start)
                    results.append((name, result))
                    break
        if results:
            picture(kind, results).savefig(options.output / f"{kind}.png", dpi=90)
            print(f"{kind:18}{np.mean(seconds):6.2f} s on {len(results)} scans", flush=True)
        else:
            print(f"{kind:18}none of these scans can have it")


if __name__ == "__main__":
    main()
