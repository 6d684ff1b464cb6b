"""Training the default preset's landmark detectors and sparse MRF."""

import numpy as np

from vertebra_mrf.anatomy.codes import are_corners
from vertebra_mrf.learning.augmentation import rescanned, thickened
from vertebra_mrf.matching.examples import MatchExample
from vertebra_mrf.matching.matcher import Matcher, train_matcher
from vertebra_mrf.matching.settings import MatchSettings
from vertebra_mrf.methods.spine.hypotheses import box_round
from vertebra_mrf.methods.spine.training.scans import TrainingScan, draw_rows, passes
from vertebra_mrf.progress import Progress, part

# What the pose regression leaves on unseen patients, per axis in canonical mm. On its own patients it leaves far less.
_CORNER_ERROR_MM, _TIP_ERROR_MM = 1.5, 3.0


def train_landmark_matcher(
    scans: list[TrainingScan],
    codes: tuple[str, ...],
    settings: MatchSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> Matcher:
    visits = passes(scans, 500, 600, most_each=15, repeats=2)
    errors_mm = np.where(are_corners(codes), _CORNER_ERROR_MM, _TIP_ERROR_MM)[:, None]
    examples = []
    for n, (scan, draws) in enumerate(visits):
        progress(0.3 * n / len(visits), "")
        labels, volume = scan.labels, scan.fine if scan.findings else thickened(scan.fine, rng)
        for row in draw_rows(scan, draws, rng):
            true_lps = labels.points_lps[row]
            expected_lps = true_lps + rng.normal(0, errors_mm * labels.poses.scale[row], true_lps.shape)
            box = box_round(volume, expected_lps)
            rescanned(box.volume.voxels_kji.reshape(1, -1), rng, 40)
            true = {
                code: p
                for code, p, known in zip(codes, box.pose.to_canonical(true_lps), labels.known[row], strict=True)
                if known
            }
            examples.append(
                MatchExample(box.volume, true, dict(zip(codes, box.pose.to_canonical(expected_lps), strict=True)))
            )
    examples.sort(key=lambda example: -len(example.points_lps))  # the first one sets the order of the codes
    return train_matcher(examples, settings, rng, part(progress, 0.3, 1))
