"""The nodes that belong to a volume: making, finding, grouping and removing them."""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from VertebraMRFLocalizerLib.scene.names import KIND, VOLUME, freeName, keepNamesApart, nameAfter

Node = Any
"""A MRML node. Slicer's classes have no type information."""


def addNode(className: str, title: str, volumeNode: Node, kind: str, folder: str | None = None) -> Node:
    """A new node, named after its volume and `title`. It goes beside that in the hierarchy, in `folder` if given."""
    keepNamesApart(volumeNode)
    node = slicer.mrmlScene.AddNewNodeByClass(className, freeName(nameAfter(volumeNode, title)))
    node.SetAttribute(KIND, kind)
    node.SetNodeReferenceID(VOLUME, volumeNode.GetID())
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
    hierarchy = _hierarchy()
    parent = hierarchy.GetItemParent(_itemOf(volumeNode))
    if folder is not None:
        name = nameAfter(volumeNode, folder)
        parent = hierarchy.GetItemChildWithName(parent, name) or hierarchy.CreateFolderItem(parent, name)
    hierarchy.SetItemParent(_itemOf(node), parent)
    return node


def nodesOf(volumeNode: Node, kind: str) -> list[Node]:
    return [node for node in nodesOfKind(kind) if volumeNode is not None and volumeOf(node) is volumeNode]


def nodesOfKind(kind: str) -> list[Node]:
    return [node for node in slicer.util.getNodesByClass("vtkMRMLStorableNode") if node.GetAttribute(KIND) == kind]


def volumeOf(node: Node) -> Node:
    return node.GetNodeReference(VOLUME)


def isInScene(node: Node) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def removeNodes(nodes: list[Node]) -> None:
    """Remove nodes together with their display and storage nodes."""
    for node in filter(isInScene, nodes):
        parts = [node.GetStorageNode()]
        if node.IsA("vtkMRMLDisplayableNode"):
            parts += [node.GetNthDisplayNode(n) for n in range(node.GetNumberOfDisplayNodes())]
        if item := _hierarchy().GetItemByDataNode(node):
            _hierarchy().RemoveItem(item, False, False)  # only the desktop does this by itself
        for part in (node, *parts):
            if isInScene(part):
                slicer.mrmlScene.RemoveNode(part)


def helperNode(className: str, name: str) -> Node:
    """The one node of this name that only serves the display: hidden from lists, never saved, made when first used."""
    for node in nodesOfKind(name):
        return node
    node = getattr(slicer, className)()
    node.SetName(name)
    node.SetAttribute(KIND, name)
    node.SetHideFromEditors(True)
    node.SetSaveWithScene(False)
    slicer.mrmlScene.AddNode(node)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetSaveWithScene(False)
    return node


def carry(points_ras: np.ndarray, source: Node, target: Node) -> np.ndarray:
    """(..., 3) points from the frame beneath one transform node to that beneath another. None is the world."""
    points = np.asarray(points_ras, dtype=float)
    if source is target or not points.size:
        return points
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, transform)
    before, after = vtkPointsOf(points), vtk.vtkPoints()
    after.SetDataTypeToDouble()
    transform.TransformPoints(before, after)
    return numpy_support.vtk_to_numpy(after.GetData()).reshape(points.shape).copy()


def vtkPointsOf(points: np.ndarray) -> Any:
    result = vtk.vtkPoints()
    result.SetData(numpy_support.numpy_to_vtk(np.ascontiguousarray(points, dtype=float).reshape(-1, 3), deep=True))
    return result


def _hierarchy() -> Node:
    return slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(slicer.mrmlScene)


def _itemOf(node: Node) -> int:
    hierarchy = _hierarchy()
    return hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)
