"""Volume nodes as the engine's volumes, in world coordinates, and back."""

import zlib
from dataclasses import replace

import numpy as np
import slicer
import vtk

from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.frames import flip_ras_lps
from vertebra_mrf.geometry.volume import Volume
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.names import freeName
from VertebraMRFLocalizerLib.scene.nodes import Node, carry, isInScene
from VertebraMRFLocalizerLib.worker.scans import SceneScan, Warp

FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
"""RAS to LPS or back, as a 4 x 4 matrix."""

_KNOT_MM = 12.0  # in-plane step at which a non-linear transform is evaluated; every slice is


def requireImage(volumeNode: Node) -> None:
    if not isInScene(volumeNode) or not volumeNode.IsA("vtkMRMLVolumeNode") or volumeNode.GetImageData() is None:
        raise InputError(_("There is no scan to work on; load one and select it."))


def is2D(volumeNode: Node) -> bool:
    return volumeNode.GetImageData() is not None and volumeNode.GetImageData().GetDimensions()[2] == 1


def isWarped(volumeNode: Node) -> bool:
    parent = volumeNode.GetParentTransformNode()
    return parent is not None and not parent.IsTransformToWorldLinear()


def scanOf(volumeNode: Node, around_lps: np.ndarray | None = None, margin_mm: float = 0.0) -> SceneScan:
    """The scan, or the part within a margin of (n, 3) points. The voxels are a view of the node's."""
    requireImage(volumeNode)
    ijk_to_lps = np.linalg.inv(lpsToWorld(volumeNode)) @ _ijkToRAS(volumeNode)
    stored = Volume(slicer.util.arrayFromVolume(volumeNode), ijk_to_lps)
    if stored.voxels_kji.ndim == 4:  # a picture in colour
        stored = SceneScan(stored).in_world()
    if isWarped(volumeNode):
        scan = _warped(volumeNode, stored, around_lps, margin_mm)
    else:
        scan = SceneScan(stored if around_lps is None else stored.crop(around_lps, margin_mm))
    return replace(scan, key=scanKey(volumeNode)) if around_lps is None else scan


def scanKey(volumeNode: Node) -> str:
    """Changes with the voxels and their place. A sample of them also shows an edit that a script did not announce."""
    parent = volumeNode.GetParentTransformNode()
    warp = parent.GetTransformToWorldMTime() if isWarped(volumeNode) else 0
    place = zlib.crc32(_ijkToRAS(volumeNode).tobytes())
    return f"{volumeNode.GetID()} {volumeNode.GetImageData().GetMTime()} {warp} {place} {voxelsKey(volumeNode)}"


def voxelsKey(volumeNode: Node) -> str:
    """Of a sample of the voxels, which is the same after saving and opening the scene."""
    if volumeNode.GetImageData() is None:
        return ""
    return str(zlib.crc32(slicer.util.arrayFromVolume(volumeNode)[::5, ::17, ::17].tobytes()))


def lpsToWorld(volumeNode: Node) -> np.ndarray:
    """4 x 4, from the engine's frame to the scene's. They differ by more than a flip for a 2D image off z = 0."""
    if not is2D(volumeNode) or isWarped(volumeNode):
        return FLIP
    placed = _ijkToRAS(volumeNode)
    if np.allclose(placed[2, [0, 1, 3]], 0):
        return FLIP
    return placed / np.append(np.linalg.norm(placed[:3, :3], axis=0), 1.0)


def toWorld(volumeNode: Node, points_lps: np.ndarray) -> np.ndarray:
    matrix = lpsToWorld(volumeNode)
    return np.asarray(points_lps) @ matrix[:3, :3].T + matrix[:3, 3]


def toLps(volumeNode: Node, points_ras: np.ndarray) -> np.ndarray:
    matrix = np.linalg.inv(lpsToWorld(volumeNode))
    return np.asarray(points_ras) @ matrix[:3, :3].T + matrix[:3, 3]


def addVolume(volume: Volume, name: str, *, boneWindow: tuple[float, float] | None = None) -> Node:
    """A window that is given spares Slicer the search for one."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", freeName(name))
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(FLIP @ volume.ijk_to_lps))
    node.CreateDefaultDisplayNodes()
    if boneWindow:
        node.GetDisplayNode().SetAutoWindowLevel(False)
        node.GetDisplayNode().SetWindowLevel(*boneWindow)
    slicer.util.updateVolumeFromArray(node, volume.voxels_kji)
    return node


def parentToWorld(volumeNode: Node) -> np.ndarray:
    """The 4 x 4 matrix of the transforms above a volume; the identity if they are not linear."""
    matrix = vtk.vtkMatrix4x4()
    if not isWarped(volumeNode):
        slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(volumeNode.GetParentTransformNode(), None, matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def _ijkToRAS(volumeNode: Node) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    volumeNode.GetIJKToRASMatrix(matrix)
    return parentToWorld(volumeNode) @ slicer.util.arrayFromVTKMatrix(matrix)


def _warped(volumeNode: Node, stored: Volume, around_lps: np.ndarray | None, margin_mm: float) -> SceneScan:
    """The stored grid, grown or cut to where the transform puts the scan, with the way back from there."""
    parent = volumeNode.GetParentTransformNode()

    def move(points_lps: np.ndarray, source: Node, target: Node) -> np.ndarray:
        return flip_ras_lps(carry(flip_ras_lps(points_lps), source, target))

    moved_ijk = stored.to_ijk(move(stored.to_lps(_lattice(stored.size_ijk, np.full(3, 9))), parent, None)).reshape(
        -1, 3
    )
    low, high = np.rint(moved_ijk.min(axis=0)), np.rint(moved_ijk.max(axis=0))
    ijk_to_lps = stored.ijk_to_lps.copy()
    ijk_to_lps[:3, 3] = stored.to_lps(low)
    grid = Volume(np.broadcast_to(0, (high - low + 1).astype(int)[::-1]), ijk_to_lps)
    if around_lps is not None:
        grid = grid.crop(around_lps, margin_mm)
    knots = np.append(np.ceil(grid.size_ijk * grid.spacing_mm / _KNOT_MM)[:2] + 1, grid.size_ijk[2]).astype(int)
    source_lps = move(grid.to_lps(_lattice(grid.size_ijk, knots)), None, parent)
    return SceneScan(stored.crop(source_lps, 5.0), Warp(grid.ijk_to_lps, grid.size_ijk, source_lps))


def _lattice(size_ijk: np.ndarray, counts_ijk: np.ndarray) -> np.ndarray:
    """(k, j, i, 3) indices spread evenly from the first voxel to the last."""
    steps = [np.linspace(0, size - 1, count) for size, count in zip(size_ijk[::-1], counts_ijk[::-1], strict=True)]
    return np.stack(np.meshgrid(*steps, indexing="ij")[::-1], axis=-1)
