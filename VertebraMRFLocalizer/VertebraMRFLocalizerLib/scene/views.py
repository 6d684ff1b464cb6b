"""Pointing the slice and 3D views at a scan or a vertebra."""

import math
from collections.abc import Sequence

import numpy as np
import slicer

from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.frames import unit
from vertebra_mrf.geometry.volume import box_corners
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.straightened import VIEW_NAMES
from VertebraMRFLocalizerLib.scene.volumes import FLIP, is2D, toWorld

BONE_WINDOW_HU = (1500.0, 300.0)
VERTEBRA_VIEW_MM = 170.0

_CAMERA_FROM_RAS = unit(np.array([-1.0, 0.45, 0.1]))  # the patient's left, a little from the front
_CAMERA_MARGIN_MM = 30.0
_SACRUM_LPS = np.array([0.0, 40.0, -70.0])  # how far it reaches beyond its landmarks

_turned: dict[str, np.ndarray] = {}  # by view: the axes that it was given here


def sliceNodes() -> list[Node]:
    """The views that show the patient as they lie."""
    return _withoutStraightened("vtkMRMLSliceNode")


def compositeNodes() -> list[Node]:
    return _withoutStraightened("vtkMRMLSliceCompositeNode")


def viewedVolume() -> Node:
    """The background of the first slice view, or None."""
    volumeId = next((composite.GetBackgroundVolumeID() for composite in compositeNodes()), None)
    return slicer.mrmlScene.GetNodeByID(volumeId) if volumeId else None


def showVolume(volumeNode: Node, vertebrae: Sequence[Vertebra] = ()) -> None:
    """Put a volume in the views, unless it is there already."""
    if viewedVolume() is not volumeNode:
        for composite in compositeNodes():
            composite.SetBackgroundVolumeID(volumeNode.GetID())
        showSpine(volumeNode, vertebrae)


def showResult(volumeNode: Node, vertebrae: Sequence[Vertebra]) -> None:
    showVolume(volumeNode)
    useBoneWindow(volumeNode)
    showSpine(volumeNode, vertebrae)


def useBoneWindow(volumeNode: Node, *, always: bool = False) -> None:
    """For a CT. A window that the user has set stays as it is, unless `always`."""
    display = volumeNode.GetDisplayNode()
    if display is None or is2D(volumeNode) or not (always or display.GetAutoWindowLevel()):
        return
    if slicer.util.arrayFromVolume(volumeNode)[::4, ::8, ::8].min() < -500:
        with slicer.util.NodeModify(display):
            display.SetAutoWindowLevel(False)
            display.SetWindowLevel(*BONE_WINDOW_HU)


def showSpine(volumeNode: Node, vertebrae: Sequence[Vertebra]) -> None:
    """Fit the views to the vertebrae, or to the scan if there are none. They lean with a patient who lies askew."""
    aimCameras(volumeNode, vertebrae)
    centres = np.array([centre for vertebra in vertebrae if (centre := vertebra.centre_lps) is not None])
    if len(centres) and not is2D(volumeNode):
        middle_z = (centres[:, 2].min() + centres[:, 2].max()) / 2
        slope = np.polyfit(centres[:, 2], centres[:, 0], 1)[0] if np.ptp(centres[:, 2]) > 60 else 0.0
        turn_ras = np.array([[1, 0, -slope], [0, math.hypot(1, slope), 0], [slope, 0, 1]]) / math.hypot(1, slope)
        middle_lps = np.median(centres - np.outer(centres[:, 2] - middle_z, [slope, 0, 1]), axis=0)
        _point(toWorld(volumeNode, middle_lps), turn_ras, VERTEBRA_VIEW_MM, np.ptp(centres[:, 2]) + 60)
        return
    bounds = _boundsOf(volumeNode)
    _point(bounds.mean(axis=0), np.eye(3), max(np.ptp(bounds, axis=0).max(), 1.0))
    if is2D(volumeNode):
        alignWithVoxels(volumeNode)


