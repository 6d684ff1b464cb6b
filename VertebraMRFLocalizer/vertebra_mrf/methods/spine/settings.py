"""The default method's settings of the MRF, where a pose tells where to expect each point."""

from vertebra_mrf.matching.settings import MatchSettings

GUIDED_SETTINGS = MatchSettings(
    candidates=12,
    candidate_spacing_mm=2.5,
    min_posterior=0.01,
    shared_detectors=False,
    descriptor="spin-image",
    descriptor_weight=0.02,
    posterior_weight=1.0,
    expected_weight=0.8,
    pairwise_weight=0.1,
    length_weight=0.1,
    angle_weight=0.1,
    offset_weight=0.8,
    prune=False,
    missing_cost=1.0,
    solver="maxsum",
)
