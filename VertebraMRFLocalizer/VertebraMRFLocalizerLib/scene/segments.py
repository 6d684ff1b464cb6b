"""Masks as segmentation nodes, and back. A node follows the landmarks only for as long as nobody has edited it."""

import json
import math
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from vertebra_mrf.anatomy.doubts import Doubt, as_doubts
from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS
from vertebra_mrf.anatomy.parts import LEVELS_BY_ID, segment_colour, segment_name
from vertebra_mrf.anatomy.segment_names import mask_id_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.volume import Volume, apply_affine, filled_box, from_matvec
from vertebra_mrf.segmentation.results import Segmentation, SegmentedVertebra
from vertebra_mrf.segmentation.terminology import terminology_entry
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.meshes import clippedToGrid, surfaceOf
from VertebraMRFLocalizerLib.scene.nodes import Node, addNode, hide, nodesOf, volumeOf
from VertebraMRFLocalizerLib.scene.volumes import FLIP, isWarped, parentToWorld
from VertebraMRFLocalizerLib.worker.masks import Mask, Masks, checksumOf

SEGMENTATION = "segmentation"
PARTS = "parts"
SEED_SEGMENTS = "seed segments"

_TITLES = {SEGMENTATION: "vertebrae", PARTS: "parts", SEED_SEGMENTS: "seed segments"}
_FITS = "VertebraMRF.findings"
_AS_MADE = "VertebraMRF.asMade"
_BACKGROUND_COLOUR = (0.6, 0.6, 0.6)  # Slicer takes 0.5 for no colour, and picks its own
_LABELMAP = slicer.vtkSegmentationConverter.GetBinaryLabelmapRepresentationName()
_SURFACE = slicer.vtkSegmentationConverter.GetClosedSurfaceRepresentationName()


def latest(volumeNode: Node, kind: str) -> Node:
    return next(reversed(nodesOf(volumeNode, kind)), None)


def measurable(volumeNode: Node) -> list[Node]:
    """The scene's segmentations and label maps, but for seeds and for those that we made for another scan."""
    classes = ("vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode")
    nodes = [node for name in classes for node in slicer.util.getNodesByClass(name) if not node.GetHideFromEditors()]
    seeds = nodesOf(volumeNode, SEED_SEGMENTS)
    return [node for node in nodes if volumeOf(node) in (None, volumeNode) and node not in seeds]


def addSegments(volumeNode: Node, kind: str, masks: Masks) -> Node:
    """An earlier node of this kind may hold the user's edits, so it is hidden and not replaced."""
    for earlier in nodesOf(volumeNode, kind):
        hide(earlier)
    node = addNode("vtkMRMLSegmentationNode", _TITLES[kind], volumeNode, kind)
    if kind != SEED_SEGMENTS:
        node.GetDisplayNode().SetOpacity2DFill(0.15 if kind == SEGMENTATION else 0.35)
    writeSegments(node, volumeNode, masks)
    return node


def writeSegments(node: Node, volumeNode: Node, masks: Masks) -> None:
    """Replace all that the node holds."""
    # A warped scan was segmented in the world, where its masks stay.
    node.SetAndObserveTransformNodeID(None if isWarped(volumeNode) else volumeNode.GetTransformNodeID())
    node.SetReferenceImageGeometryParameterFromVolumeNode(volumeNode)
    lpsToNode = np.linalg.inv(parentToWorld(volumeNode)) @ FLIP
    ijkToNode, segmentation = lpsToNode @ masks.grid_to_lps, node.GetSegmentation()
    image = _imageOf(masks.labels.voxels_kji, masks.corner_ijk, ijkToNode)
    fits = [vars(v) | {"review_reasons": list(map(Doubt.stored, v.review_reasons))} for v in masks.vertebrae]
    with slicer.util.NodeModify(node):
        segmentation.RemoveRepresentation(_LABELMAP)  # or each segment is first wiped from the shared voxels
        segmentation.RemoveAllSegments()
        for mask in masks.masks:
            segment = _segmentOf(mask)
            segment.AddRepresentation(_LABELMAP, image)
            if mask.surface_lps is not None:
                surface = surfaceOf(apply_affine(lpsToNode, mask.surface_lps[0]), mask.surface_lps[1])
                segment.AddRepresentation(_SURFACE, clippedToGrid(surface, ijkToNode, masks.size_ijk))
            segmentation.AddSegment(segment, " ".join(filter(None, (mask.level or "Background", mask.part))))
        node.SetAttribute(_FITS, json.dumps((fits, masks.notes), default=float))
        node.SetAttribute(_AS_MADE, _contentsOf(node))


def isAsMade(node: Node) -> bool:
    """False once a voxel or a name has been changed, and for a node of release 0.1.0, of which that is unknown."""
    return node is not None and node.GetAttribute(_AS_MADE) == _contentsOf(node)


