"""How much each vertebra looks like each level, from its shape and from the ribs or sacrum beside it."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.activations import softmax
from vertebra_mrf.learning.network import Network
from vertebra_mrf.learning.patches import Patch


def naming_axes(poses: Pose) -> np.ndarray:
    """Only half of a vertebra's size is taken out of its patch, as size tells of level."""
    return poses.axes * np.sqrt(poses.scale)[:, None, None]


@dataclass(frozen=True, eq=False)
class Namer:
    """Classifiers over `USUAL_LEVELS`. `examples` counts the training vertebrae of each level.

    A data set too small to teach the whole count gives no classifier, and the bundled model's are then borrowed.
    """

    patches: tuple[Patch, ...]
    networks: tuple[Network, ...]
    examples: np.ndarray

    def __call__(self, medium: Volume, poses: Pose) -> np.ndarray:
        """(n, usual levels) log probabilities."""
        scores = []
        for patch, network in zip(self.patches, self.networks, strict=True):
            inputs = patch.read(medium, poses.centre_lps, naming_axes(poses))
            scores += [network(inputs), network(patch.mirror(inputs))]
        return np.log(softmax(np.mean(scores, axis=0)) + 1e-9)
