"""A scan's result in words: the table's rows, and the details of the chosen one."""

from slicer.i18n import tr as _

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Vertebra
from VertebraMRFLocalizerLib.logic.module import VertebraMRFLocalizerLogic
from VertebraMRFLocalizerLib.panels.controls import WARNING_STYLE, paragraphs
from VertebraMRFLocalizerLib.panels.wording import remarks, sentences, valueTexts
from VertebraMRFLocalizerLib.scene import findings
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.worker.findings import SPINE, LevelFindings


class ScanResult:
    """The scene, read once for one refresh. Findings that no longer fit their landmarks are never shown."""

    def __init__(self, logic: VertebraMRFLocalizerLogic, volumeNode: Node, *, isUpdating: bool) -> None:
        self.nodes, self.localization = logic.getLandmarkNodes(volumeNode), logic.getLocalization(volumeNode)
        self.levels = [vertebra.level for vertebra in self.localization.vertebrae]
        self.doubts, self.outdated = logic.getDoubts(volumeNode), logic.getOutdatedLevels(volumeNode) - {""}
        self.node = logic.choices.vertebra if logic.choices.vertebra in self.nodes else None
        self.chosenRow = self.nodes.index(self.node) if self.node is not None else -1
        self.vertebra = self.localization.vertebrae[self.chosenRow] if self.node is not None else None
        self._findings, self._masks = findings.readFindings(volumeNode), findings.measuredMasks(volumeNode)
        self._isUpdating = isUpdating

    def rows(self) -> list[list[str]]:
        return list(map(self._cells, self.nodes, self.localization.vertebrae))

    def details(self) -> str:
        """Of the chosen vertebra, and below that of the whole scan."""
        text = ""
        if (vertebra := self.vertebra) is not None:
            doubts = sentences(self.doubts[self.node])
            if vertebra.level_doubts and vertebra.runner_up_level:
                doubts.append(_("Runner-up: {level}.").format(level=vertebra.runner_up_level))
            text = paragraphs([" ".join(doubts)] if doubts else [], WARNING_STYLE)
            text += _described(vertebra.level, self._at(vertebra.level))
        if self.outdated and not self._isUpdating:
            text += paragraphs([_("Some findings are not up to date; use More > Update findings.")], WARNING_STYLE)
        text += paragraphs(self.localization.notes, WARNING_STYLE)
        if not self.outdated:
            text += _described(_("Whole spine"), spine := self._at(SPINE), _patientLines(spine))
        if self._masks is not None:
            text += paragraphs([_("Measured on '{name}'.").format(name=self._masks.GetName())])
        return text

    def _at(self, level: str) -> LevelFindings:
        isKnown = self._findings is not None and level not in self.outdated
        return (self._findings.levels.get(level) if self._findings and isKnown else None) or LevelFindings()

    def _cells(self, node: Node, vertebra: Vertebra) -> list[str]:
        found, doubt = self._at(vertebra.level), _inShort(self.doubts[node])
        if not vertebra.level:
            count = _("Points: {count} of {all}.")
            count = count.format(count=len(vertebra.points_lps), all=node.GetNumberOfControlPoints())
            return [_("Free names"), "", "", doubt, count]
        if not found.row:
            waiting = "…" if vertebra.level in self.outdated else ""
            return [vertebra.level, waiting, waiting, doubt, ""]
        # The row's density is rounded already, and rounding it again may not give the findings' figure.
        density = next((f"{number} {unit}" for _title, number, unit in found.values if unit == "HU"), None)
        grade = found.row["genant_grade"]
        return [
            vertebra.level,
            density or "–",  # noqa: RUF001
            "–" if grade is None else str(grade),  # noqa: RUF001
            doubt,
            " ".join(remarks(found.findings)),
        ]


def _inShort(doubts: tuple[Doubt, ...]) -> str:
    """What is in doubt: the gravest thing only, since the details have the rest."""
    if any(doubt.is_about_level for doubt in doubts):
        return _("Name?")
    if any(not doubt.kind.startswith("mask-") for doubt in doubts):
        return _("Points?")
    return _("Segment?") if doubts else ""


def _patientLines(spine: LevelFindings) -> list[str]:
    if spine.row.get("density_level") is None:
        return []
    contrast = {"yes": _("Contrast agent seems present."), "no": _("No contrast agent is seen.")}
    level = _("The patient's density is that of {level}.").format(level=spine.row["density_level"])
    return [level, contrast.get(spine.row["contrast"], "")]


def _described(title: str, found: LevelFindings, more: list[str] | None = None) -> str:
    if not found.values and not found.withheld:
        return ""
    lines = [*remarks(found.withheld), "; ".join(valueTexts(found.values)) + "." * bool(found.values), *(more or [])]
    heading = paragraphs([" ".join([f"{title}:", *remarks(found.findings)])], "font-weight: bold;")
    return heading + paragraphs([" ".join(lines)])
