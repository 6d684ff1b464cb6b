"""A layout with two views of the straightened spine, beside the sagittal and axial views of the scan itself."""

from collections.abc import Sequence

import numpy as np
import slicer

from vertebra_mrf.geometry.volume import Volume
from VertebraMRFLocalizerLib.scene.nodes import Node, helperNode, nodesOfKind, removeNodes, textNode, writeTexts
from VertebraMRFLocalizerLib.scene.volumes import FLIP
from VertebraMRFLocalizerLib.worker.straightening import Pictures

LAYOUT = 7141
VIEW_NAMES = ("StraightSagittal", "StraightCoronal")

_BLACK_HU = (-300.0, 0.0)
_LEAST_WHITE_HU = 700.0
_NAMES_AT_MM = ((0.0, -48.0), (-92.0, 0.0))  # left of and behind the column
_TEXT_RISE_MM = 4.0  # Slicer writes a label above its point
# Every view shows whatever lies on its plane, so these pictures lie far from any patient.
_AWAY_RAS = np.array([4000.0, 4000.0, 4000.0])


def _view(name: str, orientation: str, label: str, colour: str, group: int = 0, stretch: int = 500) -> str:
    return (
        f'<item splitSize="{stretch}"><view class="vtkMRMLSliceNode" singletontag="{name}">'
        f'<property name="orientation" action="default">{orientation}</property>'
        f'<property name="viewlabel" action="default">{label}</property>'
        f'<property name="viewcolor" action="default">{colour}</property>'
        f'<property name="viewgroup" action="default">{group}</property></view></item>'
    )


_DESCRIPTION = (
    '<layout type="horizontal" split="true">'
    + _view(VIEW_NAMES[0], "Sagittal", "S", "#b0b8c8", LAYOUT, 250)
    + _view(VIEW_NAMES[1], "Coronal", "C", "#b0b8c8", LAYOUT, 370)
    + '<item splitSize="380"><layout type="vertical">'
    + _view("Yellow", "Sagittal", "Y", "#EDD54C")
    + _view("Red", "Axial", "R", "#F34A33")
    + "</layout></item></layout>"
)


def layoutNode() -> Node:
    """None without the application."""
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def addLayout() -> None:
    if (node := layoutNode()) is not None and not node.IsLayoutDescription(LAYOUT):
        node.AddLayoutDescription(LAYOUT, _DESCRIPTION)


def isShown() -> bool:
    return (node := layoutNode()) is not None and node.GetViewArrangement() == LAYOUT


def drawPictures(pictures: Pictures) -> None:
    """Both have one scale, so that a level lies at the same height in each."""
    byName = dict(zip(VIEW_NAMES, (pictures.sagittal, pictures.coronal), strict=True))
    pixel_mm = max(_pixelSize(name, picture) for name, picture in byName.items())
    for (name, picture), black_hu in zip(byName.items(), _BLACK_HU, strict=True):
        isNew = not nodesOfKind(name)
        node = helperNode("vtkMRMLScalarVolumeNode", name)
        node.GetDisplayNode().SetAutoWindowLevel(False)
        slicer.util.updateVolumeFromArray(node, picture.voxels_kji)
        ijkToRAS = FLIP @ picture.ijk_to_lps
        ijkToRAS[:3, 3] += _AWAY_RAS
        node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(ijkToRAS))
        if isNew:
            white_hu = np.clip(np.percentile(picture.voxels_kji, 99.5), _LEAST_WHITE_HU, 2.5 * _LEAST_WHITE_HU)
            node.GetDisplayNode().SetWindowLevelMinMax(black_hu, white_hu)
        _fit(name, node, picture, pixel_mm)


def drawNames(pictures: Pictures, names: Sequence[str]) -> None:
    """A name beside each body."""
    for name, picture, beside_mm in zip(VIEW_NAMES, (pictures.sagittal, pictures.coronal), _NAMES_AT_MM, strict=True):
        if (sliceNode := _sliceNode(name)) is not None:
            across = int(np.argmin(picture.size_ijk))
            places_mm = np.array([(*beside_mm, height_mm - _TEXT_RISE_MM) for height_mm in pictures.centres_mm[:, 2]])
            places_mm[:, across] = picture.ijk_to_lps[across, 3]
            writeTexts(textNode(f"{name} names", sliceNode), list(zip(names, _toWorld(places_mm), strict=True)))


def remove() -> None:
    removeNodes([node for name in VIEW_NAMES for kind in (name, f"{name} names") for node in nodesOfKind(kind)])


def _sliceNode(name: str) -> Node:
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def _toWorld(points_mm: np.ndarray) -> np.ndarray:
    return points_mm @ FLIP[:3, :3] + _AWAY_RAS


def _pixelSize(name: str, picture: Volume) -> float:
    """In millimetres, if the picture just fits its view."""
    width, height = (sliceNode.GetDimensions() if (sliceNode := _sliceNode(name)) else (1, 1))[:2]
    extent_mm = np.ptp(picture.bounds_lps, axis=0)
    return max(extent_mm[:2].max() / width, extent_mm[2] / height)


def _fit(name: str, volumeNode: Node, picture: Volume, pixel_mm: float) -> None:
    sliceNode, composite = _sliceNode(name), slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceCompositeNode")
    if sliceNode is None or composite is None:
        return
    composite.SetDoPropagateVolumeSelection(False)
    composite.SetBackgroundVolumeID(volumeNode.GetID())
    with slicer.util.NodeModify(sliceNode):
        sliceNode.SetOrientation("Sagittal" if name == VIEW_NAMES[0] else "Coronal")
        sliceNode.SetXYZOrigin(0, 0, 0)
        sliceNode.JumpSliceByCentering(*_toWorld(picture.bounds_lps.mean(axis=0)))
        width, height, _depth = sliceNode.GetDimensions()
        sliceNode.SetFieldOfView(width * pixel_mm, height * pixel_mm, sliceNode.GetFieldOfView()[2])
        sliceNode.UpdateMatrices()
