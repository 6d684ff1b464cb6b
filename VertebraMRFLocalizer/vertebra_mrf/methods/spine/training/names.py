"""Training the classifiers that name a vertebra."""

import numpy as np

from vertebra_mrf.anatomy.levels import USUAL_LEVELS
from vertebra_mrf.learning.activations import softmax
from vertebra_mrf.learning.augmentation import cut, random_views, thickened
from vertebra_mrf.learning.network import Network, NetworkSettings, fit_network
from vertebra_mrf.learning.patches import Patch, foveated
from vertebra_mrf.methods.spine.naming import Namer, naming_axes
from vertebra_mrf.methods.spine.training.pose import jittered
from vertebra_mrf.methods.spine.training.scans import TrainingScan, draw_rows, per_vertebra
from vertebra_mrf.progress import Progress, part

_COPIES = 12
_LEAST_PATIENTS = 15  # with fewer, or with levels lacking, a classifier is sure of wrong names
# One looks closely at the processes and rib heads, the other at the neighbours too. A view of the organs did worse.
_PATCHES = (
    Patch(foveated(-60, 60, 21, 90), foveated(-12, 62, 15, 200), foveated(-24, 21, 9, 50), wide=True),
    Patch(foveated(-58, 58, 17, 90), foveated(-22, 52, 12, 200), foveated(-48, 40, 15, 80), wide=True),
)
_NETWORK = NetworkSettings(components=320, hidden=(256,), epochs=5, input_noise=0.5)


def train_namer(scans: list[TrainingScan], patients: int, rng: np.random.Generator, progress: Progress) -> Namer:
    examples = np.bincount(np.concatenate([s.labels.level_indices for s in scans]), minlength=len(USUAL_LEVELS))
    if patients < _LEAST_PATIENTS or examples[USUAL_LEVELS.index("T1") : USUAL_LEVELS.index("S1")].min() == 0:
        return Namer((), (), examples)
    networks = [_train(scans, patch, rng, part(progress, n / 2, (n + 1) / 2)) for n, patch in enumerate(_PATCHES)]
    return Namer(_PATCHES, tuple(networks), examples)


def _train(scans: list[TrainingScan], patch: Patch, rng: np.random.Generator, progress: Progress) -> Network:
    count = per_vertebra(scans, 50_000, 300) / _COPIES
    inputs, places = [], []
    for n, scan in enumerate(scans * _COPIES):
        progress(0.5 * n / len(scans) / _COPIES, "")
        volume = thickened(cut(scan.pyramid.base, scan.labels.points_lps, rng, chance=0.4), rng)
        rows = draw_rows(scan, count, rng)
        rows = rows[volume.depth_mm(scan.labels.poses.centre_lps[rows]) > -4]
        poses = jittered(scan.labels.poses[rows], 1.5, 0.08, 0.06, rng)
        axes = naming_axes(poses) * np.where(rng.random((len(rows), 1, 1)) < 0.5, (-1, 1, 1), 1)
        inputs.append(random_views(poses.centre_lps, axes, 0.08, 0.0008, rng).read(volume, patch, rng))
        places.append(scan.labels.level_indices[rows])
    targets = 0.02 ** np.abs(np.concatenate(places)[:, None] - np.arange(len(USUAL_LEVELS))) + 0.002
    targets /= targets.sum(axis=1, keepdims=True)

    def loss_gradient(outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return softmax(outputs) - targets[rows]

    return fit_network(np.concatenate(inputs), len(USUAL_LEVELS), loss_gradient, _NETWORK, rng, part(progress, 0.5, 1))
