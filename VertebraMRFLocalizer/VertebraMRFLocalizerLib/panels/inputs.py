"""The scan and the model, which all panels share."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.errors import InputError
from VertebraMRFLocalizerLib.panels import controls, desktop
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.scene import placing, views
from VertebraMRFLocalizerLib.scene.nodes import Node, showOnlyResultsOf

_SCAN_CLASSES = ["vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode"]


class Inputs(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, margin=0)
        self.loading = True
        """While a scene loads, the selector jumps about by itself, and must not overwrite the saved choice."""
        self._shown: Node = None
        self._viewed: Node = None
        self._models = [""]
        self._selector = slicer.qMRMLNodeComboBox()
        self._selector.nodeTypes = _SCAN_CLASSES
        self._selector.showChildNodeTypes = False
        self._selector.addEnabled = self._selector.removeEnabled = False
        self._selector.toolTip = _("The scan to work on.")
        self._selector.setMRMLScene(slicer.mrmlScene)
        self._selector.connect("currentNodeChanged(vtkMRMLNode*)", self._onScan)
        self._model = controls.comboBox()
        self._model.addItems([_("Bundled")])
        self._model.connect("activated(int)", lambda index: self._useModel(self._models[index]))
        self._selector.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)  # whatever the scan's name
        self._demo = self.button(_("Demo scan"), _("Add a synthetic spine CT to try things on."), self._onDemo)
        self._browse = self.button(_("Browse…"), _("Use a model file."), self._onBrowse)
        scan = controls.row(self._selector, self._demo)
        scan.layout().setStretch(0, 1)
        self.stack(controls.form((_("Scan:"), scan), (_("Model:"), controls.row(self._model, self._browse))))

    def close(self) -> None:
        """After Reload the old widgets are only hidden, and would go on changing the choices."""
        self.loading = True
        self._selector.setMRMLScene(None)

    def refresh(self) -> None:
        self._followViews()
        if self.choices.volume is None:
            self.choices.volume = self._selector.currentNode()
        volumeNode, model = self.choices.volume, self.choices.model
        if self._selector.currentNode() is not volumeNode:  # setting it closes its list
            self._selector.setCurrentNode(volumeNode)
        if self._shown is not None and volumeNode is not self._shown:
            placing.stopOwnPlacing()  # or clicks on this scan would go on filling the other's point list
        if volumeNode is not self._shown and volumeNode is not None:
            showOnlyResultsOf(volumeNode)
            vertebrae = self._vertebraeOf(volumeNode)
            views.showVolume(volumeNode, vertebrae)
            if self._shown is not None or not vertebrae:  # a scene that was opened keeps its camera
                views.aimCameras(volumeNode, vertebrae)
        self._shown, self._viewed, self.loading = volumeNode, views.viewedVolume(), False
        if model not in self._models:
            self._models.append(model)
            self._model.addItems([Path(model).name])
        self._model.currentIndex = self._models.index(model)
        self._model.toolTip = model or _("The model that comes with the extension.")
        self._demo.require(self.needsIdle())
        self._browse.require(self.needsIdle())

    def _vertebraeOf(self, volumeNode: Node) -> tuple[Vertebra, ...]:
        try:
            return self.logic.getLocalization(volumeNode).vertebrae
        except InputError:  # the panel reports it
            return ()

    def _followViews(self) -> None:
        """Take up a scan that has just come into view, or clicks on it would annotate the one before."""
        viewed = views.viewedVolume()
        isNew = self.choices.volume is None or (viewed is not self._viewed and not self.loading)
        if isNew and viewed is not None and viewed.GetClassName() in _SCAN_CLASSES:
            self.choices.volume = viewed

    def _onScan(self, volumeNode: Node) -> None:
        if not self.loading:
            self.choices.volume = volumeNode

    def _onDemo(self) -> None:
        def done(volumeNode: Node) -> None:
            self.choices.volume = volumeNode
            self.session.say(_("This scan is synthetic: it shows how things work, not how well."))

        self.session.start(_("Making the demo scan…"), lambda overwrite: self.logic.addDemoVolumeJob(), done)

    def _onBrowse(self) -> None:
        if path := desktop.chooseFile(_("Choose a model"), _("Models") + " (*.vmrf)"):
            self._useModel(path)

    def _useModel(self, path: str) -> None:
        self.session.start(_("Reading the model…"), lambda overwrite: self.logic.useModelJob(path or None), bool)
