"""How much each vertebra looks like each level, from its shape and from the ribs or sacrum beside it."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.refinement.network import Network, softmax
from vertebra_mrf.refinement.patches import Patch
from vertebra_mrf.refinement.poses import Poses
from vertebra_mrf.volume.grid import Volume


def naming_axes(poses: Poses) -> np.ndarray:
    """Only half of a vertebra's size is taken out of its patch, as size tells of level."""
    return poses.axes * np.sqrt(poses.sizes)[:, None, None]


@dataclass(frozen=True, eq=False)
class Namer:
    """Classifiers over `USUAL_LEVELS`. `examples` counts the training vertebrae of each level."""

    patches: tuple[Patch, ...]
    networks: tuple[Network, ...]
    examples: np.ndarray
    patients: int

    def __call__(self, medium: Volume, poses: Poses) -> np.ndarray:
        """(n, usual levels) log probabilities."""
        scores = []
        for patch, network in zip(self.patches, self.networks, strict=True):
            inputs = patch.read(medium, poses.centres_lps, naming_axes(poses))
            scores += [network(inputs), network(patch.mirror(inputs))]
        # A classifier that has met few patients is sure of itself for no good reason.
        trust = min(1.0, self.patients / 15)
        return np.log(softmax(trust * np.mean(scores, axis=0)) + 1e-9)
