"""Rows of values as Slicer tables and plots."""

from collections.abc import Mapping, Sequence
from typing import Any

import slicer
import vtk

from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.names import freeName
from VertebraMRFLocalizerLib.scene.nodes import Node

Rows = Sequence[Mapping[str, Any]]


def cellText(value: Any) -> str:
    """No value is an empty cell, never a zero."""
    if value is None or value != value:
        return ""
    return f"{round(value, 3):g}" if isinstance(value, float) else str(value)


def fillTable(tableNode: Node, rows: Rows, numeric: Sequence[str] = ()) -> None:
    """Cells are text, which can be empty. The `numeric` columns, which a plot needs, hold NaN for that."""
    table = vtk.vtkTable()
    for name in dict.fromkeys(name for row in rows for name in row):
        column = vtk.vtkDoubleArray() if name in numeric else vtk.vtkStringArray()
        column.SetName(name)
        for row in rows:
            text = cellText(row.get(name))
            column.InsertNextValue(float(text or "nan") if name in numeric else text)
        table.AddColumn(column)
    with slicer.util.NodeModify(tableNode):
        tableNode.SetAndObserveTable(table)
        tableNode.SetUseColumnTitleAsColumnHeader(True)
        tableNode.SetLocked(True)


def addErrorPlot(name: str, rows: Rows) -> tuple[Node, Node]:
    """The table of an evaluation's rows, and a chart of its errors by group."""
    scene = slicer.mrmlScene
    bars = {"body_mm": (_("Body"), (0.2, 0.5, 0.8)), "processes_mm": (_("Processes"), (0.95, 0.55, 0.2))}
    tableNode = scene.AddNewNodeByClass("vtkMRMLTableNode", freeName(name))
    fillTable(tableNode, rows, numeric=list(bars))
    chartNode = scene.AddNewNodeByClass("vtkMRMLPlotChartNode", f"{tableNode.GetName()} plot")
    chartNode.SetTitle(tableNode.GetName())
    # Slicer only numbers the bars, and shows their labels as tooltips.
    chartNode.SetXAxisTitle(_("Levels from head to foot, then regions (point at a bar)"))
    chartNode.SetYAxisTitle(_("Mean error (mm)"))
    for column, (title, colour) in bars.items():
        series = scene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", title)
        series.SetPlotType(series.PlotTypeBar)
        series.SetAndObserveTableNodeID(tableNode.GetID())
        series.SetLabelColumnName("group")
        series.SetYColumnName(column)
        series.SetColor(*colour)
        chartNode.AddAndObservePlotSeriesNodeID(series.GetID())
    return tableNode, chartNode
