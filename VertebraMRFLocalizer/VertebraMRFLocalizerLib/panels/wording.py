"""Words for landmarks and measurements, in the user's language."""

from collections.abc import Iterable

from slicer.i18n import tr as _
from slicer.i18n import translate

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark
from vertebra_mrf.measurements.table import MEASUREMENT_TABLE


def pointState(mark: Landmark | None) -> str:
    """None is a point that is still to be placed."""
    if mark is None:
        return _("to place")
    if mark.position_lps is None:
        return _("not found") if mark.origin == "predicted" else _("skipped")
    if mark.pinned:
        return _("pinned")
    return {"placed": _("placed"), "accepted": _("accepted"), "predicted": _("suggested")}[mark.origin]


def pointHint(code: str) -> str:
    """Where to click."""
    corner = _("In the mid-sagittal plane, where the endplate meets the wall. Ignore osteophytes.")
    transverse = _("In the axial view, the middle of the process's far end. Never the rib.")
    hints = dict.fromkeys(("PS", "AS", "PI", "AI"), corner) | {"LT": transverse, "RT": transverse}
    return (hints | {"SP": _("The middle of the process's far end.")}).get(code, "")


def measurementTitle(name: str) -> str:
    return translate("vertebra_mrf.measurements.table", MEASUREMENT_TABLE[name].title)


def sentences(doubts: Iterable[Doubt]) -> list[str]:
    return [doubt.worded(lambda text: translate("vertebra_mrf.anatomy.doubts", text)) for doubt in doubts]