def readLabels(node: Node) -> tuple[Volume | None, dict[str, int]]:
    """Any segmentation's bones with VerSe's ids, in the box that holds them, and those ids by segment id."""
    if isWarped(node):
        raise InputError(_("The segmentation is under a non-linear transform; harden it in the Data module first."))
    ids = {key: label for key, s in _segmentsOf(node).items() if (label := mask_id_of(s.GetName(), _termOf(node, s)))}
    if not ids or not node.GetSegmentation().CreateRepresentation(_LABELMAP):
        return None, {}
    layers: dict[Any, dict[int, int]] = {}
    for key, label in ids.items():
        segment = node.GetSegmentation().GetSegment(key)
        layers.setdefault(segment.GetRepresentation(_LABELMAP), {})[segment.GetLabelValue()] = label
    # Slicer's own merging goes through all voxels once for each segment, which holds the window.
    images = [_relabelled(layer, labels) for layer, labels in layers.items() if not layer.IsEmpty()]
    if not images:
        return None, {}
    image, matrix = reduce(_merged, images), vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    corner = from_matvec(np.eye(3), np.array(image.GetExtent()[::2]))
    return Volume(_voxelsOf(image), FLIP @ parentToWorld(node) @ slicer.util.arrayFromVTKMatrix(matrix) @ corner), ids


def readSegmentation(node: Node) -> Segmentation | None:
    """The segments named after a level, with the user's edits. None if there are none. The notes name the others."""
    labels, ids = readLabels(node)
    if labels is None:
        return None
    fits = json.loads(node.GetAttribute(_FITS) or "[[]]")[0]
    found = {f["level"]: SegmentedVertebra(**f | {"review_reasons": as_doubts(f["review_reasons"])}) for f in fits}
    unfitted = SegmentedVertebra("", 0, math.nan, math.nan, math.nan)
    keys = {LEVELS_BY_ID.get(label): key for key, label in ids.items()}  # a key is the level as first found
    left = _("The segment '{name}' is not named after a level, so it was left out.")
    return Segmentation(
        labels,
        tuple(replace(found.get(keys[n], unfitted), level=n, label=VERSE_IDS[n]) for n in LEVELS if n in keys),
        tuple(left.format(name=s.GetName()) for key, s in _segmentsOf(node).items() if key not in ids),
    )


def _termOf(node: Node, segment: Any) -> str:
    """A segment that we made keeps its term when the user renames it to something else."""
    return "" if node.GetAttribute(_FITS) else segment.GetTerminology()


def _segmentsOf(node: Node) -> dict[str, Any]:
    segmentation = node.GetSegmentation()
    return {key: segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()}


def _contentsOf(node: Node) -> str:
    segments = _segmentsOf(node).values()
    layers = dict.fromkeys(segment.GetRepresentation(_LABELMAP) for segment in segments)
    sums = [checksumOf(_voxelsOf(layer)) for layer in layers if layer is not None and not layer.IsEmpty()]
    return json.dumps([sums, sorted((segment.GetName(), segment.GetLabelValue()) for segment in segments)])


def _segmentOf(mask: Mask) -> Any:
    segment = slicer.vtkSegment()
    segment.SetLabelValue(mask.label)
    segment.SetName(segment_name(mask.level, mask.part) if mask.level else _("Background"))
    segment.SetColor(*(segment_colour(mask.level, mask.part) if mask.level else _BACKGROUND_COLOUR))
    if mask.level:
        segment.SetTag(segment.GetTerminologyEntryTagName(), terminology_entry(mask.level, mask.part))
    return segment


def _voxelsOf(image: Any) -> np.ndarray:
    return numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])


def _relabelled(layer: Any, labels: dict[int, int]) -> Any:
    """The box of a layer that holds anything, with `labels` in place of its values, and 0 for any other."""
    box, matrix = filled_box(voxels := _voxelsOf(layer)), vtk.vtkMatrix4x4()
    lookup = np.zeros(1 << 16, np.uint8)
    lookup[list(labels)] = list(labels.values())
    layer.GetImageToWorldMatrix(matrix)
    corner_ijk = np.add(layer.GetExtent()[::2], [side.start for side in box[::-1]])
    return _imageOf(lookup[voxels[box].astype(np.uint16)], corner_ijk, slicer.util.arrayFromVTKMatrix(matrix))


def _merged(first: Any, second: Any) -> Any:
    """On the grid of the first, grown to hold both."""
    tools, moved, both = (
        slicer.vtkOrientedImageDataResample,
        slicer.vtkOrientedImageData(),
        slicer.vtkOrientedImageData(),
    )
    if tools.DoGeometriesMatch(first, second):
        moved = second
    else:
        tools.ResampleOrientedImageToReferenceOrientedImage(second, first, moved, False, True)
    tools.MergeImage(first, moved, both, tools.OPERATION_MAXIMUM)
    return both


def _imageOf(labels_kji: np.ndarray, corner_ijk: np.ndarray, ijkToRAS: np.ndarray) -> Any:
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(ijkToRAS))
    image.SetExtent(np.column_stack([corner_ijk, corner_ijk + labels_kji.shape[::-1] - 1]).ravel().tolist())
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(labels_kji.ravel(), deep=True))
    return image
