"""What follows the landmarks without a click: the other points, the straightened views, the segments and findings."""

import numpy as np
from slicer.i18n import tr as _

from vertebra_mrf.anatomy.landmarks import Localization
from VertebraMRFLocalizerLib.logic.lanes import SHARED
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.scene import findings, segments, straightened
from VertebraMRFLocalizerLib.scene.nodes import Node, isInScene
from VertebraMRFLocalizerLib.scene.volumes import is2D, scanKey
from VertebraMRFLocalizerLib.worker.straightening import Pictures

_CHORE, _AHEAD = "follow", "fit ahead"
_MOST_UNASKED_KB = 1 << 20  # a larger scan is copied to the worker only once the user wants something of it
_STRAIGHT_MM = 3.0  # a body that has moved less leaves the straightened pictures as they are


class Follower:
    """Does one thing at a time, the most urgent first. What has failed or was cancelled waits for the next change."""

    def __init__(self, session: Session) -> None:
        self._session, self._logic, self._choices = session, session.logic, session.logic.choices
        self._toRefit: list[Node] = []
        self._toSegment: Node = None
        self._updated: object = None
        self._warmed: object = None
        self._straightened: tuple[str, np.ndarray] | None = None
        self._pictures: Pictures | None = None

    @property
    def isWorking(self) -> bool:
        return _CHORE in self._session.chores and bool(self._session.chores[_CHORE].title)

    def refit(self, node: Node) -> None:
        """Solve for a vertebra's other points."""
        if node not in self._toRefit:
            self._toRefit.append(node)

    def segment(self, volumeNode: Node) -> None:
        """Give this scan segments that follow its landmarks, unless it has them."""
        self._toSegment, self._updated = volumeNode, None

    def fitAhead(self, volumeNode: Node, landmarks: Localization) -> None:
        """Fit in the worker while the window makes the point lists."""
        if _AHEAD not in self._session.chores:
            self._session.startChore(_AHEAD, self._logic.fitAheadJob(volumeNode, landmarks), title=_("Segmenting…"))

    def retry(self) -> None:
        self._session.say("")
        self._updated = None

    def step(self, *, isReviewing: bool, isPaused: bool) -> None:
        """`isReviewing` while the findings are on the screen. Else only a table that exists is kept true."""
        volumeNode = self._choices.volume
        if volumeNode is not None and volumeNode.GetImageData() is None:
            return
        self._drawNames(volumeNode)
        job = self._session.job
        if _CHORE in self._session.chores or (job is not None and not job.isLong):
            return
        if volumeNode is not None and not isPaused:
            steps = (self._refit, self._straighten, lambda scan: self._update(scan, isReviewing))
            if any(step(volumeNode) for step in steps):
                return
        self._warm(volumeNode)

    def _refit(self, volumeNode: Node) -> bool:
        while self._toRefit:
            node = self._toRefit.pop(0)
            if isInScene(node) and (job := self._logic.refitJob(node)):
                self._session.startChore(_CHORE, job, title=_("Solving for the other points…"))
                return True
        return False

    def _update(self, volumeNode: Node, isReviewing: bool) -> bool:
        logic, hasTable = self._logic, self._logic.getMeasurementsTable(volumeNode) is not None
        if not hasTable and not (isReviewing and logic.getNamedVertebrae(volumeNode)):
            return False
        segment = self._toSegment is volumeNode or not (hasTable or logic.getSegmentation(volumeNode))
        parts = self._choices.showParts and not logic.getParts(volumeNode) and not findings.measuredMasks(volumeNode)
        asked = (scanKey(volumeNode), logic.getLocalization(volumeNode), segment, parts)
        if asked == self._updated or not (segment or parts or logic.getOutdatedLevels(volumeNode)):
            return False
        self._updated, self._toSegment = asked, None
        own = None if segment or findings.measuredMasks(volumeNode) else logic.getSegmentation(volumeNode)
        if own is not None and findings.readFindings(volumeNode) and not segments.isAsMade(own):
            self._session.say(_("The segments may hold edits, so only the findings follow. See More > Segment again."))
        job = logic.updateJob(volumeNode, segment=segment, parts=parts)
        self._session.startChore(_CHORE, job, title=_("Segmenting and measuring…"))
        return True

    def _straighten(self, volumeNode: Node) -> bool:
        vertebrae = self._logic.getNamedVertebrae(volumeNode) if straightened.isShown() else ()
        if not vertebrae or is2D(volumeNode) or self._fits(volumeNode):
            return False
        self._straightened = scanKey(volumeNode), np.array([vertebra.centre_lps for vertebra in vertebrae])
        self._pictures = None
        job = self._logic.straightenJob(volumeNode)
        self._session.startChore(
            _CHORE, job, lambda pictures: setattr(self, "_pictures", pictures), _("Straightening…")
        )
        return True

    def _fits(self, volumeNode: Node) -> bool:
        """Whether the pictures were made from this scan and these vertebrae."""
        if self._straightened is None or self._straightened[0] != scanKey(volumeNode):
            return False
        before = self._straightened[1]
        now = np.array([vertebra.centre_lps for vertebra in self._logic.getNamedVertebrae(volumeNode)])
        return before.shape == now.shape and np.linalg.norm(before - now, axis=1).max() < _STRAIGHT_MM

    def _drawNames(self, volumeNode: Node) -> None:
        isWanted = volumeNode is not None and straightened.isShown()
        vertebrae = self._logic.getNamedVertebrae(volumeNode) if isWanted else ()
        if not vertebrae or (self._straightened and self._straightened[0] != scanKey(volumeNode)):
            self._straightened = self._pictures = None
            straightened.remove()
        elif self._pictures is not None and len(vertebrae) == len(self._pictures.centres_mm):
            straightened.drawNames(self._pictures, [v.level + "?" * bool(v.level_doubts) for v in vertebrae])

    def _warm(self, volumeNode: Node) -> None:
        """Once for each scan and model, and again after the worker was ended."""
        wanted = (volumeNode and scanKey(volumeNode), self._choices.model, SHARED.endings)
        if SHARED.isWarm and wanted != self._warmed:
            self._warmed = wanted
            isHuge = volumeNode is not None and volumeNode.GetImageData().GetActualMemorySize() > _MOST_UNASKED_KB
            self._session.startChore(_CHORE, self._logic.warmJob(None if isHuge else volumeNode))
