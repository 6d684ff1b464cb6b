"""Checking landmarks against the scan that they are used with."""

from dataclasses import replace

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.marking import marked
from vertebra_mrf.anatomy.plausibility import faults_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.hounsfield import is_ct
from vertebra_mrf.files.markups import require_inside
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.model import bundled_localizer
from vertebra_mrf.methods.spine.agreement import agreement_by_level

_LEAST_TO_REFUSE = 3  # one or two may be so deformed that the user is right and the model wrong


def checked(localization: Localization, volume: Volume, source: str = "the landmarks") -> Localization:
    """The landmarks with those vertebrae marked that lie on none in the scan. If most do, they are refused."""
    require_inside(localization, volume, source)
    swapped = faults_of(localization.vertebrae).bodies
    judged = [vertebra for vertebra in localization.vertebrae if vertebra.level not in swapped and is_ct(volume)]
    agreement = agreement_by_level(bundled_localizer().finder.exact, volume, judged)
    off = [level for level, agrees in agreement.items() if not agrees]
    if len(agreement) >= _LEAST_TO_REFUSE and 2 * len(off) > len(agreement):
        raise InputError(
            f"The scan shows no vertebra at {', '.join(off)} of {source}; check that they belong to this scan."
        )
    vertebrae = (v.with_reasons([Doubt("off-bone")] if v.level in off else []) for v in localization.vertebrae)
    return marked(replace(localization, vertebrae=tuple(vertebrae)), volume)
