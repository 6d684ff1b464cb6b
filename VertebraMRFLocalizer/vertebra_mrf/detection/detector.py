"""A trained probabilistic boosting tree with its features: finds candidate points in an isotropic volume."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_mrf.detection.boosting import Binning, fit_binning
from vertebra_mrf.detection.peaks import ranked_peaks
from vertebra_mrf.detection.regions import stacked_surroundings
from vertebra_mrf.detection.tree import Node, grow_tree, tree_posterior
from vertebra_mrf.errors import InputError
from vertebra_mrf.features.bank import FeatureBank, FeatureReader
from vertebra_mrf.features.haar import random_haar_features
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.threads import thread_count, thread_map

_BATCH_VOXELS = (1 << 13, 1 << 16)  # fewer are not worth a thread
_HARD_WEIGHT = 0.3  # mined negatives are rare in a scan, and should not distract the root from the common ones


@dataclass(frozen=True)
class DetectorSettings:
    """How a detector is trained.

    `rounds` is the number of weak classifiers at each depth. Sample counts are totals over all examples.

    Mining keeps the `hard_negatives` that a first tree likes best among `mined_voxels`; 0 skips it.
    """

    reach_voxels: int = 11
    haar_features: int = 600
    rounds: tuple[int, ...] = (8, 20, 40, 60, 80)
    window_hu: tuple[float, float] = (-400.0, 1000.0)
    positives: int = 20_000
    negatives: int = 40_000
    hard_negatives: int = 40_000
    mined_voxels: int = 6_000_000


@dataclass(frozen=True, eq=False)
class Example:
    """An isotropic volume with the flat indices of its positive voxels, and of those that may serve as negatives."""

    volume: Volume
    positives: np.ndarray
    negatives: np.ndarray


@dataclass(frozen=True, eq=False)
class Detector:
    """A boosting tree that scores voxels by their features.

    Volumes must have the step and the axis directions of the training examples.
    """

    bank: FeatureBank
    binning: Binning
    nodes: tuple[Node, ...]

    def posterior(self, volume: Volume, voxels: np.ndarray) -> np.ndarray:
        """Compute the probability p(+1 | z) of the landmark at flat voxel indices."""
        return self._posterior(FeatureReader(self.bank, volume, voxels), len(voxels)) if len(voxels) else np.empty(0)

    def posteriors(self, volumes: Sequence[Volume], voxels: Sequence[np.ndarray]) -> list[np.ndarray]:
        """As `posterior` for a few voxels of each of several volumes, which then descend the tree together."""
        stack, places = stacked_surroundings(volumes, voxels, self.bank.reach_voxels + 1)
        return np.split(self.posterior(stack, places), np.cumsum([len(own) for own in voxels])[:-1])

    def candidates(
        self, volume: Volume, voxels: np.ndarray, *, cap: int, spacing_mm: float, floor: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find the likeliest places of the landmark among some voxels.

        Up to `cap` (m, 3) LPS points, `spacing_mm` apart, and their posteriors above `floor`, best first.
        """
        posterior = self.posterior(volume, voxels)
        likely = posterior > floor
        return ranked_peaks(volume, voxels[likely], posterior[likely], cap=cap, spacing_mm=spacing_mm)

    def _posterior(self, reader: FeatureReader, count: int) -> np.ndarray:
        size = int(np.clip(-(-count // thread_count()), *_BATCH_VOXELS))

        def batch(start: int) -> np.ndarray:
            def read_bins(features: np.ndarray, samples: np.ndarray) -> np.ndarray:
                return self.binning.bins(reader.read(features, start + samples), features)

            return tree_posterior(self.nodes, read_bins, min(size, count - start))

        return np.concatenate(thread_map(batch, range(0, count, size)))


def train_detector(
    examples: Sequence[Example], settings: DetectorSettings, rng: np.random.Generator, progress: Progress = silent
) -> Detector:
    """Grow a tree on positives and random negatives, then again with the negatives that fooled it."""
    haar = random_haar_features(settings.haar_features, settings.reach_voxels, rng)
    bank = FeatureBank(haar, settings.reach_voxels, settings.window_hu)
    features = np.arange(len(bank))

    def draw(voxels: np.ndarray, total: int) -> np.ndarray:
        share = -(-total // len(examples))
        return np.sort(rng.choice(voxels, share, replace=False)) if len(voxels) > share else voxels

    values, labels = [], []
    for n, example in enumerate(examples):
        progress(0.3 * n / len(examples), "Reading features")
        positives = draw(example.positives, settings.positives)
        voxels = np.concatenate([positives, draw(example.negatives, settings.negatives)]).astype(np.intp)
        if len(places := np.arange(len(voxels))):
            values.append(FeatureReader(bank, example.volume, voxels).read(features, places))
            labels.append(places < len(positives))
    positive = np.concatenate(labels) if labels else np.empty(0, bool)
    if positive.all() or not positive.any():
        raise InputError("A detector needs voxels on and off its landmark; check that the points lie inside the scans.")
    binning = fit_binning(np.hstack([block[:, :: 1 + len(positive) // 4000] for block in values]))
    bins = np.vstack([binning.bins(block, features).T for block in values])
    del values

    def grow(bins: np.ndarray, rounds: tuple[int, ...]) -> Detector:
        mined = len(bins) - len(positive)
        weights = np.concatenate([np.ones(len(positive)), np.full(mined, _HARD_WEIGHT)])
        nodes = grow_tree(np.ascontiguousarray(bins), np.pad(positive, (0, mined)), weights, rounds, rng)
        return Detector(bank, binning, nodes)

    if settings.hard_negatives:
        first, blocks = grow(bins, settings.rounds[:3]), [bins]
        for n, example in enumerate(examples):
            progress(0.35 + 0.45 * n / len(examples), "Mining hard negatives")
            if len(voxels := draw(example.negatives, settings.mined_voxels)):
                reader = FeatureReader(bank, example.volume, voxels)
                ranks = np.argsort(-first._posterior(reader, len(voxels)), kind="stable")
                hardest = np.sort(ranks[: -(-settings.hard_negatives // len(examples))])
                blocks.append(binning.bins(reader.read(features, hardest), features).T)
        bins = np.vstack(blocks)
    progress(0.8, "Growing the boosting tree")
    return grow(bins, settings.rounds)
