"""Times of the thesis preset: training on twelve vertebrae, and a crop of 512 x 512 x 60 with 600 candidates.

    python Testing/benchmarks/thesis_speed.py

The scans are those in VERTEBRA_MRF_DATA.
"""

import argparse
import os
import time
from dataclasses import replace

import numpy as np

from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.geometry.sampling import resample
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.recipe import cases_at
from vertebra_mrf.methods.thesis.crops import CROP_LPS, is_complete
from vertebra_mrf.methods.thesis.training import train_thesis


def timed(name, function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    print(f"{name}: {time.perf_counter() - wall:.2f} s ({time.process_time() - cpu:.2f} s of processor time)")
    return result


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    lumbar = cases_at(read_dataset(os.environ["VERTEBRA_MRF_DATA"]), ("L1", "L2", "L3", "L4"))
    *training, unseen = [case for case in lumbar if sum(map(is_complete, case.vertebrae)) == 4][:4]
    centre_lps, scan = unseen.vertebrae[1].centre_lps, unseen.read_volume()
    localizer = timed("Training on twelve vertebrae", train_thesis, training, {"edge_descriptor": True})
    spin = train_thesis(training, {"descriptor": "spin-image"})
    configurations = {"shape index": (localizer, False), "spin-image": (spin, False), "with edges": (localizer, True)}
    for pixel_mm in (0.25, 0.5):
        origin_lps = centre_lps + CROP_LPS.mean(axis=0) - (256 * pixel_mm, 256 * pixel_mm, 30)
        crop = resample(scan, from_matvec(np.diag([pixel_mm, pixel_mm, 1]), origin_lps), np.array([512, 512, 60]))
        crop = Volume(crop.voxels_kji.astype(np.int16), crop.ijk_to_lps)
        for name, (model, edges) in configurations.items():
            # No least posterior, so that every landmark has its full 600 candidates.
            full = replace(model, matcher=model.matcher.with_settings(min_posterior=0, edge_descriptor=edges))
            result = timed(f"Pixels of {pixel_mm} mm, {name}", full.localize, crop, Request())
            assert {len(points) for points in result.stages[0].candidates_lps.values()} == {600}


if __name__ == "__main__":
    main()
