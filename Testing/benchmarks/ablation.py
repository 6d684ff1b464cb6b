"""What the descriptors, the MRF and the refinement each add, on cross-validated scans."""

import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
from unseen import unseen_scans

from vertebra_mrf.anatomy.codes import THESIS_CODES
from vertebra_mrf.anatomy.levels import codes_at
from vertebra_mrf.evaluation.pairing import PAIRING_MM, reference_centre
from vertebra_mrf.methods.spine.grids import fine_volume, medium_pyramid
from vertebra_mrf.methods.spine.point_regression import refine_points

VARIANTS = {
    "best candidate of each tree": {"descriptor_weight": 0, "pairwise_weight": 0, "expected_weight": 0},
    "MRF without the descriptor": {"descriptor_weight": 0},
    "MRF": {},
}


def main():
    errors_mm, seconds = defaultdict(list), defaultdict(float)
    for _, localizer, case, volume in unseen_scans(__doc__):
        chain = localizer.find_chain(medium_pyramid(volume))
        expected, placer = chain.guesses.points_lps, localizer.placer
        fine, wanted = fine_volume(volume, expected), [codes_at(level, placer.codes) for level in chain.levels]
        free = np.zeros(expected.shape[:2], bool)
        results = {
            "pose regression alone": (expected, refine_points(placer.groups, fine, expected[None], free).points_lps)
        }
        for name, overrides in VARIANTS.items():
            start = time.perf_counter()
            placed = replace(placer, matcher=placer.matcher.with_settings(**overrides)).place(
                fine, expected, wanted, {}
            )
            seconds[name] += time.perf_counter() - start
            results[name] = placed.matched_lps, placed.refined.points_lps
        for vertebra in case.vertebrae:
            gaps_mm = np.linalg.norm(chain.guesses.poses.centre_lps - reference_centre(case, vertebra), axis=1)
            for code, point in vertebra.points_lps.items():
                if code in THESIS_CODES and gaps_mm.min() <= PAIRING_MM:
                    place = gaps_mm.argmin(), placer.codes.index(code)
                    for name, stages in results.items():
                        errors_mm[name].append([np.linalg.norm(points[place] - point) for points in stages])
    print("| Start | Mean | 95th percentile | Refined: mean | 95th percentile | Points over 4 mm |")
    print("|---|---|---|---|---|---|")
    for name, errors in errors_mm.items():
        cells = [f"{np.mean(e):.2f} | {np.percentile(e, 95):.2f}" for e in np.transpose(errors)]
        print(f"| {name} | {' | '.join(cells)} | {100 * np.mean(np.array(errors)[:, 1] > 4):.1f}% |")
    print({name: f"{total:.1f} s" for name, total in seconds.items()})


if __name__ == "__main__":
    main()
