"""Accuracy and time of the gvf preset on unseen patients, in five folds.

    python Testing/benchmarks/gvf.py [--only 2d|3d] [--picture FILE.png]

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
from vertebra_mrf.anatomy.levels import region_of
from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.files.dataset import read_dataset, save_case
from vertebra_mrf.geometry.sampling import resample
from vertebra_mrf.geometry.volume import box_corners, from_matvec
from vertebra_mrf.methods.gvf.training import train_gvf
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.thesis.crops import CROP_LPS, clicked_centre, is_complete

FOLDS = 5
FAR_MM = 8
SLICE_RUNS = {  # name: (settings, a single example, degrees by which the test image is turned)
    "Default": ({}, False, 0),
    "One example": ({}, True, 0),
    "Harris corners": ({"interest_points": "harris"}, False, 0),
    "Both detectors": ({"interest_points": "both"}, False, 0),
    "No edge descriptor": ({"edge_descriptor": False}, False, 0),
    "Image turned by 12 degrees": ({}, False, 12),
    "Turned by 55, max_tilt_degrees=60": ({"max_tilt_degrees": 60}, False, 55),
    "Turned by 55, patch_frame=oriented": ({"patch_frame": "oriented"}, False, 55),
    "Turned by 55, patch_frame=scaled": ({"patch_frame": "scaled"}, False, 55),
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


def slices(cases, folder, picture):
    places = {}
    for case in cases:
        if set(CHAIN) <= set(centres := true_centres(case)):
            image, places[case.name] = sagittal_slice(case.read_volume(), centres)
            save_case(folder, case.name, image, free_points({f"centre {v}": places[case.name][v] for v in CHAIN}))
    patient = {case.name: case.patient for case in cases}
    folds = split_by_patient([replace(case, patient=patient[case.name]) for case in read_dataset(folder)], FOLDS)
    print(f"\n{len(places)} mid-sagittal slices of 512 x 512, centres of {CHAIN[0]} to {CHAIN[-1]}\n")
    print("| Run | Median mm | Mean mm | Shifted | Lost | Of those flagged | Missing | Slowest s (CPU) |")
    print("|---" * 8 + "|")
    for name, (settings, single, degrees) in SLICE_RUNS.items():
        errors, shifted, flags, seconds, tiles = [], [], [], [], []
        for n, (training, tests) in enumerate(folds):
            localizer = train_gvf(training[2 * n : 2 * n + 1] if single else training, settings)
            for case in tests:
                image, turn = turned(case.read_volume(), degrees)
                points, flagged, took = search(localizer, image, [f"centre {level}" for level in CHAIN])
                distances = np.linalg.norm((points @ turn)[:, None] - list(places[case.name].values()), axis=2)
                errors.append(np.nan_to_num(distances.min(axis=1), nan=np.inf))
                shifted.append(list(places[case.name])[distances[2].argmin()] != CHAIN[2])
                flags.append(flagged)
                seconds.append(took)
                tiles.append((image, points))
        errors = np.array(errors)
        off = errors.mean(axis=1) > FAR_MM
        print(
            f"| {name} | {np.median(errors):.1f} | {errors[np.isfinite(errors)].mean():.1f} | {(shifted & ~off).sum()} "
            f"| {off.sum()} | {(flags & off).sum()} | {np.isinf(errors).sum()} | {times(seconds)} |",
            flush=True,
        )
        if picture and name == "Default":
            draw([tiles[n] for n in np.argsort(-errors.mean(axis=1))], picture)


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
    parser.add_argument("--only", choices=["2d", "3d"])
    parser.add_argument("--picture", help="draw the default run's slices here, worst first")
    options = parser.parse_args()
    dataset = read_dataset(os.environ["VERTEBRA_MRF_DATA"])
    if options.only != "3d":
        with tempfile.TemporaryDirectory() as scratch:
            slices(dataset, scratch, options.picture)
    if options.only != "2d":
        crops(dataset)
