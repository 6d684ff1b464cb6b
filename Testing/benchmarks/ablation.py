"""What each term of the whole spine's MRF adds, on cross-validated real scans and their simulated copies."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from unseen import placed_references, unseen_scans

from support.abnormal import simulated_copies
from vertebra_mrf.anatomy.levels import codes_at
from vertebra_mrf.learning.simulation.patient import Patient
from vertebra_mrf.methods.spine.grids import fine_volume, levelled_pyramid
from vertebra_mrf.methods.spine.hypotheses import box_round, propose
from vertebra_mrf.methods.spine.point_regression import FINE, ROUGH, polish

# The settings of the sparse model, and the other weights, that each row changes.
VARIANTS = {
    "the whole MRF": ({}, {}),
    "without the boosting trees' posterior": ({"posterior_weight": 0}, {}),
    "without the spin-image": ({"descriptor_weight": 0}, {}),
    "without the distance from the pose's guess": ({"expected_weight": 0}, {}),
    "without the regressor's expected error": ({}, {"regressor": 0}),
    "without the tests for bone": ({}, {"off_bone": 0, "off_arch": 0}),
    "without edges inside a vertebra": ({"pairwise_weight": 0}, {"within_vertebra": 0}),
    "without edges between vertebrae": ({}, {"between_vertebrae": 0}),
}
_KINDS = ("wedge", "biconcave", "crush", "scoliosis", "screws", "stump-ribs", "small")


def placements(localizer, volume):
    pyramid, placer = levelled_pyramid(volume), localizer.placer
    chain = localizer.find_chain(pyramid)
    expected_lps, levels = chain.guesses.points_lps, localizer.number(pyramid.base, chain)[0].levels
    fine, free = fine_volume(volume, expected_lps), np.array([np.isin(placer.codes, codes_at(x)) for x in levels])
    boxes = [box_round(fine, points_lps) for points_lps in expected_lps]
    found = propose(placer.matcher, placer.groups, fine, boxes, placer.codes, expected_lps, free)
    for name, (settings, weights) in VARIANTS.items():
        changed = replace(
            placer, matcher=placer.matcher.with_settings(**settings), weights=replace(placer.weights, **weights)
        )
        yield name, (placement := changed.choose(fine, boxes, expected_lps, found, np.zeros_like(free)))
    refined = polish(placer.groups, fine, expected_lps, free, (ROUGH, ROUGH, *FINE))
    yield "no MRF: the pose's guess, refined", replace(placement, refined=refined, absent=~free)


def main():
    errors_mm = defaultdict(lambda: ([], []))
    for _, model, case, volume in unseen_scans(__doc__):
        copies = [patient for kind, patient in simulated_copies(case, volume) if kind in _KINDS]
        for patient in (Patient(volume, case.vertebrae), *copies):
            for name, placement in placements(model.localizer, patient.volume):
                for *_, errors in placed_references(patient.vertebrae, placement, model.codes):
                    errors_mm[name][bool(patient.findings)].extend(errors)
    print("| MRF | Real: points | mean | over 4 mm | over 8 mm | Simulated: points | mean | over 4 mm | over 8 mm |")
    print("|---" * 9 + "|")
    for name, groups in errors_mm.items():
        cells = [f"{len(e)} | {e.mean():.2f} | {(e > 4).sum()} | {(e > 8).sum()}" for e in map(np.array, groups)]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
