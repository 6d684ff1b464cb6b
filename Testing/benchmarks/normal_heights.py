"""The normal proportions of each level's body, which `measurements/fractures.py` tabulates.

They are medians over the scans and label maps whose patients have no fracture grades, smoothed along the spine.
The middle is from the label maps alone, as thick slices make the endplates of a small body look flat.
"""

import csv
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from vertebra_mrf import read_dataset, read_label_map
from vertebra_mrf.anatomy.levels import USUAL_LEVELS
from vertebra_mrf.api.fitting import fit_mask, fit_scan

DATA = Path(os.environ["VERTEBRA_MRF_DATA"])
EXTRA = DATA.parent / "spine-ct-extra"
LEVELS = USUAL_LEVELS[USUAL_LEVELS.index("T1") : USUAL_LEVELS.index("S1")]
HEIGHTS = ("anterior_height", "middle_height", "posterior_height")
THICKEST_MM = 3.0


def skeletons():
    graded = {row["case"] for row in csv.DictReader((EXTRA / "fracture-grades.csv").read_text().splitlines())}
    for case in read_dataset(DATA):
        if case.name not in graded and (volume := case.read_volume()).spacing_mm.max() <= THICKEST_MM:
            yield fit_scan(volume).skeleton
    for path in sorted((EXTRA / "shapes").glob("*_mask.nii.gz")):
        if path.name.removesuffix("_mask.nii.gz") not in graded:
            yield fit_mask(read_label_map(path))


def print_table(skeletons):
    ratios = defaultdict(list)
    for skeleton in skeletons:
        measured = skeleton.measurements()
        heights = {level: np.array([measured.value(level, name) for name in HEIGHTS], float) for level in LEVELS}
        for level, (front, middle, back) in heights.items():
            above = heights.get(USUAL_LEVELS[USUAL_LEVELS.index(level) - 1], [np.nan] * 3)
            ratios[level].append((back / above[2], front / back, middle / back if skeleton.mask else np.nan))
    ratios["T1"] = [(np.nanmedian(ratios["T2"], axis=0)[0], *own[1:]) for own in ratios["T1"]]  # C7 is not graded
    medians = np.array([np.nanmedian(ratios[level], axis=0) for level in LEVELS])
    medians[1:-1] = (medians[:-2] + 2 * medians[1:-1] + medians[2:]) / 4
    for level, row in zip(LEVELS, medians, strict=True):
        numbers = ", ".join(f"{value:.3f}" for value in row)
        print(f"{level}: ({numbers}), of {np.isfinite(ratios[level])[:, 1].sum()} bodies")


if __name__ == "__main__":
    print_table(skeletons())
