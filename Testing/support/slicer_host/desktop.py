"""The parts of the desktop application that `slicer-core` lacks. Dialogs are answered from a script."""

import contextlib
import sys
import types
import unittest
from pathlib import Path
from xml.etree import ElementTree

import slicer
import vtk
from PySide6 import QtCore, QtWidgets

from support.slicer_host import pythonqt, widgets
from support.slicer_host.views import SliceView

MODULE_FOLDER = Path(__file__).parents[3] / "VertebraMRFLocalizer"
PANEL_SIZE = (460, 640)
"""What Slicer's usual panel of 460 x 700 leaves to a module below its help section."""


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        """The real one adds the developer's section."""

    def resourcePath(self, name):
        return str(MODULE_FOLDER / "Resources" / name)


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)


class Desktop:
    """`answers` are given to the next dialogs, in order. `asked` and `calls` record what the module did."""

    def __init__(self, application, slice_size=(600, 600)):
        self.qt_application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self.application = application
        self.answers, self.asked, self.calls = [], [], []
        self.sagittal = SliceView(application, "Yellow", "Sagittal", slice_size)
        self.axial = SliceView(application, "Red", "Axial", slice_size)
        self.views = {"Yellow": self.sagittal, "Red": self.axial}
        self.camera = slicer.mrmlScene.AddNode(_singleton(slicer.vtkMRMLCameraNode()))
        self.layout = slicer.mrmlScene.AddNode(_singleton(slicer.vtkMRMLLayoutNode()))
        self.layout.AddLayoutDescription(self.layout.SlicerLayoutFourUpView, "<layout/>")
        self._module_slots = []

        slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAddedEvent, _add_item)
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAboutToBeRemovedEvent, _remove_item)

        qt = sys.modules["qt"] = pythonqt.make_qt()
        self.settings = QtCore.QSettings(f"{application.GetTemporaryPath()}/Slicer.ini", QtCore.QSettings.IniFormat)
        qt.QSettings = lambda: pythonqt.wrap(self.settings)
        qt.QFileDialog = types.SimpleNamespace(
            getExistingDirectory=lambda parent, title: self._ask(title),
            getOpenFileName=lambda parent, title, folder, kinds: self._ask(title),
        )
        qt.QDesktopServices = types.SimpleNamespace(openUrl=lambda url: self.calls.append(("open", url.toLocalFile())))
        sys.modules["ctk"] = pythonqt.module_of("ctk", [widgets.ctkCollapsibleButton, widgets.ctkPathLineEdit])
        slicer.qMRMLNodeComboBox = pythonqt.ClassProxy(widgets.qMRMLNodeComboBox)
        bases = (ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleTest)
        _add_to_slicer("ScriptedLoadableModule", **{cls.__name__: cls for cls in bases})
        _add_to_slicer("i18n", tr=lambda text: text, translate=lambda context, text: text)

        layouts = types.SimpleNamespace(setLayout=self._set_layout)
        selector = types.SimpleNamespace(
            connect=lambda signal, slot: self._module_slots.append(slot),
            disconnect=lambda signal, slot: self._module_slots.remove(slot),
        )
        slicer.app = types.SimpleNamespace(
            applicationLogic=lambda: application,
            layoutManager=lambda: layouts,
            **vars(self._recorder("connect", "pauseRender", "resumeRender")),
        )
        editor = types.SimpleNamespace(editor=self._recorder("setSegmentationNode", "setSourceVolumeNode"))
        vars(slicer.util).update(
            vars(self._recorder("pip_install", "forceRenderAllViews")),
            selectModule=self._select_module,
            moduleSelector=lambda: selector,
            confirmYesNoDisplay=self._ask,
            mainWindow=lambda: None,
            getModuleWidget={"SegmentEditor": editor}.__getitem__,
            tryWithErrorDisplay=lambda message, waitCursor: contextlib.nullcontext(),
        )

    def reset(self):
        """As if Slicer were started for the first time."""
        from VertebraMRFLocalizerLib.scene.choices import LASTING

        slicer.mrmlScene.Clear(0)
        for record in (self.answers, self.asked, self.calls, self.settings, LASTING):
            record.clear()
        self.layout.SetViewArrangement(self.layout.SlicerLayoutFourUpView)
        for view in self.views.values():
            view.reset()

    def open_module(self):
        """The module's widget, entered, and the window that holds it: a scroll area, as on the desktop."""
        window, panel = QtWidgets.QScrollArea(widgetResizable=True), widgets.ModulePanel()
        QtWidgets.QVBoxLayout(panel).setContentsMargins(0, 0, 0, 0)
        window.setWidget(panel)
        widget = self._set_up(pythonqt.wrap(panel))
        window.resize(*PANEL_SIZE)
        window.show()
        window.activateWindow()
        self.enter(widget)
        return widget, window

    def enter(self, widget):
        widget.parent.isEntered = True
        widget.enter()

    def exit(self, widget):
        widget.parent.isEntered = False
        widget.exit()

    def reload(self, widget):
        """What the developer's Reload does: it hides the old controls, and calls neither `exit` nor `enter`."""
        for child in pythonqt.unwrap(widget.parent).findChildren(QtWidgets.QWidget):
            child.hide()
        widget.cleanup()
        return self._set_up(widget.parent)

    def close_module(self, widget, window):
        self.exit(widget)
        widget.cleanup()
        window.deleteLater()
        self.qt_application.sendPostedEvents(None, QtCore.QEvent.DeferredDelete)

    def _set_up(self, parent):
        from VertebraMRFLocalizer import VertebraMRFLocalizerWidget

        widget = VertebraMRFLocalizerWidget(parent)
        widget.setup()
        return widget

    def _select_module(self, name):
        self.calls.append(("selectModule", name))
        for slot in self._module_slots:
            slot(name)

    def _set_layout(self, number):
        """A layout of the module's own gets the slice views that it names."""
        self.calls.append(("setLayout", number))
        self.layout.SetViewArrangement(number)
        for view in ElementTree.fromstring(self.layout.GetLayoutDescription(number) or "<none/>").iter("view"):
            if view.get("class") == "vtkMRMLSliceNode" and (name := view.get("singletontag")) not in self.views:
                orientation = view.find("property[@name='orientation']").text
                self.views[name] = SliceView(self.application, name, orientation, (300, 600))

    def _ask(self, question):
        self.asked.append(question)
        assert self.answers, f"an unexpected dialog: {question}"
        return self.answers.pop(0)

    def _recorder(self, *names):
        def method(name):
            return lambda *arguments: self.calls.append((name, *arguments))

        return types.SimpleNamespace(**{name: method(name) for name in names})


def _singleton(node):
    node.SetSingletonTag("1")
    return node


@vtk.calldata_type(vtk.VTK_OBJECT)
def _add_item(scene, event, node):
    """The desktop gives each new data node its item in the subject hierarchy."""
    if node.IsA("vtkMRMLStorableNode") and not node.GetHideFromEditors() and not scene.IsBatchProcessing():
        hierarchy = scene.GetSubjectHierarchyNode()
        hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_item(scene, event, node):
    if node.IsA("vtkMRMLStorableNode") and not scene.IsBatchProcessing():
        hierarchy = scene.GetSubjectHierarchyNode()
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.RemoveItem(item, False, False)


def _add_to_slicer(name, **members):
    module = sys.modules[f"slicer.{name}"] = types.ModuleType(f"slicer.{name}")
    vars(module).update(members)
    setattr(slicer, name, module)
