"""The trained Active Appearance Model, as a model file holds it."""

from dataclasses import dataclass

from vertebra_mrf.learning.network import Network
from vertebra_mrf.segmentation.shape import ShapeModel
from vertebra_mrf.segmentation.texture import TextureModel


@dataclass(frozen=True, eq=False)
class Region:
    """The shape model of a part of the spine, and its texture models from coarse to fine."""

    shape: ShapeModel
    textures: tuple[TextureModel, ...]


@dataclass(frozen=True, eq=False)
class AppearanceModel:
    """`regions` is keyed as in the table of levels, and lacks those of which training saw no mask."""

    regions: dict[str, Region]
    edges: Network
