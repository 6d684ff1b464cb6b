"""The module's whole user interface, and the observers that keep it true to the scene."""

from collections.abc import Callable, Sequence
from functools import partial

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from vertebra_mrf.errors import InputError
from VertebraMRFLocalizerLib.logic.module import VertebraMRFLocalizerLogic
from VertebraMRFLocalizerLib.panels import controls
from VertebraMRFLocalizerLib.panels.annotate import AnnotatePanel
from VertebraMRFLocalizerLib.panels.batch import BatchPanel
from VertebraMRFLocalizerLib.panels.build import BuildPanel
from VertebraMRFLocalizerLib.panels.inputs import Inputs
from VertebraMRFLocalizerLib.panels.localise import LocalisePanel
from VertebraMRFLocalizerLib.panels.measure import MeasurePanel
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.segment import SegmentPanel
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.scene import landmarks, overlays, placing
from VertebraMRFLocalizerLib.scene.guides import Guides
from VertebraMRFLocalizerLib.scene.nodes import Node, isInScene, nodesOfKind

_SETTLE_MS = 20  # many events make one refresh, and no node is changed inside its own event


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
        self._fault = ""
        self._guides = Guides()

        self.session = Session(logic, self.refreshSoon)
        self._inputs = Inputs(self.session)
        self._annotate, self._measure = AnnotatePanel(self.session), MeasurePanel(self.session)
        panels = {
            _("Localise"): LocalisePanel(self.session),
            _("Annotate"): self._annotate,
            _("Build model"): BuildPanel(self.session),
            _("Segment"): SegmentPanel(self.session),
            _("Measure"): self._measure,
            _("Batch"): BatchPanel(self.session),
        }
        self._panels = list(panels.values())
        self._tabs = qt.QTabWidget()
        for title, panel in panels.items():
            self._tabs.addTab(panel.widget, title)
        self._tabs.connect("currentChanged(int)", self._onTab)
        for widget in (self._inputs.widget, self.session.widget, self._tabs):
            layout.addWidget(widget)
        self._watch()
        self.refreshSoon()

    def setEntered(self, isEntered: bool) -> None:
        self.isEntered = isEntered
        self._refresh()

    def close(self) -> None:
        self.session.cancel("")
        self.removeObservers()
        self._timer.stop()
        self._guides.remove()

    def refreshSoon(self) -> None:
        if not self._timer.isActive():
            self._timer.start(_SETTLE_MS)

    def _refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        self._watch()
        index = self.logic.choices.panel
        with controls.quietly(self._tabs):
            self._tabs.currentIndex = index
        panel = self._panels[index]
        for page in self._panels:  # or the tallest page would set the height of all
            policy = qt.QSizePolicy.Preferred if page is panel else qt.QSizePolicy.Ignored
            page.widget.setSizePolicy(qt.QSizePolicy.Preferred, policy)
        released, self._released = self._released, []
        for node in released:
            if isInScene(node) and landmarks.movedCodes(node):
                moved = panel.pointsMoved if self.isEntered else self.logic.recordEdits
                self.session.attempt(partial(moved, node))
        steps = [partial(self._measure.follow, self.isEntered and panel is self._measure), partial(self._draw, panel)]
        self._show([self._inputs.refresh, *steps, panel.refresh] if self.isEntered else steps)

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

    def _draw(self, panel: Panel) -> None:
        choices = self.logic.choices
        chosen = self._annotate.node if panel is self._annotate else choices.vertebra
        nodes = self.logic.getLandmarkNodes(choices.volume)
        layered = [chosen] if chosen in nodes else nodes
        self._guides.show(nodes, chosen, outlined=not isinstance(panel, SegmentPanel))
        overlays.drawCandidates(layered if choices.showCandidates else [])
        overlays.drawEdges(layered if choices.showEdges else [])

    def _watch(self) -> None:
        states = [self.logic.getParameterNode(), placing.interactionNode()]
        states += slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
        lists, slices = nodesOfKind(landmarks.KIND), slicer.util.getNodesByClass("vtkMRMLSliceNode")
        if self._watched == [*states, *lists, *slices]:
            return
        self._watched = [*states, *lists, *slices]
        self.removeObservers()
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onClosing)
        self.addObserver(scene, scene.StartImportEvent, self._onLoading)
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self.addObserver(scene, event, self._onEvent)
        for node in (*states, *lists):
            self.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._onEvent)
        for node in lists:
            for event in (node.PointModifiedEvent, node.TransformModifiedEvent, node.DisplayModifiedEvent):
                self.addObserver(node, event, self._onEvent)
            for event in (node.PointPositionDefinedEvent, node.PointEndInteractionEvent):
                self.addObserver(node, event, self._onRelease)
        for node in slices:
            self.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._onSlice)

    def _onTab(self, index: int) -> None:
        placing.stopPlacing()
        if not self.session.isBusy:
            self.session.say("")
        self.logic.choices.panel = index
        self._refresh()

    def _onEvent(self, caller: Node, event: str) -> None:
        self.refreshSoon()

    def _onSlice(self, sliceNode: Node, event: str) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            self._guides.follow(sliceNode)

    def _onRelease(self, node: Node, event: str) -> None:
        self._released.append(node)
        self.refreshSoon()

    def _onLoading(self, scene: Node, event: str) -> None:
        self._inputs.loading = True

    def _onClosing(self, scene: Node, event: str) -> None:
        self._inputs.loading = True
        self.session.sceneClosing()
