"""The module's whole user interface, and the observers that keep it true to the scene."""

from collections.abc import Callable, Sequence
from functools import partial

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from vertebra_mrf.errors import InputError
from VertebraMRFLocalizerLib.logic.lanes import SHARED
from VertebraMRFLocalizerLib.logic.module import VertebraMRFLocalizerLogic
from VertebraMRFLocalizerLib.panels import controls, preferences
from VertebraMRFLocalizerLib.panels.analyse import AnalysePanel
from VertebraMRFLocalizerLib.panels.annotate import AnnotatePanel
from VertebraMRFLocalizerLib.panels.build import BuildPanel
from VertebraMRFLocalizerLib.panels.cohort import CohortPanel
from VertebraMRFLocalizerLib.panels.drawing import Drawing
from VertebraMRFLocalizerLib.panels.following import Follower
from VertebraMRFLocalizerLib.panels.inputs import Inputs
from VertebraMRFLocalizerLib.panels.panel import ANALYSE, ANNOTATE, BUILD, COHORT, Panel
from VertebraMRFLocalizerLib.panels.review import Review
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.scene import derived, landmarks, placing, straightened, views
from VertebraMRFLocalizerLib.scene.nodes import Node, isInScene, nodesOfKind
from VertebraMRFLocalizerLib.scene.segments import SEGMENTATION

_SETTLE_MS = 10  # many events make one refresh, and no node is changed inside its own event
_TRANSFORM_MS = 300  # a slider's every step would start the fit anew


