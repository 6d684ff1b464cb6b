"""The thesis's settings of the MRF, which are the defaults."""

from vertebra_mrf.matching.settings import MatchSettings

THESIS_SETTINGS = MatchSettings()
