"""The trained Active Appearance Model, as a model file holds it."""

from dataclasses import dataclass

from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.refinement.network import Network
from vertebra_mrf.segmentation.shape import ShapeModel
from vertebra_mrf.segmentation.texture import TextureModel

SEGMENTED_LEVELS = LEVELS[1:-1]
"""C1 has no landmarks to start from, and S1 is part of the sacrum."""


@dataclass(frozen=True, eq=False)
class Region:
    """The shape model of a part of the spine, and its texture models from coarse to fine."""

    shape: ShapeModel
    textures: tuple[TextureModel, ...]


@dataclass(frozen=True, eq=False)
class AppearanceModel:
    """`regions` is keyed by the first letter of a level, and lacks those of which training saw no mask."""

    regions: dict[str, Region]
    edges: Network
