"""Times of the thesis preset: training on twelve vertebrae, and a crop of 512 x 512 x 60.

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

_MOST = {"candidates": 300, "min_posterior": 0}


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
        for name, (trained, edges) in configurations.items():
            # With no least posterior, each corner has the 600 candidates that the thesis allows.
            for title, overrides in {name: {}, f"{name}, 600 candidates": _MOST}.items():
                settings = trained.model.settings.updated({"edge_descriptor": edges, **overrides})
                changed = replace(trained, model=replace(trained.model, settings=settings))
                result = timed(f"Pixels of {pixel_mm} mm, {title}", changed.localize, crop, Request())
                assert len(result.vertebrae) == 1


if __name__ == "__main__":
    main()
