"""Our Max-sum solver against pytoulbar2, on the thesis preset's MRFs of unseen patients (600 candidates a corner).

    python Testing/benchmarks/solver_peer.py [--instances 6]

The scans are those in VERTEBRA_MRF_DATA. The time that pytoulbar2 needs to take in a problem is shown apart.
"""

import argparse
import os
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.mrf_problems import toulbar2_network
from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.methods.recipe import cases_at
from vertebra_mrf.methods.thesis.crops import clicked_centre, is_complete
from vertebra_mrf.methods.thesis.training import train_thesis
from vertebra_mrf.mrf.solvers import solve

TRAINING_PATIENTS = 5


def real_problems(count):
    """The lowest whole lumbar vertebra of each further patient, with no least posterior so that all 600 are there."""
    lumbar = cases_at(read_dataset(os.environ["VERTEBRA_MRF_DATA"]), ("L1", "L2", "L3", "L4", "L5"))
    cases = [case for case in lumbar if any(map(is_complete, case.vertebrae))]
    localizer = train_thesis(cases[:TRAINING_PATIENTS], {"candidates": 300, "min_posterior": 0})
    rng = np.random.default_rng(0)
    for case in cases[TRAINING_PATIENTS:][:count]:
        vertebra = list(filter(is_complete, case.vertebrae))[-1]
        target = localizer.target(case.read_volume(), clicked_centre(vertebra, rng))
        yield f"{case.name} {vertebra.level}", localizer.model.problem(target)


def timed(function, *arguments):
    """Both solvers use one thread, so processor time compares them fairly on a busy machine too."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--instances", type=int, default=6)
    instances = parser.parse_args().instances
    print("| Vertebra | Labels | Edges | Ours s | pytoulbar2 solving s | and loading s | Ratio | Ours better by |")
    print("|---" * 8 + "|")
    seconds = []
    for name, problem in real_problems(instances):
        solution, ours = timed(solve, problem)
        network, loading = timed(toulbar2_network, problem)
        answer, theirs = timed(network.Solve)
        seconds.append((ours, theirs))
        print(
            f"| {name} | {min(map(len, problem.unary))} | {len(problem.edges)} | {ours:.3f} | {theirs:.2f} "
            f"| {loading:.2f} | {theirs / ours:.1f} | {solution.quality - problem.quality(answer[0]):.1e} |",
            flush=True,
        )
    ours, theirs = np.transpose(seconds)
    print(f"\nMedian {np.median(ours):.3f} s against {np.median(theirs):.2f} s; least ratio {min(theirs / ours):.1f}")
