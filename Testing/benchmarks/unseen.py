"""What the accuracy benchmarks share: each scan together with the fold's localiser that never saw its patient."""

import argparse
import os
import sys
from pathlib import Path

from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.matching.settings import GUIDED_SETTINGS
from vertebra_mrf.progress import silent
from vertebra_mrf.training.cache import cache_for, user_cache_folder
from vertebra_mrf.training.default import train_default

sys.path.insert(0, str(Path(__file__).parents[1]))  # for `support`


def unseen_scans(description):
    """(fold, localiser, case, volume), from the folds that `vertebra-mrf evaluate --folds 5` has cached."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cache", type=Path, default=user_cache_folder())
    cache = parser.parse_args().cache
    for fold, (training, tests) in enumerate(split_by_patient(read_dataset(os.environ["VERTEBRA_MRF_DATA"]), 5)):
        localizer = train_default(training, None, GUIDED_SETTINGS, 0, cache_for(cache, training, 0), silent)
        for case in tests:
            yield fold, localizer, case, case.read_volume()
