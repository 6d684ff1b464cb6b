"""Dice after each stage of the segmentation, and the thesis's premise: does the search need the landmarks?

The folds are those of `vertebra-mrf evaluate DATASET --folds 5 --landmarks-to LANDMARKS`, so a test patient is in
neither the localiser nor the appearance model.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from vertebra_mrf.anatomy.landmarks import Vertebra, as_point
from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.evaluation.folds import split_by_patient
from vertebra_mrf.evaluation.overlap import FAILED_DICE, compare_labels, overlap_text
from vertebra_mrf.evaluation.shape_owners import shape_owners
from vertebra_mrf.files.archive import read_archive, write_archive
from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.files.markups import read_landmarks
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.methods.parts import APPEARANCE
from vertebra_mrf.segmentation.fitting import fit_vertebrae
from vertebra_mrf.segmentation.labelling import label_map
from vertebra_mrf.segmentation.review import fit_doubts
from vertebra_mrf.segmentation.training import train_appearance

STAGES = {
    "seed": lambda fit: fit.seed.vertices_lps,
    "search": lambda fit: fit.searched.vertices_lps,
    "edge fit": lambda fit: fit.vertices_lps,
}
OFFSET_MM = 10
DIRECTIONS = 3


def centres_off(case, rng):
    """Each level's true name and its centre 10 mm off in a random direction. With no landmarks it starts upright."""
    return [
        Vertebra(v.level, (), pose_centre_lps=as_point(v.centre_lps + OFFSET_MM * unit(rng.normal(size=3))))
        for v in case.vertebrae
        if v.centre_lps is not None
    ]


def fold_model(path, training, shapes):
    if not path.exists():
        write_archive(path, train_appearance(training, extra_shapes=shapes), APPEARANCE)
    return read_archive(path, APPEARANCE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("landmarks", type=Path, help="folder of each case's landmarks, found by a model without it")
    parser.add_argument("--shapes", type=Path, help="folder of label maps without CT")
    parser.add_argument("--models", type=Path, required=True, help="folder that keeps each fold's appearance model")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    scores, seconds = defaultdict(list), defaultdict(list)
    cases = read_dataset(arguments.dataset, shapes=arguments.shapes)
    owners = shape_owners(arguments.shapes, cases) if arguments.shapes else {}
    for n, (training, test) in enumerate(split_by_patient(cases, 5)):
        shapes = [path for path, patients in owners.items() if patients.isdisjoint(case.patient for case in test)]
        for case in (case for case in test if case.mask_path):
            appearance = fold_model(arguments.models / f"fold{n}.zip", training, shapes)
            volume, mask = case.read_volume(), case.read_mask()
            starts = [("landmarks", read_landmarks(arguments.landmarks / f"{case.name}.mrk.json").vertebrae)]
            starts += [("centre", centres_off(case, rng)) for _ in range(DIRECTIONS)]
            for start, vertebrae in starts:
                began = time.process_time()
                fits = fit_vertebrae(volume, appearance, vertebrae)
                seconds[start] += [(time.process_time() - began) / len(fits) for _ in fits]
                marked = [fit.vertebra.level for fit in fits if fit_doubts(fit)]
                for stage, vertices in STAGES.items():
                    labels = label_map(volume, {VERSE_IDS[f.vertebra.level]: (vertices(f), f.triangles) for f in fits})
                    scores[start, stage] += compare_labels(case, mask, labels, marked)
    for (start, stage), own in scores.items():
        print(f"\nFrom the {start}, after the {stage}\n{overlap_text(own)}")
    print()
    for start, times in seconds.items():
        own = scores[start, "edge fit"]
        failed = [score for score in own if score.dice < FAILED_DICE]
        print(
            f"From the {start}: Dice {np.mean([score.dice for score in own]):.3f}; {len(failed)} of {len(own)} failed, "
            f"{sum(score.needs_review for score in failed)} of them marked by the fit; "
            f"{sum(score.needs_review for score in own if score.dice >= FAILED_DICE)} good fits marked; "
            f"{np.mean(times):.2f} s of CPU a vertebra"
        )
    for score in sorted(scores["landmarks", "edge fit"], key=lambda score: score.dice)[:5]:
        print(f"Worst: {score.case} {score.level} {score.dice:.3f}")


if __name__ == "__main__":
    main()
