"""Labelled cases from the demo's spine, for tests that need a data set but no real patient."""

from vertebra_mrf.landmarks import Landmark, Localization, Vertebra


def as_placed(localization, levels=None):
    """The points of some levels, as if somebody had placed them."""
    return Localization(
        tuple(
            Vertebra(vertebra.level, tuple(Landmark(mark.code, mark.position_lps) for mark in vertebra.landmarks))
            for vertebra in localization.vertebrae
            if levels is None or vertebra.level in levels
        )
    )
