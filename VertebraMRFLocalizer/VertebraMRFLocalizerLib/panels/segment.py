"""The Segment panel: masks with one click, or seeds for another tool."""

from slicer.i18n import tr as _

from vertebra_mrf.segmentation.results import SegmentedVertebra
from VertebraMRFLocalizerLib.panels import controls, desktop
from VertebraMRFLocalizerLib.panels.controls import row, section
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.panels.wording import sentences
from VertebraMRFLocalizerLib.scene import segments, views
from VertebraMRFLocalizerLib.scene.nodes import Node


class SegmentPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._findings: list[SegmentedVertebra] = []
        self._segment = self.button(
            _("Segment"), _("Fit the appearance model to every vertebra."), self._onSegment, main=True
        )
        self._start, self._notes, self._reasons = controls.label(), controls.warningLabel(), controls.warningLabel()
        self._table = controls.Table([_("Level"), _("Volume (ml)"), _("Review")], self._onRow)
        self._edit = self.button(
            _("Open in Segment Editor"),
            _("Correct the segments by hand."),
            lambda: self._openEditor(self.logic.getSegmentation(self.choices.volume)),
        )
        self._seeds = self.button(_("Make seeds"), _("Add the seeds to the scene."), self._onSeeds)
        self._grow = self.button(
            _("Edit seed segments"),
            _("Open them in Segment Editor, ready for Grow from seeds."),
            lambda: self._openEditor(self.logic.getSeedSegments(self.choices.volume)),
        )
        about = _(
            "For each vertebra: a transform, an oriented ROI, the mean shape, and a seed segment inside the bone."
        )
        self.stack(
            row(self._segment),
            self._start,
            self._notes,
            self._table,
            self._reasons,
            row(self._edit),
            section(_("Seeds for other tools"), controls.label(about), row(self._seeds, self._grow), collapsed=False),
        )

    def refresh(self) -> None:
        super().refresh()
        volumeNode = self.choices.volume
        segmentation = self.logic.getSegmentation(volumeNode)
        self._findings, notes = ([], []) if segmentation is None else segments.findingsOf(segmentation)
        self._start.text = (
            _("It starts from this scan's landmarks, with your corrections.")
            if self.logic.getLocalization(volumeNode).points_lps
            else _("This scan has no landmarks yet, so it will be localised first.")
        )
        controls.showText(self._notes, notes)
        rows = [[v.level, f"{v.volume_ml:.1f}", " ".join(sentences(v.review_reasons))] for v in self._findings]
        self._table.show(rows, [cells[0] for cells in rows])
        controls.showText(
            self._reasons,
            sentences(self._findings[self._table.current].review_reasons) if self._table.current >= 0 else (),
        )
        for button in (self._segment, self._seeds):
            button.require(self.needsScan(), self.needsIdle())
        self._edit.require((segmentation is not None, _("Segment first.")))
        self._grow.require((self.logic.getSeedSegments(volumeNode) is not None, _("Make seeds first.")))

    def _onSegment(self) -> None:
        volumeNode = self.choices.volume
        self.session.start(
            _("Segmenting…"), lambda overwrite: self.logic.segmentJob(volumeNode), lambda node: self._show(volumeNode)
        )

    def _onSeeds(self) -> None:
        volumeNode = self.choices.volume
        self.session.start(
            _("Making seeds…"),
            lambda overwrite: self.logic.makeSeedsJob(volumeNode),
            lambda node: self._show(volumeNode),
        )

    def _show(self, volumeNode: Node) -> None:
        views.showResult(volumeNode, self.logic.getLocalization(volumeNode).vertebrae)
        desktop.centre3DViews()

    def _onRow(self, index: int) -> None:
        self.showLevel(self._findings[index].level)
        self.refresh()

    def _openEditor(self, segmentationNode: Node) -> None:
        desktop.openSegmentEditor(segmentationNode, self.choices.volume)
