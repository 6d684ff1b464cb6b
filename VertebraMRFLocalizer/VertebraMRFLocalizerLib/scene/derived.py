"""The chosen vertebra's derived points. One that the user drags joins that vertebra's own point list."""

import json
import math
from collections.abc import Mapping

import numpy as np

from VertebraMRFLocalizerLib.scene.nodes import Node, helperNode, nodesOfKind, removeNodes, writeTexts

KIND = "Derived points"

_DRAWN = "VertebraMRF.drawn"


def draw(points_ras: Mapping[str, np.ndarray]) -> None:
    """By code. A point that is being dragged is not put back."""
    if not points_ras:
        removeNodes(nodesOfKind(KIND))
        return
    node = helperNode("vtkMRMLMarkupsFiducialNode", KIND)
    drawn = json.dumps({code: point.tolist() for code, point in points_ras.items()})
    if node.GetAttribute(_DRAWN) == drawn:
        return
    node.SetAttribute(_DRAWN, drawn)
    node.SetFixedNumberOfControlPoints(False)
    writeTexts(node, list(points_ras.items()))
    node.SetFixedNumberOfControlPoints(True)
    display = node.GetDisplayNode()
    display.SetGlyphType(display.Diamond2D)
    display.SetGlyphScale(1.9)
    display.SetTextScale(2.2)
    display.SetSelectedColor(0.6, 0.9, 1.0)


def takeMoved(node: Node) -> dict[str, list[float]]:
    """The world RAS positions, by code, of the points that were dragged since `draw`. The next one draws anew."""
    drawn = json.loads(node.GetAttribute(_DRAWN) or "{}")
    now = {
        node.GetNthControlPointLabel(n): list(node.GetNthControlPointPositionWorld(n))
        for n in range(node.GetNumberOfControlPoints())
    }
    node.RemoveAttribute(_DRAWN)
    return {code: point for code, point in now.items() if code in drawn and math.dist(point, drawn[code]) > 0.01}
