"""What the accuracy benchmarks share: each scan together with the fold's model that never saw its patient."""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from vertebra_mrf.evaluation.pairing import PAIRING_MM
from vertebra_mrf.evaluation.run import fold_models
from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.methods.cache import user_cache_folder
from vertebra_mrf.methods.recipe import Recipe

sys.path.insert(0, str(Path(__file__).parents[1]))  # for `support`


def unseen_scans(description, shapes=None):
    """(fold, model, case, volume), from the folds that `vertebra-mrf evaluate --folds 5` has cached.

    Only with a folder of further `shapes` does each fold learn to segment as well.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cache", type=Path, default=user_cache_folder())
    arguments = parser.parse_args()
    cases = read_dataset(os.environ["VERTEBRA_MRF_DATA"])
    cases = cases if shapes else [replace(case, mask_path=None) for case in cases]
    for fold, (model, tests, _) in enumerate(fold_models(cases, 5, Recipe(cache=arguments.cache, shapes=shapes))):
        for case in tests:
            yield fold, model, case, case.read_volume()


def placed_references(vertebrae, placement, codes):
    """For each reference vertebra that was found: its row, the columns of its placed points, and their errors."""
    for vertebra in (v for v in vertebrae if v.points_lps):
        own = [codes.index(code) for code in vertebra.points_lps]
        true_lps = np.array(list(vertebra.points_lps.values()))
        gaps_mm = np.linalg.norm(placement.expected_lps[:, own] - true_lps, axis=2).mean(axis=1)
        row = gaps_mm.argmin()
        placed = ~placement.absent[row, own]
        if placed.any() and gaps_mm[row] <= PAIRING_MM:
            errors_mm = np.linalg.norm(placement.refined.points_lps[row, own] - true_lps, axis=1)
            yield row, np.array(own)[placed], errors_mm[placed]
