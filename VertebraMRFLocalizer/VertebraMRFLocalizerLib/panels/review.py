"""The bar above a batch's scan, which saves the decision on it and opens the next doubtful one."""

from slicer.i18n import tr as _

from VertebraMRFLocalizerLib.logic.jobs import Job
from VertebraMRFLocalizerLib.panels import controls
from VertebraMRFLocalizerLib.panels.following import Follower
from VertebraMRFLocalizerLib.panels.panel import ANALYSE, COHORT, Panel
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.scene import views
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.worker.cohorts import Decision, DoubtfulScan


class Review(Panel):
    """Only one of a batch's scans is in the scene at a time."""

    def __init__(self, session: Session, follower: Follower) -> None:
        super().__init__(session, margin=0)
        self.scans: list[DoubtfulScan] = []
        self._follower = follower
        self._opened: Node = None
        self._place = controls.label()
        self._accept = self.button(
            _("Accept"), _("Save your corrections, and open the next scan."), lambda: self._decide("accepted"), key="A"
        )
        self._reject = self.button(
            _("Reject"), _("Mark this scan as unusable, and open the next."), lambda: self._decide("rejected"), key="X"
        )
        self._skip = self.button(
            _("Skip"), _("Decide later, and open the next scan."), lambda: self.open(self._index + 1), key="K"
        )
        bar = controls.row(self._place, self._accept, self._reject, self._skip)
        bar.layout().setStretch(0, 1)
        self.stack(bar)

    @property
    def _index(self) -> int:
        """The chosen scan's place in the list, or -1."""
        stem = self.logic.getBatchStem(self.choices.volume)
        return next((n for n, scan in enumerate(self.scans) if scan.stem == stem), -1)

    def refresh(self) -> None:
        self.widget.visible = bool(self.logic.getBatchStem(self.choices.volume))
        self._place.text = _("To review: {count}").format(count=len(self.scans))
        self._accept.require(self.needsIdle(), (not self._follower.isWorking, _("Wait for the segments and findings.")))
        self._reject.require(self.needsIdle())
        self._skip.require(self.needsIdle(), (len(self.scans) > (self._index >= 0), _("No other scan needs review.")))

    def open(self, index: int) -> None:
        """After the last comes the first. The scan before it is closed once this one is there."""
        scan, folder, output = self.scans[index % len(self.scans)], self.choices.batchFolder, self.choices.batchOutput
        before = next(filter(self.logic.getBatchStem, (self.choices.volume, self._opened)), None)

        def makeJob(overwrite: bool) -> Job[Node]:
            if before is not None and not overwrite:
                self.logic.requireSaved(before)
            return self.logic.openBatchScanJob(folder, output, scan)

        def done(volumeNode: Node) -> None:
            self.logic.closeScan(before)
            self.choices.volume = self._opened = volumeNode
            self.choices.panel = ANALYSE
            views.showResult(volumeNode, self.logic.getLocalization(volumeNode).vertebrae)
            self.choices.vertebra = self.logic.nextToReview(volumeNode)
            self.session.say(scan.name)

        self.session.start(_("Opening…"), makeJob, done)

    def _decide(self, decision: Decision) -> None:
        volumeNode, index = self.choices.volume, self._index
        saved = self.logic.getLocalization(volumeNode)

        def done(nothing: None) -> None:
            if self.logic.getLocalization(volumeNode) != saved and volumeNode is self.choices.volume:
                self.session.warn(_("The landmarks changed while they were saved; decide again."))
                return
            if index >= 0:
                del self.scans[index]
            self.logic.closeScan(volumeNode)
            if self.scans:
                self.open(max(index, 0))
            else:
                self.choices.volume, self.choices.panel = None, COHORT
                self.session.say(_("Saved. Run the batch again to bring its table and overview up to date."))

        self.session.start(_("Saving…"), lambda overwrite: self.logic.decideJob(volumeNode, decision), done)
