"""Masks and seeds as segmentation, transform, ROI and model nodes."""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from vertebra_mrf.anatomy.doubts import Doubt, as_doubts
from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS, level_colour
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.segmentation.results import BACKGROUND_LABEL, Seeds, Segmentation, SegmentedVertebra, VertebraSeed
from vertebra_mrf.segmentation.terminology import terminology_entry
from VertebraMRFLocalizerLib.scene.meshes import surfaceOf
from VertebraMRFLocalizerLib.scene.nodes import Node, addNode, nodesOf, removeNodes
from VertebraMRFLocalizerLib.scene.volumes import FLIP, isWarped, parentToWorld, toWorld

SEGMENTATION = "segmentation"
SEED_SEGMENTS = "seed segments"
SEED_SHAPES = "seed shapes"

_FINDINGS = "VertebraMRF.findings"


def addSegmentation(volumeNode: Node, segmentation: Segmentation) -> Node:
    """An earlier segmentation may hold the user's edits, so it is hidden and not replaced."""
    labels = {vertebra.level: vertebra.label for vertebra in segmentation.vertebrae}
    node = _addSegments(volumeNode, SEGMENTATION, "vertebrae", segmentation.labels, labels)
    findings = (
        [vars(v) | {"review_reasons": list(map(Doubt.stored, v.review_reasons))} for v in segmentation.vertebrae],
        segmentation.notes,
    )
    node.SetAttribute(_FINDINGS, json.dumps(findings, default=float))
    node.GetDisplayNode().SetOpacity2DFill(0.25)
    node.CreateClosedSurfaceRepresentation()
    return node


def findingsOf(node: Node) -> tuple[list[SegmentedVertebra], list[str]]:
    """The vertebrae as they were when the segmentation was made, and the notes."""
    vertebrae, notes = json.loads(node.GetAttribute(_FINDINGS))
    return [
        SegmentedVertebra(**fields | {"review_reasons": as_doubts(fields["review_reasons"])}) for fields in vertebrae
    ], notes


def readSegmentation(node: Node) -> Segmentation | None:
    """The segments named after a level, with the user's edits, in the box that holds them. None if there are none.

    The notes name the other segments.
    """
    if isWarped(node):
        raise InputError("The segmentation is under a non-linear transform; harden it in the Data module first.")
    segmentation = node.GetSegmentation()
    names = {key: segmentation.GetSegment(key).GetName() for key in segmentation.GetSegmentIDs()}
    levels = {key: level for key, name in names.items() if (level := _levelIn(name))}
    if not levels:
        return None
    image, segmentIds, matrix = slicer.vtkOrientedImageData(), vtk.vtkStringArray(), vtk.vtkMatrix4x4()
    for key in levels:
        segmentIds.InsertNextValue(key)
    node.GenerateMergedLabelmapForAllSegments(image, slicer.vtkSegmentation.EXTENT_UNION_OF_SEGMENTS, None, segmentIds)
    if image.IsEmpty():
        return None
    numbers = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
    image.GetImageToWorldMatrix(matrix)
    corner = from_matvec(np.eye(3), np.array(image.GetExtent()[::2]))
    ijk_to_lps = FLIP @ parentToWorld(node) @ slicer.util.arrayFromVTKMatrix(matrix) @ corner
    labels = np.array([0, *(VERSE_IDS[level] for level in levels.values())], np.uint8)[numbers]
    found = {vertebra.level: vertebra for vertebra in findingsOf(node)[0]}  # the ids are the levels as first found
    unfitted = SegmentedVertebra("", 0, math.nan, math.nan, math.nan)
    byLevel = {
        level: replace(found.get(key, unfitted), level=level, label=VERSE_IDS[level]) for key, level in levels.items()
    }
    others = [name for key, name in names.items() if key not in levels]
    return Segmentation(
        Volume(labels, ijk_to_lps),
        tuple(byLevel[level] for level in LEVELS if level in byLevel),
        tuple(f"The segment '{name}' is not named after a level, so it was left out." for name in others),
    )


