"""A scan to try the program on, with no download and no patient."""

from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.model import load_model


def synthetic_spine() -> Volume:
    """A synthetic CT from T9 to the sacrum, stacked from the bundled model's mean look of each level."""
    atlas = load_model().atlas
    assert atlas is not None, "the bundled model is trained with --with-demo"
    return atlas.stacked()
