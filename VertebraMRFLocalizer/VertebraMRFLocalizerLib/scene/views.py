"""Pointing the slice views at a scan or a vertebra."""

import math

import numpy as np
import slicer

from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.poses import pose_of
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.volumes import FLIP, is2D, toWorld

BONE_WINDOW_HU = (1500.0, 300.0)

_VERTEBRA_VIEW_MM = 170.0


def viewedVolume() -> Node:
    """The background of the first slice view, or None."""
    composite = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLSliceCompositeNode")
    volumeId = composite and composite.GetBackgroundVolumeID()
    return slicer.mrmlScene.GetNodeByID(volumeId) if volumeId else None


def showVolume(volumeNode: Node) -> None:
    """Put a volume in the slice views, unless it is there already."""
    if viewedVolume() is not volumeNode:
        slicer.util.setSliceViewerLayers(background=volumeNode)
        showSpine(volumeNode, ())


def showResult(volumeNode: Node, vertebrae: tuple[Vertebra, ...]) -> None:
    showVolume(volumeNode)
    useBoneWindow(volumeNode)
    showSpine(volumeNode, vertebrae)


def useBoneWindow(volumeNode: Node) -> None:
    """A window that the user has set stays as it is."""
    display = volumeNode.GetDisplayNode()
    if display is not None and display.GetAutoWindowLevel() and volumeNode.GetImageData().GetScalarRange()[0] < -500:
        display.SetAutoWindowLevel(False)
        display.SetWindowLevel(*BONE_WINDOW_HU)


def showSpine(volumeNode: Node, vertebrae: tuple[Vertebra, ...]) -> None:
    """Fit the views to the vertebrae, or to the scan if there are none. They lean with a patient who lies askew."""
    centres = np.array([centre for vertebra in vertebrae if (centre := vertebra.centre_lps) is not None])
    if len(centres) and not is2D(volumeNode):
        middle_z = (centres[:, 2].min() + centres[:, 2].max()) / 2
        slope = np.polyfit(centres[:, 2], centres[:, 0], 1)[0] if np.ptp(centres[:, 2]) > 60 else 0.0
        turn_ras = np.array([[1, 0, -slope], [0, math.hypot(1, slope), 0], [slope, 0, 1]]) / math.hypot(1, slope)
        middle_lps = np.median(centres - np.outer(centres[:, 2] - middle_z, [slope, 0, 1]), axis=0)
        _point(toWorld(volumeNode, middle_lps), turn_ras, _VERTEBRA_VIEW_MM, np.ptp(centres[:, 2]) + 60)
        return
    bounds = np.zeros(6)
    volumeNode.GetRASBounds(bounds)
    _point(bounds.reshape(3, 2).mean(axis=1), np.eye(3), max(np.ptp(bounds.reshape(3, 2), axis=1).max(), 1.0))
    if is2D(volumeNode):
        for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            sliceNode.RotateToVolumePlane(volumeNode, False)


def showVertebra(volumeNode: Node, vertebra: Vertebra) -> None:
    """Centre the views on the body and turn them to its own axes."""
    pose = None if is2D(volumeNode) else pose_of(vertebra.points_lps)
    if pose is not None:
        _point(toWorld(volumeNode, pose.centre_lps), FLIP[:3, :3] @ pose.axes @ FLIP[:3, :3], _VERTEBRA_VIEW_MM)
    elif vertebra.centre_lps is not None:
        showPoint(volumeNode, vertebra.centre_lps)


def showPoint(volumeNode: Node, point_lps: np.ndarray) -> None:
    """Move the slices through a point, without turning or zooming them."""
    for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        sliceNode.JumpSliceByCentering(*toWorld(volumeNode, point_lps))


def _point(centre_ras: np.ndarray, turn_ras: np.ndarray, size_mm: float, length_mm: float = 0.0) -> None:
    """Each view shows at least `size_mm` both ways, and `length_mm` from head to foot."""
    for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        with slicer.util.NodeModify(sliceNode):
            sliceNode.SetOrientationToDefault()
            matrix = slicer.util.arrayFromVTKMatrix(sliceNode.GetSliceToRAS())
            matrix[:3, :3], matrix[:3, 3] = turn_ras @ matrix[:3, :3], centre_ras
            slicer.util.updateVTKMatrixFromArray(sliceNode.GetSliceToRAS(), matrix)
            width, height, depth = sliceNode.GetFieldOfView()
            scale = max(size_mm / min(width, height), *(length_mm * np.abs(matrix[2, :2]) / (width, height)))
            sliceNode.SetXYZOrigin(0, 0, 0)
            sliceNode.SetFieldOfView(width * scale, height * scale, depth)
            sliceNode.UpdateMatrices()
