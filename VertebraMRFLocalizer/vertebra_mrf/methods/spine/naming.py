"""How much each vertebra looks like each level, and what is attached to its sides."""

from dataclasses import dataclass

import numpy as np

from vertebra_mrf.geometry.pose import Pose
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.activations import softmax
from vertebra_mrf.learning.network import Network
from vertebra_mrf.learning.patches import Patch

ATTACHMENTS = ("none", "stump", "full", "wing")
"""No rib, a stump rib, full ribs, or a wing of the sacrum."""


def naming_axes(poses: Pose) -> np.ndarray:
    """Only half of a vertebra's size is taken out of its patch, as size tells of level."""
    return poses.axes * np.sqrt(poses.scale)[:, None, None]


@dataclass(frozen=True, eq=False)
class Classifier:
    patch: Patch
    network: Network

    def scores(self, medium: Volume, poses: Pose) -> np.ndarray:
        """(n, classes) logits, averaged with those of the mirror image."""
        inputs = self.patch.read(medium, poses.centre_lps, naming_axes(poses))
        return (self.network(inputs) + self.network(self.patch.mirror(inputs))) / 2


@dataclass(frozen=True, eq=False)
class Namer:
    """`levels` classify over `USUAL_LEVELS`, and `ribs` over `ATTACHMENTS`. A model that lacks either borrows it.

    `examples` counts the training vertebrae of each level.
    """

    levels: tuple[Classifier, ...]
    ribs: Classifier | None
    examples: np.ndarray

    def level_log_probabilities(self, medium: Volume, poses: Pose) -> np.ndarray:
        return np.log(softmax(np.mean([each.scores(medium, poses) for each in self.levels], axis=0)) + 1e-9)

    def attachment_probabilities(self, medium: Volume, poses: Pose) -> np.ndarray:
        assert self.ribs is not None
        return softmax(self.ribs.scores(medium, poses))
