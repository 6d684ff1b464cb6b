"""Words for landmarks and measurements, in the user's language."""

from collections.abc import Iterable

from slicer.i18n import tr as _
from slicer.i18n import translate

from vertebra_mrf.anatomy.codes import LANDMARK_TABLE
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark
from VertebraMRFLocalizerLib.worker.findings import Sentence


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


def pointName(code: str) -> str:
    """The full name of one of ours, and else the user's own."""
    return translate("anatomy.codes", LANDMARK_TABLE[code].full_name) if code in LANDMARK_TABLE else code


def valueTexts(values: Iterable[tuple[str, str, str]]) -> list[str]:
    units = {"deg": "°", "mm2": " mm²", "": ""}
    return [f"{translate('measurements.table', title)} {n}{units.get(unit, ' ' + unit)}" for title, n, unit in values]


def remarks(found: Iterable[Sentence]) -> list[str]:
    return [translate("measurements.remarks", template).format(**parameters) for template, parameters in found]


def sentences(doubts: Iterable[Doubt]) -> list[str]:
    return [doubt.worded(lambda text: translate("anatomy.doubts", text)) for doubt in doubts]
