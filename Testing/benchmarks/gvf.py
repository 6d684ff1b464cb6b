"""Accuracy and time of the gvf preset on unseen patients, in five folds.

    python Testing/benchmarks/gvf.py [--only 2d|ends|3d] [--picture FILE.png]

The scans are those in VERTEBRA_MRF_DATA.
"""

import argparse
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.gvf_cases import CHAIN, free_points, sagittal_slice, true_centres, turned
from vertebra_mrf.anatomy.codes import THESIS_CODES, are_corners
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.levels import parse_levels, region_of
from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.files.dataset import read_dataset, save_case
from vertebra_mrf.geometry.sampling import resample
from vertebra_mrf.geometry.volume import box_corners, from_matvec
from vertebra_mrf.methods.gvf.training import train_gvf
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.thesis.crops import CLICK_ERROR_MM, CROP_LPS, clicked_centre, is_complete

FOLDS = 5
FAR_MM = 8
SLICE_RUNS = {  # name: (settings, a single example, degrees by which the test image is turned[, with a click])
    "Default": ({}, False, 0),
    "One example": ({}, True, 0),
    "Harris corners": ({"interest_points": "harris"}, False, 0),
    "Both detectors": ({"interest_points": "both"}, False, 0),
    "No edge descriptor": ({"edge_descriptor": False}, False, 0),
    "Patches twice as wide": ({"gvf_step_mm": 3}, False, 0),
    "With --near": ({}, False, 0, True),
    "Image turned by 12 degrees": ({}, False, 12),
    "Turned by 55, max_tilt_degrees=60": ({"max_tilt_degrees": 60}, False, 55),
    "Turned by 55, patch_frame=oriented": ({"patch_frame": "oriented"}, False, 55),
    "Turned by 55, patch_frame=scaled": ({"patch_frame": "scaled"}, False, 55),
}
ENDS = {  # a chain that reaches an end of the spine, and those that are compared with it on the same slices
    "L1-S1": ("L1-L5",),
    "T9-S1": ("T9-L1",),
    "T1-L1": ("T9-L1",),
}


