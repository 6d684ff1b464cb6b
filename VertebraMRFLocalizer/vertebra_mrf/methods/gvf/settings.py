"""The `gvf` method's settings of the MRF."""

from vertebra_mrf.matching.settings import MatchSettings

GVF_SETTINGS = MatchSettings(
    candidates=100,
    min_posterior=0.1,
    descriptor="gvf-patch",
    dissimilarity="euclidean",
    edge_descriptor=True,
    length_weight=0.1,
    angle_weight=0.0,
    edge_weight=0.3,
    offset_weight=0.6,
    prune=False,
    missing_cost=1.5,
    solver="maxsum",
)
