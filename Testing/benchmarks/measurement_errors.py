"""How far measurements from predicted landmarks are from those from the reference landmarks.

    vertebra-mrf evaluate DATASET --folds 5 --landmarks-to FOUND
    python Testing/benchmarks/measurement_errors.py DATASET FOUND

Each found vertebra takes the name of the reference one within 12 mm, so that naming errors are counted elsewhere.
No surface is fitted; findings.py has what needs one.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.marking import marked
from vertebra_mrf.evaluation.pairing import outcomes_of
from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.files.markups import read_landmarks
from vertebra_mrf.measurements.run import measure_landmarks
from vertebra_mrf.measurements.table import MEASUREMENT_TABLE


def paired(case, found, volume):
    """The found vertebrae under the reference's names, without the points that the reference lacks."""
    for outcome in outcomes_of(case, found, volume):
        if outcome.reference and outcome.found:
            marks = tuple(mark for mark in outcome.found.landmarks if mark.code in outcome.reference.points_lps)
            yield replace(outcome.found, level=outcome.level, landmarks=marks)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("found", type=Path)
    arguments = parser.parse_args()
    pairs = defaultdict(list)
    for case in read_dataset(arguments.dataset):
        volume, found = case.read_volume(), read_landmarks(arguments.found / f"{case.name}.mrk.json").vertebrae
        ours = measure_landmarks(marked(Localization(tuple(paired(case, found, volume))), volume), volume)
        for item in measure_landmarks(Localization(case.vertebrae), volume).items:
            if item.value is not None:
                pairs[item.name].append((item.value, ours.value(item.where, item.name)))
    print("| Measurement | Unit | Given | Mean error | 95th percentile | Bias | SD of the reference |")
    print("|---" * 7 + "|")
    for name, unit in ((quantity.name, quantity.unit) for quantity in MEASUREMENT_TABLE.values() if not quantity.group):
        values = np.array(pairs[name], dtype=float).reshape(-1, 2)
        errors = np.diff(values[np.isfinite(values[:, 1])]).ravel()
        if len(errors):
            figures = (np.abs(errors).mean(), np.percentile(np.abs(errors), 95), errors.mean(), values[:, 0].std())
            cells = " | ".join(f"{figure:z.{1 if unit else 3}f}" for figure in figures)
            print(f"| `{name}` | {unit} | {len(errors)} of {len(values)} | {cells} |")


if __name__ == "__main__":
    main()