def search(localizer, volume, codes, near_lps=None):
    """(codes, 3) points, NaN where missing; whether they are flagged as weak; and the seconds, by wall and CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    found = localizer.localize(volume, Request(near_lps, level="L1")).vertebrae
    seconds = time.perf_counter() - wall, time.process_time() - cpu
    points = found[0].points_lps if found else {}
    return (
        np.array([points.get(code, np.full(3, np.nan)) for code in codes]),
        not found or found[0].review_reasons != (Doubt("uncalibrated"),),
        seconds,
    )


def times(seconds):
    wall, cpu = np.max(seconds, axis=0)
    return f"{wall:.2f} ({cpu:.2f})"


def levels_of(span):
    return [level for level in parse_levels(span) if level not in ("T13", "L6")]


def sections(cases, levels):
    """By name, for each scan that shows all the levels: its patient, the slice through them, and the centres in it."""
    shown = [case for case in cases if set(levels) <= set(true_centres(case))]
    return {c.name: (c.patient, *sagittal_slice(c.read_volume(), true_centres(c), levels)) for c in shown}


def chain_trials(slices, levels, settings=None, single=False, degrees=0, clicked=False):
    """For each unseen slice: errors, shifted, flagged, seconds, and the image with its points."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for name, (_, image, places) in slices.items():
            save_case(folder, name, image, free_points({f"centre {level}": places[level] for level in levels}))
        cases = [replace(case, patient=slices[case.name][0]) for case in read_dataset(folder)]
        for n, (training, tests) in enumerate(split_by_patient(cases, min(FOLDS, len(cases)))):
            localizer = train_gvf(training[2 * n : 2 * n + 1] if single else training, settings)
            for case in tests:
                places, (image, turn) = slices[case.name][2], turned(case.read_volume(), degrees)
                click = np.mean([places[level] for level in levels], axis=0) + rng.uniform(-1, 1, 3) * CLICK_ERROR_MM
                codes = [f"centre {level}" for level in levels]
                points, flagged, took = search(localizer, image, codes, turn @ click if clicked else None)
                distances = np.linalg.norm((points @ turn)[:, None] - list(places.values()), axis=2)
                shifted = list(places)[distances[len(levels) // 2].argmin()] != levels[len(levels) // 2]
                yield np.nan_to_num(distances.min(axis=1), nan=np.inf), shifted, flagged, took, (image, points)


def print_header(first):
    print(f"| {first} | Median mm | Mean mm | Shifted | Lost | Of those flagged | Missing | Slowest s (CPU) |")
    print("|---" * 8 + "|")


def print_row(name, trials):
    """It gives the slices with their points, worst first."""
    errors, shifted, flags, seconds, tiles = zip(*trials, strict=True)
    errors = np.array(errors)
    off = errors.mean(axis=1) > FAR_MM
    print(
        f"| {name} | {np.median(errors):.1f} | {errors[np.isfinite(errors)].mean():.1f} | {(shifted & ~off).sum()} "
        f"| {off.sum()} | {(flags & off).sum()} | {np.isinf(errors).sum()} | {times(seconds)} |",
        flush=True,
    )
    return [tiles[n] for n in np.argsort(-errors.mean(axis=1))]


def settings_compared(cases, picture):
    slices = sections(cases, CHAIN)
    print(f"\n{len(slices)} mid-sagittal slices of 512 x 512, centres of {CHAIN[0]} to {CHAIN[-1]}\n")
    print_header("Run")
    for name, arguments in SLICE_RUNS.items():
        tiles = print_row(name, chain_trials(slices, CHAIN, *arguments))
        if picture and name == "Default":
            draw(tiles, picture)


def ends_compared(cases):
    print("\nDoes a chain that reaches an end of the spine still shift?\n")
    print_header("Chain")
    for whole, shorter in ENDS.items():
        slices = sections(cases, levels_of(whole))
        for span in (*shorter, whole):
            print_row(f"{span}, on the {len(slices)} slices of {whole}", chain_trials(slices, levels_of(span)))


def draw(tiles, path):
    """The slices with the points found, worst first."""
    sheet = Image.new("RGB", (5 * 512, -(-len(tiles) // 5) * 512))
    for n, (image, points) in enumerate(tiles):
        tile = Image.fromarray(((image.voxels_kji[0] + 300) / 4).clip(0, 255).astype(np.uint8)).convert("RGB")
        for x, y, _ in image.to_ijk(points[np.isfinite(points[:, 0])]):
            ImageDraw.Draw(tile).ellipse([x - 3, y - 3, x + 3, y + 3], fill="red")
        sheet.paste(tile, (n % 5 * 512, n // 5 * 512))
    sheet.save(path)


def crops(cases):
    lumbar = [
        replace(c, vertebrae=tuple(v for v in c.vertebrae if is_complete(v) and region_of(v.level) == "lumbar"))
        for c in cases
    ]
    rng, runs, seconds = np.random.default_rng(0), {}, []
    for n, (training, tests) in enumerate(split_by_patient([case for case in lumbar if case.vertebrae], FOLDS)):
        many, one = train_gvf(training), train_gvf([replace(training[2 * n], vertebrae=training[2 * n].vertebrae[:1])])
        for case in tests:
            volume = case.read_volume()
            for vertebra in case.vertebrae:
                click = clicked_centre(vertebra, rng)
                crop = volume.crop(box_corners(*(click + CROP_LPS)), 0)
                truth = [vertebra.points_lps[code] for code in THESIS_CODES]
                for name, arguments in {
                    "Crop, no hint": (many, crop, THESIS_CODES),
                    "Whole scan with --near": (many, volume, THESIS_CODES, click),
                    "Crop, one example": (one, crop, THESIS_CODES),
                }.items():
                    points, flagged, _ = search(*arguments)
                    runs.setdefault(name, []).append((np.linalg.norm(points - truth, axis=1), flagged))
        fine = resample(volume, from_matvec(np.diag([0.25, 0.25, 1]), click + CROP_LPS[0]), [512, 512, 60])
        seconds.append(search(many, fine, THESIS_CODES)[2])
    print(f"\n{len(runs['Crop, no hint'])} lumbar vertebrae, six landmarks\n")
    print(f"| Run | Mean mm | Median mm | Body | Processes | Over {FAR_MM} mm | Of those flagged | Missing |")
    print("|---" * 8 + "|")
    for name, rows in runs.items():
        errors, flags = map(np.array, zip(*rows, strict=True))
        body, processes = errors[:, are_corners(THESIS_CODES)], errors[:, ~are_corners(THESIS_CODES)]
        far = np.ma.masked_invalid(errors).mean(axis=1).filled(np.inf) > FAR_MM
        print(
            f"| {name} | {np.nanmean(errors):.1f} | {np.nanmedian(errors):.1f} | {np.nanmean(body):.1f} "
            f"| {np.nanmean(processes):.1f} | {far.sum()} | {(far & flags).sum()} | {np.isnan(errors).sum()} |"
        )
    print(f"\nSlowest crop of 512 x 512 x 60, in seconds (CPU): {times(seconds)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=["2d", "ends", "3d"])
    parser.add_argument("--picture", help="draw the default run's slices here, worst first")
    options = parser.parse_args()
    dataset = read_dataset(os.environ["VERTEBRA_MRF_DATA"])
    if options.only in (None, "2d"):
        settings_compared(dataset, options.picture)
    if options.only in (None, "ends"):
        ends_compared(dataset)
    if options.only in (None, "3d"):
        crops(dataset)
