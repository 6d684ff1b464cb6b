"""Keeping the views on the vertebra that is being annotated, turned to its own planes."""

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.landmarks import Vertebra
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.scene import placing, views
from VertebraMRFLocalizerLib.scene.nodes import Node, volumeOf
from VertebraMRFLocalizerLib.scene.volumes import is2D, scanKey

_CHORE = "survey"
_VIEW_MM = 130.0


class Aim:
    """The views move only right after the user's own click or key, or before their first click."""

    def __init__(self, session: Session) -> None:
        self._session, self._logic = session, session.logic
        self._surveyOf = ""
        self._surveyed: tuple[Vertebra, ...] = ()
        self._waiting: Node = None

    def prepare(self, volumeNode: Node) -> None:
        """Have the model look for the vertebrae, once for each scan."""
        if volumeNode is None or volumeNode.GetImageData() is None or is2D(volumeNode):
            return
        wanted = scanKey(volumeNode)
        if wanted != self._surveyOf and _CHORE not in self._session.chores:
            self._surveyOf, self._surveyed = wanted, ()
            self._session.startChore(_CHORE, self._logic.surveyJob(volumeNode), self._onSurveyed)

    def begin(self, node: Node) -> None:
        """When placing starts at a level."""
        volumeNode, self._waiting = volumeOf(node), None
        if is2D(volumeNode) or not self._logic.getVertebra(node).level:
            views.useBoneWindow(volumeNode)
            return
        views.useBoneWindow(volumeNode, always=not self._logic.getAnnotations(volumeNode).vertebrae)
        if expected := self._expected(node):
            views.showVertebra(volumeNode, expected, _VIEW_MM)
            views.aimCameras(volumeNode, [expected])
            self._scrollToNext(node, expected)
        else:
            self._waiting = node

    def afterClick(self, node: Node) -> None:
        volumeNode, vertebra = volumeOf(node), self._logic.getVertebra(node)
        if is2D(volumeNode) or not vertebra.level or vertebra.centre_lps is None:
            return
        expected, wasWaiting, self._waiting = self._expected(node), self._waiting is node, None
        hasJustTheCorners = set(vertebra.points_lps) == set(CORNERS)
        if expected and (wasWaiting or hasJustTheCorners):
            views.showVertebra(volumeNode, expected, _VIEW_MM)
        elif wasWaiting:
            views.zoomOn(volumeNode, vertebra.centre_lps, _VIEW_MM)
        if expected:
            self._scrollToNext(node, expected)

    def _expected(self, node: Node) -> Vertebra | None:
        isCurrent = self._surveyOf == scanKey(volumeOf(node))
        return self._logic.expectedVertebra(node, self._surveyed if isCurrent else ())

    def _scrollToNext(self, node: Node, expected: Vertebra) -> None:
        """The corners lie in the sagittal view, but each tip needs its own axial slice."""
        code = self._logic.nextPoint(node)
        if code not in CORNERS and code in expected.points_lps:
            views.scrollTo(volumeOf(node), expected.points_lps[code])

    def _onSurveyed(self, vertebrae: tuple[Vertebra, ...]) -> None:
        self._surveyed = vertebrae
        if placing.isPlacing(self._waiting):
            self.begin(self._waiting)
