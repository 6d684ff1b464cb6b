"""Slicer's place mode, in which clicks in the views fill a point list."""

import slicer

from VertebraMRFLocalizerLib.scene.names import KIND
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


def stopOwnPlacing() -> None:
    """Placing that another module has begun goes on."""
    active = slicer.mrmlScene.GetNodeByID(slicer.modules.markups.logic().GetActiveListID() or "")
    if active is not None and active.GetAttribute(KIND):
        stopPlacing()


class PointPicker:
    """Asks the user for one click."""

    def __init__(self) -> None:
        self._node: Node = None

    def start(self) -> None:
        self._node = helperNode("vtkMRMLMarkupsFiducialNode", "Vertebra click")
        self._node.GetDisplayNode().SetPointLabelsVisibility(False)
        startPlacing(self._node, -1, persistent=False)

    @property
    def hasEnded(self) -> bool:
        """Whether the user has clicked, or has left place mode, since `start`."""
        return isInScene(self._node) and not isPlacing(self._node)

    def take(self) -> list[float] | None:
        """Once it has ended: the click in world RAS, or None if there was none."""
        node = self._node
        pointRAS = list(node.GetNthControlPointPositionWorld(0)) if node.GetNumberOfDefinedControlPoints() else None
        removeNodes([node])
        return pointRAS
