"""The thesis's settings of the MRF, and our choices where it is silent. `reproduce` shows what each one gains."""

from vertebra_mrf.matching.reading import Reading
from vertebra_mrf.matching.settings import MatchSettings

THESIS_SETTINGS = MatchSettings(candidates=8, min_posterior=0.05)

# Close to a corner, top and bottom are mirror images. Only at this scale do the pedicles turn the gradient.
_GRADIENT_SIGMA_MM = 5.0
_CURVATURE_SIGMA_MM = 2.0


def reading_for(settings: MatchSettings) -> Reading:
    """Selective detectors leave edges whose pairs are all good. Their own median would magnify noise and prune half."""
    sigma_mm = _GRADIENT_SIGMA_MM if settings.descriptor == "spin-image" else _CURVATURE_SIGMA_MM
    return Reading(sigma_mm, _GRADIENT_SIGMA_MM, one_median=True, spared_sigmas=4.0)
