"""Training the classifiers that name a vertebra and judge its ribs."""

from collections.abc import Callable

import numpy as np

from vertebra_mrf.anatomy.levels import USUAL_LEVELS, region_of
from vertebra_mrf.learning.activations import softmax
from vertebra_mrf.learning.augmentation import cut, random_views, thickened
from vertebra_mrf.learning.network import Network, NetworkSettings, fit_network
from vertebra_mrf.learning.patches import Patch, foveated
from vertebra_mrf.methods.spine.naming import ATTACHMENTS, Classifier, Namer, naming_axes
from vertebra_mrf.methods.spine.training.pose import jittered
from vertebra_mrf.methods.spine.training.scans import TrainingScan, draw_rows, passes
from vertebra_mrf.progress import Progress, part

# One looks closely at the processes and rib heads, the other at the neighbours too. A view of the organs did worse.
_LEVEL_PATCHES = (
    Patch(foveated(-60, 60, 21, 90), foveated(-12, 62, 15, 200), foveated(-24, 21, 9, 50), wide=True),
    Patch(foveated(-58, 58, 17, 90), foveated(-22, 52, 12, 200), foveated(-48, 40, 15, 80), wide=True),
)
_RIB_PATCH = Patch(np.linspace(-70, 70, 29), np.linspace(-6, 64, 13), foveated(-36, 18, 10, 40), wide=True)
_NETWORK = NetworkSettings(components=320, hidden=(256,), epochs=5, input_noise=0.5)
_UNLABELLED_STUMPS = 0.1  # labels do not say which real last ribs are stumps
_NEIGHBOUR_SHARE, _ANY_SHARE = 0.02, 0.002


def train_namer(
    scans: list[TrainingScan], junctions: list[TrainingScan], rng: np.random.Generator, progress: Progress
) -> Namer:
    real = [scan.labels.level_indices for scan in scans if not scan.findings]
    # Where a vertebra was added or removed, the others look like their old names.
    usual = [s for s in scans if not any(f.kind.startswith(("extra-", "missing-")) for f in s.findings)]
    levels = [
        Classifier(
            patch, _train(usual + junctions[::3], patch, _level_targets, rng, part(progress, n / 3, (n + 1) / 3))
        )
        for n, patch in enumerate(_LEVEL_PATCHES)
    ]
    sides = [scan for n, scan in enumerate(scans) if n % 2 or not scan.findings] + 2 * junctions
    ribs = Classifier(_RIB_PATCH, _train(sides, _RIB_PATCH, _attachment_targets, rng, part(progress, 2 / 3, 1)))
    return Namer(tuple(levels), ribs, np.bincount(np.concatenate(real), minlength=len(USUAL_LEVELS)))


def _level_targets(scan: TrainingScan) -> np.ndarray:
    return _NEIGHBOUR_SHARE ** np.abs(scan.labels.level_indices[:, None] - np.arange(len(USUAL_LEVELS))) + _ANY_SHARE


def _attachment_targets(scan: TrainingScan) -> np.ndarray:
    simulated = {"stump-ribs": "stump", "lumbar-ribs": "stump", "cervical-ribs": "stump", "sacralised": "wing"}
    changed = {finding.level: simulated[finding.kind] for finding in scan.findings if finding.kind in simulated}
    usual = {"cervical": "none", "thoracic": "full", "lumbar": "none", "sacral": "wing"}
    names = [changed.get(level, usual[region_of(level)]) for level in scan.labels.levels]
    targets = (np.array(names)[:, None] == ATTACHMENTS) + _ANY_SHARE
    for row in np.flatnonzero(np.isin(scan.labels.levels, ("T12", "T13")) & (np.array(names) == "full")):
        targets[row, ATTACHMENTS.index("stump")] += _UNLABELLED_STUMPS
    return targets


def _train(
    scans: list[TrainingScan],
    patch: Patch,
    targets_of: Callable[[TrainingScan], np.ndarray],
    rng: np.random.Generator,
    progress: Progress,
) -> Network:
    inputs, wanted = [], []
    visits = passes(scans, 35_000, 40_000, most_each=300, repeats=10)
    for n, (scan, draws) in enumerate(visits):
        progress(0.5 * n / len(visits), "")
        volume = thickened(cut(scan.pyramid.base, scan.labels.points_lps, rng, chance=0.4), rng)
        rows = draw_rows(scan, draws, rng)
        rows = rows[volume.depth_mm(scan.labels.poses.centre_lps[rows]) > -4]
        poses = jittered(scan.labels.poses[rows], 1.5, 0.08, 0.06, rng)
        axes = naming_axes(poses) * np.where(rng.random((len(rows), 1, 1)) < 0.5, (-1, 1, 1), 1)
        inputs.append(random_views(poses.centre_lps, axes, 0.08, 0.0008, rng).read(volume, patch, rng))
        wanted.append(targets_of(scan)[rows])
    targets = np.concatenate(wanted)
    targets /= targets.sum(axis=1, keepdims=True)

    def loss_gradient(outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return softmax(outputs) - targets[rows]

    return fit_network(np.concatenate(inputs), targets.shape[1], loss_gradient, _NETWORK, rng, part(progress, 0.5, 1))
