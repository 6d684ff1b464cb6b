"""What only the desktop application has: layouts, file dialogs and other modules."""

import qt
import slicer

from VertebraMRFLocalizerLib.scene import straightened, views
from VertebraMRFLocalizerLib.scene.nodes import Node


def chooseFolder(title: str) -> str:
    """Empty if the user cancels."""
    return qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)


def chooseFile(title: str, fileType: str) -> str:
    """Empty if the user cancels."""
    return qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), title, "", fileType)


def openInBrowser(path: str) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(path))


def showTable(tableNode: Node, chartNode: Node = None) -> None:
    """Change to a layout with a table view, and with a plot view if there is a chart."""
    layouts, application = slicer.vtkMRMLLayoutNode, slicer.app.applicationLogic()
    layout = layouts.SlicerLayoutFourUpTableView if chartNode is None else layouts.SlicerLayoutFourUpPlotTableView
    slicer.app.layoutManager().setLayout(layout)
    application.GetSelectionNode().SetActiveTableID(tableNode.GetID())
    application.PropagateTableSelection()
    if chartNode is not None:
        application.GetSelectionNode().SetActivePlotChartID(chartNode.GetID())
        application.PropagatePlotChartSelection()


class LayoutSwitch:
    """To the straightened views, and back to the layout from before."""

    def __init__(self) -> None:
        self._before = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView

    def toggle(self) -> None:
        if straightened.isShown():
            slicer.app.layoutManager().setLayout(self._before)
        else:
            self._before = straightened.layoutNode().GetViewArrangement()
            slicer.app.layoutManager().setLayout(straightened.LAYOUT)


def openSegmentEditor(segmentationNode: Node, volumeNode: Node) -> None:
    views.alignWithVoxels(volumeNode)
    segmentationNode.SetDisplayVisibility(True)
    segmentationNode.GetDisplayNode().SetVisibility2D(True)
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(segmentationNode)
    editor.setSourceVolumeNode(volumeNode)
