"""The parts of the desktop application that `slicer-core` lacks. Dialogs are answered from a script."""

import contextlib
import sys
import types
import unittest
from pathlib import Path

import slicer
import vtk
from PySide6 import QtCore, QtWidgets

from support.slicer_host import pythonqt, widgets
from support.slicer_host.views import SliceView

MODULE_FOLDER = Path(__file__).parents[3] / "VertebraMRFLocalizer"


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

        slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAddedEvent, _add_item)
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAboutToBeRemovedEvent, _remove_item)

        qt = sys.modules["qt"] = pythonqt.make_qt()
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

        layouts = self._recorder("setLayout")
        slicer.app = types.SimpleNamespace(
            applicationLogic=lambda: application, layoutManager=lambda: layouts, **vars(self._recorder("connect"))
        )
        editor = types.SimpleNamespace(editor=self._recorder("setSegmentationNode", "setSourceVolumeNode"))
        vars(slicer.util).update(
            vars(self._recorder("selectModule", "resetThreeDViews", "pip_install")),
            confirmYesNoDisplay=self._ask,
            mainWindow=lambda: None,
            getModuleWidget={"SegmentEditor": editor}.__getitem__,
            tryWithErrorDisplay=lambda message, waitCursor: contextlib.nullcontext(),
        )

    def reset(self):
        slicer.mrmlScene.Clear(0)
        for record in (self.answers, self.asked, self.calls):
            record.clear()
        self.sagittal.reset()
        self.axial.reset()

    def open_module(self):
        """The module's widget, entered, and the window that holds it."""
        from VertebraMRFLocalizer import VertebraMRFLocalizerWidget

        window = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(window)
        widget = VertebraMRFLocalizerWidget(pythonqt.wrap(window))
        widget.setup()
        window.resize(500, 780)
        window.show()
        window.activateWindow()
        widget.enter()
        return widget, window

    def close_module(self, widget, window):
        widget.exit()
        widget.cleanup()
        window.findChild(widgets.qMRMLNodeComboBox).setMRMLScene(None)
        window.deleteLater()
        self.qt_application.sendPostedEvents(None, QtCore.QEvent.DeferredDelete)

    def _ask(self, question):
        self.asked.append(question)
        assert self.answers, f"an unexpected dialog: {question}"
        return self.answers.pop(0)

    def _recorder(self, *names):
        def method(name):
            return lambda *arguments: self.calls.append((name, *arguments))

        return types.SimpleNamespace(**{name: method(name) for name in names})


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