def _levelIn(name: str) -> str:
    """Empty unless the name is a level, as typed or as the terminology has it."""
    level = name.strip().upper().removesuffix(" VERTEBRA")
    return level if level in LEVELS else ""


def addSeeds(volumeNode: Node, seeds: Seeds) -> Node:
    """The seed segments, which are returned, and a folder with each vertebra's transform, ROI and surface."""
    removeNodes(nodesOf(volumeNode, SEED_SHAPES))
    for seed in seeds.vertebrae:
        _addShapes(volumeNode, seed)
    labels = {seed.level: seed.label for seed in seeds.vertebrae} | {"Background": BACKGROUND_LABEL}
    return _addSegments(volumeNode, SEED_SEGMENTS, "seed segments", seeds.labels, labels)


def _addSegments(volumeNode: Node, kind: str, title: str, labelmap: Volume, labels: dict[str, int]) -> Node:
    for earlier in nodesOf(volumeNode, kind):
        earlier.SetDisplayVisibility(False)
    node = addNode("vtkMRMLSegmentationNode", title, volumeNode, kind)
    if not isWarped(volumeNode):  # a warped scan was segmented in the world, where its masks stay
        node.SetAndObserveTransformNodeID(volumeNode.GetTransformNodeID())
    node.SetReferenceImageGeometryParameterFromVolumeNode(volumeNode)
    image = _imageOf(labelmap.voxels_kji, np.linalg.inv(parentToWorld(volumeNode)) @ FLIP @ labelmap.ijk_to_lps)
    for level, label in labels.items():
        segment = slicer.vtkSegment()
        segment.SetName(level)
        segment.SetLabelValue(label)
        segment.SetColor(*((0.5, 0.5, 0.5) if label == BACKGROUND_LABEL else level_colour(level)))
        if label != BACKGROUND_LABEL:
            segment.SetTag(segment.GetTerminologyEntryTagName(), terminology_entry(level))
        segment.AddRepresentation(slicer.vtkSegmentationConverter.GetBinaryLabelmapRepresentationName(), image)
        node.GetSegmentation().AddSegment(segment, level)
    return node


def _imageOf(labels_kji: np.ndarray, ijkToRAS: np.ndarray) -> Any:
    """Only the box that holds labels, which makes every later step of Slicer's quicker."""
    used = (np.flatnonzero(labels_kji.max(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    k, j, i = (slice(int(indices[0]), int(indices[-1]) + 1) for indices in used)
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(ijkToRAS))
    image.SetExtent(i.start, i.stop - 1, j.start, j.stop - 1, k.start, k.stop - 1)
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(labels_kji[k, j, i].ravel(), deep=True))
    return image


def _addShapes(volumeNode: Node, seed: VertebraSeed) -> None:
    def add(className: str, title: str) -> Node:
        return addNode(className, f"{seed.level} {title}", volumeNode, SEED_SHAPES, folder="seeds")

    transform = add("vtkMRMLLinearTransformNode", "model to patient")
    slicer.util.updateTransformMatrixFromArray(transform, FLIP @ seed.model_to_lps @ FLIP)
    roi = add("vtkMRMLMarkupsROINode", "ROI")
    roi.SetSize(seed.roi_size_mm.tolist())
    placement = FLIP @ from_matvec(seed.roi_axes, seed.roi_centre_lps) @ FLIP
    roi.SetAndObserveObjectToNodeMatrix(slicer.util.vtkMatrixFromArray(placement))
    roi.GetDisplayNode().SetSelectedColor(*level_colour(seed.level))
    roi.SetDisplayVisibility(False)  # a box round every vertebra would hide them all
    surface = add("vtkMRMLModelNode", "mean shape")
    surface.SetAndObservePolyData(surfaceOf(toWorld(volumeNode, seed.vertices_lps), seed.triangles))
    surface.GetDisplayNode().SetColor(*level_colour(seed.level))
    surface.GetDisplayNode().SetVisibility2D(True)
