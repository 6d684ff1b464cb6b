"""What the accuracy benchmarks share: each scan together with the fold's localiser that never saw its patient."""

import argparse
import os
import sys
from pathlib import Path

from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.methods.cache import user_cache_folder
from vertebra_mrf.methods.model import train_model
from vertebra_mrf.methods.recipe import Recipe

sys.path.insert(0, str(Path(__file__).parents[1]))  # for `support`


def unseen_scans(description):
    """(fold, localiser, case, volume), from the folds that `vertebra-mrf evaluate --folds 5` has cached."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cache", type=Path, default=user_cache_folder())
    parser.add_argument("--shapes", help="as given to `evaluate`, whose folds are then reused whole")
    arguments = parser.parse_args()
    for fold, (training, tests) in enumerate(split_by_patient(read_dataset(os.environ["VERTEBRA_MRF_DATA"]), 5)):
        localizer = train_model(training, Recipe(cache=arguments.cache, shapes=arguments.shapes)).localizer
        for case in tests:
            yield fold, localizer, case, case.read_volume()