class Workbench(slicer.util.VTKObservationMixin):
    """It keeps observing while another module is open, so that labels and measurements follow edits made there."""

    def __init__(self, logic: VertebraMRFLocalizerLogic, layout: controls.Widget) -> None:
        super().__init__()
        self.logic, self.isEntered = logic, False
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._refresh)
        self._watched: list[Node] = []
        self._released: list[Node] = []
        self._dragged: Node = None
        self._fault = ""
        lostModel = preferences.restore()

        self.session = Session(logic, self.refreshSoon)
        self._follower, self._drawing = Follower(self.session), Drawing(logic)
        self._inputs, self._review = Inputs(self.session), Review(self.session, self._follower)
        self._analyse = AnalysePanel(self.session, self._follower, self._drawing.guides, self._review.widget)
        self._annotate = AnnotatePanel(self.session)
        pages: dict[int, tuple[str, Panel]] = {
            ANALYSE: (_("Analyse"), self._analyse),
            COHORT: (_("Cohort"), CohortPanel(self.session, self._review)),
            ANNOTATE: (_("Annotate"), self._annotate),
            BUILD: (_("Build model"), BuildPanel(self.session)),
        }
        self._panels = {number: panel for number, (_title, panel) in pages.items()}
        self._tabs = qt.QTabWidget()
        for title, panel in pages.values():
            self._tabs.addTab(controls.scrolling(panel.widget), title)
        self._tabs.usesScrollButtons = False
        self._tabs.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Ignored)  # or the tallest page would rule
        self._tabs.minimumHeight = 200
        self._tabs.connect("currentChanged(int)", self._onTab)
        layout.addWidget(self._inputs.widget)
        layout.addWidget(self.session.widget)
        layout.addWidget(self._tabs, 1)
        slicer.util.moduleSelector().connect("moduleSelected(QString)", self._onModule)
        self._watch()
        self.refreshSoon()
        if lostModel:
            self._inputs.refresh()
            self.session.warn(_("The model '{path}' is gone, so the bundled one is chosen.").format(path=lostModel))

    @property
    def isSettled(self) -> bool:
        """Whether nothing is being worked on or waits to be shown."""
        return not (self._timer.isActive() or self.session.isBusy or self.session.chores)

    def setEntered(self, isEntered: bool) -> None:
        self.isEntered = isEntered
        if isEntered:
            SHARED.isWarm = True
        else:
            placing.stopOwnPlacing()
        self._refresh()

    def close(self) -> None:
        slicer.util.moduleSelector().disconnect("moduleSelected(QString)", self._onModule)
        self.session.stopAll()
        SHARED.cool()
        self.removeObservers()
        self._timer.stop()
        self._inputs.close()
        self._drawing.remove()

    def refreshSoon(self) -> None:
        if not self._timer.isActive():
            self._timer.start(_SETTLE_MS)

    def _refresh(self) -> None:
        self._timer.stop()
        if slicer.mrmlScene.IsBatchProcessing() or self.session.isFinishing:
            return
        self._watch()
        choices = self.logic.choices
        choices.enterInScene()
        preferences.save()
        panel = self._panels.get(choices.panel, self._analyse)
        with controls.quietly(self._tabs):
            self._tabs.currentIndex = list(self._panels.values()).index(panel)
        self._takeReleases(panel)
        isReviewing = self.isEntered and panel is self._analyse
        isPaused = isInScene(self._dragged) or (self.isEntered and panel is self._annotate)
        steps: list[Callable[[], None]] = [
            partial(self._follower.step, isReviewing=isReviewing, isPaused=isPaused),
            lambda: self._drawing.draw(self._chosen(panel), isReviewing=isReviewing),
        ]
        if self.isEntered:
            steps = [self._inputs.refresh, self.session.followScan, *steps, self._review.refresh, panel.refresh]
        with landmarks.unchanged():
            self._show(steps)

    def _chosen(self, panel: Panel) -> Node:
        return self._annotate.node if panel is self._annotate else self.logic.choices.vertebra

    def _takeReleases(self, panel: Panel) -> None:
        released, self._released = self._released, []
        for node in filter(isInScene, released):
            if node in nodesOfKind(derived.KIND):
                self.session.attempt(partial(self._analyse.derivedPointsMoved, derived.takeMoved(node)))
            elif landmarks.movedCodes(node):
                self.session.attempt(partial(panel.pointsMoved if self.isEntered else self.logic.recordEdits, node))

    def _show(self, steps: Sequence[Callable[[], None]]) -> None:
        """A fault in the scene, such as a label that occurs twice, is reported for as long as it lasts."""
        fault = ""
        for step in steps:
            try:
                step()
            except InputError as error:
                fault = str(error)
        if fault != self._fault:
            self._fault = fault
            self.session.warn(fault)

    def _watch(self) -> None:
        states = [self.logic.getParameterNode(), placing.interactionNode(), *views.compositeNodes()]
        states += filter(None, [straightened.layoutNode()])
        lists, slices = nodesOfKind(landmarks.KIND), views.sliceNodes()
        helpers, masks = nodesOfKind(derived.KIND), nodesOfKind(SEGMENTATION)
        scans = list(filter(None, [self.logic.choices.volume]))
        if self._watched == (watched := [*scans, *states, *lists, *slices, *helpers, *masks]):
            return
        self._watched = watched
        self.removeObservers()
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onClosing)
        self.addObserver(scene, scene.StartImportEvent, self._onLoading)
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self.addObserver(scene, event, self._onEvent)
        for node in (*scans, *states, *lists):
            self.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._onEvent)
        for node in (*lists, *masks):
            self.addObserver(node, node.DisplayModifiedEvent, self._onEvent)
        for node in scans:
            self.addObserver(node, node.ImageDataModifiedEvent, self._onEvent)
        for node in lists:
            self.addObserver(node, node.PointModifiedEvent, self._onEvent)
            self.addObserver(node, node.TransformModifiedEvent, self._onTransform)
            self.addObserver(node, node.PointPositionDefinedEvent, self._onRelease)
        for node in (*lists, *helpers):
            self.addObserver(node, node.PointStartInteractionEvent, self._onGrab)
            self.addObserver(node, node.PointEndInteractionEvent, self._onRelease)
        for node in slices:
            self.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._onSlice)

    def _onTab(self, index: int) -> None:
        placing.stopOwnPlacing()
        if not self.session.isBusy:
            self.session.say("")
        self.logic.choices.panel = list(self._panels)[index]
        self._refresh()

    def _onModule(self, name: str) -> None:
        if name == "SegmentEditor" and self.logic.choices.volume is not None:
            views.alignWithVoxels(self.logic.choices.volume)

    def _onEvent(self, caller: Node, event: str) -> None:
        if not isInScene(self._dragged):  # a refresh at every step of a drag would make it stutter
            self.refreshSoon()

    def _onTransform(self, node: Node, event: str) -> None:
        self._timer.start(_TRANSFORM_MS)

    def _onSlice(self, sliceNode: Node, event: str) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            self._drawing.guides.follow(sliceNode)

    def _onGrab(self, node: Node, event: str) -> None:
        self._dragged = node

    def _onRelease(self, node: Node, event: str) -> None:
        self._dragged = None
        self._released.append(node)
        self.refreshSoon()

    def _onLoading(self, scene: Node, event: str) -> None:
        self._inputs.loading = True

    def _onClosing(self, scene: Node, event: str) -> None:
        self._inputs.loading = True
        self.session.sceneClosing()
