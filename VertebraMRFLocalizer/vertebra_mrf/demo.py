"""A scan to try the program on, with no download and no patient."""

from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.model import load_model


def synthetic_spine() -> Volume:
    """Make a synthetic CT from T9 to the sacrum, by stacking the bundled model's mean look of each level.

    Returns
    -------
    Volume
        In Hounsfield units. It is no patient, and no test of accuracy.

    Examples
    --------
    >>> import vertebra_mrf
    >>> ct = vertebra_mrf.synthetic_spine()
    >>> ct.voxels_kji.ndim
    3
    """
    atlas = load_model().atlas
    assert atlas is not None, "the bundled model is trained with --with-demo"
    return atlas.stacked()
