"""Slicer's place mode, in which clicks in the views fill a point list."""

import slicer

from VertebraMRFLocalizerLib.scene.nodes import Node, helperNode, isInScene, removeNodes


def interactionNode() -> Node:
    return slicer.mrmlScene.GetNodeByID("vtkMRMLInteractionNodeSingleton")


def startPlacing(node: Node, index: int, *, persistent: bool) -> None:
    """Begin with point `index`. If `persistent`, go on through the other unplaced points."""
    stopPlacing()
    slicer.modules.markups.logic().SetActiveList(node)
    node.SetControlPointPlacementStartIndex(index)
    interaction = interactionNode()
    interaction.SetPlaceModePersistence(int(persistent))
    interaction.SetCurrentInteractionMode(interaction.Place)


def stopPlacing() -> None:
    interaction = interactionNode()
    if interaction.GetCurrentInteractionMode() == interaction.Place:
        interaction.SetCurrentInteractionMode(interaction.ViewTransform)


def isPlacing(node: Node) -> bool:
    interaction = interactionNode()
    placing = interaction.GetCurrentInteractionMode() == interaction.Place
    return placing and node is not None and slicer.modules.markups.logic().GetActiveListID() == node.GetID()


class PointPicker:
    """Asks the user for one click."""

    def __init__(self) -> None:
        self._node: Node = None

    def start(self) -> None:
        self._node = helperNode("vtkMRMLMarkupsFiducialNode", "Vertebra click")
        self._node.GetDisplayNode().SetPointLabelsVisibility(False)
        startPlacing(self._node, -1, persistent=False)

    def take(self) -> list[float] | None:
        """The click in world RAS, once. None before it, or if the user left place mode."""
        node, pointRAS = self._node, [0.0] * 3
        if not isInScene(node) or isPlacing(node):
            return None
        clicked = node.GetNumberOfDefinedControlPoints() > 0
        if clicked:
            node.GetNthControlPointPositionWorld(0, pointRAS)
        removeNodes([node])
        return pointRAS if clicked else None
