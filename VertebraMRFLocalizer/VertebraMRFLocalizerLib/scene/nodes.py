"""The nodes that belong to a volume: making, finding, grouping and removing them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from VertebraMRFLocalizerLib.scene.names import KIND, VOLUME, freeName, keepNamesApart, nameAfter

Node = Any
"""A MRML node. Slicer's classes have no type information."""

_PUT_AWAY = "VertebraMRF.putAway"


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


@contextmanager
def asOneChange() -> Iterator[None]:
    """The views and lists then catch up once, which takes half as long as after each of a spine's nodes."""
    scene = slicer.mrmlScene
    scene.StartState(scene.BatchProcessState)
    try:
        yield
    finally:
        scene.EndState(scene.BatchProcessState)


def nodesOf(volumeNode: Node, kind: str) -> list[Node]:
    return [node for node in nodesOfKind(kind) if volumeNode is not None and volumeOf(node) is volumeNode]


def nodesOfKind(kind: str) -> list[Node]:
    return [node for node in _nodes() if node.GetAttribute(KIND) == kind]


def volumeOf(node: Node) -> Node:
    return node.GetNodeReference(VOLUME)


def isInScene(node: Node) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def isShown(node: Node) -> bool:
    """A folder's eye hides what is in it without changing each node's own visibility."""
    return bool(node.GetDisplayVisibility() and slicer.vtkMRMLFolderDisplayNode.GetHierarchyVisibility(node))


def showOnlyResultsOf(volumeNode: Node) -> None:
    """Those of other scans would seem to belong to this one. What is hidden here comes back with its scan."""
    for node in _nodes():
        if not node.GetAttribute(KIND) or node.GetHideFromEditors() or not node.IsA("vtkMRMLDisplayableNode"):
            continue
        if volumeOf(node) is not volumeNode and node.GetDisplayVisibility():
            node.SetAttribute(_PUT_AWAY, "true")
            node.SetDisplayVisibility(False)
        elif volumeOf(node) is volumeNode and (node.GetAttribute(_PUT_AWAY) or node.GetAttribute(KIND) == "landmarks"):
            node.RemoveAttribute(_PUT_AWAY)
            node.SetDisplayVisibility(True)


def hide(node: Node) -> None:
    """For good, and not only while another scan is in view."""
    node.RemoveAttribute(_PUT_AWAY)
    node.SetDisplayVisibility(False)


def removeScan(volumeNode: Node) -> None:
    """With all its results and their folders."""
    hierarchy = _hierarchy()
    results = [node for node in _nodes() if node.GetAttribute(KIND) and volumeOf(node) is volumeNode]
    folders = {hierarchy.GetItemParent(_itemOf(node)) for node in results} - {hierarchy.GetSceneItemID()}
    removeNodes([*results, volumeNode])
    for folder in folders:
        if not hierarchy.GetNumberOfItemChildren(folder):
            hierarchy.RemoveItem(folder)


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
    selection = slicer.mrmlScene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
    active = selection.GetActivePlaceNodeID()
    slicer.mrmlScene.AddNode(node)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetSaveWithScene(False)
    selection.SetActivePlaceNodeID(active)  # a new point list would take the user's next click
    return node


def textNode(name: str, sliceNode: Node) -> Node:
    """A helper for `writeTexts` in one slice view, or with None in the 3D views."""
    for node in nodesOfKind(name):
        return node
    node = helperNode("vtkMRMLMarkupsFiducialNode", name)
    node.SetLocked(True)
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetGlyphType(display.Cross2D)
        display.SetGlyphScale(0.01)  # only the text is wanted
        display.SetTextScale(2.6)
        display.SetSelectedColor(1.0, 1.0, 1.0)
        display.SetOccludedVisibility(True)
        display.SetOccludedOpacity(1.0)
        display.SetVisibility2D(sliceNode is not None)
        if sliceNode is not None:
            display.AddViewNodeID(sliceNode.GetID())
    return node


def writeTexts(node: Node, texts: Sequence[tuple[str, np.ndarray]]) -> None:
    """Make a point list hold these labels at these RAS positions."""
    points = range(node.GetNumberOfControlPoints())
    wanted = [(text, tuple(point_ras.tolist())) for text, point_ras in texts]
    if wanted == [(node.GetNthControlPointLabel(n), tuple(node.GetNthControlPointPosition(n))) for n in points]:
        return
    with slicer.util.NodeModify(node):
        node.RemoveAllControlPoints()
        for text, point_ras in wanted:
            node.AddControlPoint(point_ras, text)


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


def _nodes() -> list[Node]:
    return list(slicer.mrmlScene.GetNodes())


def _hierarchy() -> Node:
    return slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(slicer.mrmlScene)


def _itemOf(node: Node) -> int:
    hierarchy = _hierarchy()
    return hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)
