"""Labelled cases from the demo's spine, for tests that need a data set but no real patient."""

from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.files.dataset import read_case, save_case


def as_placed(localization, levels=None):
    """The points of some levels, as if somebody had placed them."""
    return Localization(
        tuple(
            Vertebra(vertebra.level, tuple(Landmark(mark.code, mark.position_lps) for mark in vertebra.landmarks))
            for vertebra in localization.vertebrae
            if levels is None or vertebra.level in levels
        )
    )


def save_demo_case(folder, name, volume, localization, levels=None, margin_mm=25):
    """The part of the scan round some of its levels, as a case of a data set."""
    placed = as_placed(localization, levels)
    save_case(folder, name, volume.crop(list(placed.points_lps.values()), margin_mm), placed)
    return read_case(folder, name)