def showVertebra(volumeNode: Node, vertebra: Vertebra, size_mm: float = VERTEBRA_VIEW_MM) -> None:
    """Centre the views on the body and turn them to its own axes."""
    pose = None if is2D(volumeNode) else pose_of(vertebra.points_lps)
    if pose is not None:
        _point(toWorld(volumeNode, pose.centre_lps), FLIP[:3, :3] @ pose.axes @ FLIP[:3, :3], size_mm)
    elif vertebra.centre_lps is not None:
        showPoint(volumeNode, vertebra.centre_lps)


def zoomOn(volumeNode: Node, point_lps: np.ndarray, size_mm: float) -> None:
    _point(toWorld(volumeNode, point_lps), np.eye(3), size_mm)


def showPoint(volumeNode: Node, point_lps: np.ndarray) -> None:
    """Move the slices through a point, without turning or zooming them."""
    for sliceNode in sliceNodes():
        sliceNode.JumpSliceByCentering(*toWorld(volumeNode, point_lps))


def scrollTo(volumeNode: Node, point_lps: np.ndarray) -> None:
    """As `showPoint`, but the pictures do not shift, and a sagittal view stays in the midline."""
    for sliceNode in sliceNodes():
        if abs(_axesOf(sliceNode)[0, 2]) < 0.7:
            sliceNode.JumpSliceByOffsetting(*toWorld(volumeNode, point_lps))


def alignWithVoxels(volumeNode: Node) -> None:
    """Segment Editor paints stripes on oblique slices. A view that the user has turned stays as it is."""
    for sliceNode in sliceNodes():
        if np.allclose(_turned.get(sliceNode.GetLayoutName(), 0), _axesOf(sliceNode), atol=1e-6):
            sliceNode.RotateToVolumePlane(volumeNode, False)


def aimCameras(volumeNode: Node, vertebrae: Sequence[Vertebra]) -> None:
    """Fill the 3D views with the vertebrae, or the scan. Slicer's own reset takes in every scan, and does not zoom."""
    points_lps = [point for vertebra in vertebrae for point in vertebra.points_lps.values()]
    points_lps += [v.points_lps["PS"] + _SACRUM_LPS for v in vertebrae if v.level == "S1" and "PS" in v.points_lps]
    points_ras = toWorld(volumeNode, np.array(points_lps)) if points_lps else box_corners(*_boundsOf(volumeNode))
    centre_ras = (points_ras.min(axis=0) + points_ras.max(axis=0)) / 2
    radius_mm = np.linalg.norm(points_ras - centre_ras, axis=1).max() + _CAMERA_MARGIN_MM
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        distance_mm = radius_mm / math.tan(math.radians(camera.GetViewAngle() / 2))
        with slicer.util.NodeModify(camera):
            camera.SetFocalPoint(centre_ras.tolist())
            camera.SetPosition((centre_ras + distance_mm * _CAMERA_FROM_RAS).tolist())
            camera.SetViewUp([0.0, 0.0, 1.0])
            camera.SetParallelScale(radius_mm)
        camera.ResetClippingRange()


def _withoutStraightened(className: str) -> list[Node]:
    return [node for node in slicer.util.getNodesByClass(className) if node.GetLayoutName() not in VIEW_NAMES]


def _boundsOf(volumeNode: Node) -> np.ndarray:
    """(2, 3) lowest and highest RAS coordinates."""
    bounds = np.zeros(6)
    volumeNode.GetRASBounds(bounds)
    return bounds.reshape(3, 2).T if bounds[0] <= bounds[1] else np.zeros((2, 3))


def _axesOf(sliceNode: Node) -> np.ndarray:
    return slicer.util.arrayFromVTKMatrix(sliceNode.GetSliceToRAS())[:3, :3]


def _point(centre_ras: np.ndarray, turn_ras: np.ndarray, size_mm: float, length_mm: float = 0.0) -> None:
    """Each view shows at least `size_mm` both ways, and `length_mm` from head to foot."""
    for sliceNode in sliceNodes():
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
        _turned[sliceNode.GetLayoutName()] = matrix[:3, :3]
