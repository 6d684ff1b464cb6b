"""Masks and seeds as segmentation, transform, ROI and model nodes."""

import json
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from vertebra_mrf.anatomy.levels import level_colour
from vertebra_mrf.segmentation.results import BACKGROUND_LABEL, Seeds, Segmentation, VertebraSeed
from vertebra_mrf.segmentation.terminology import terminology_entry
from vertebra_mrf.volume.grid import Volume, affine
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
    findings = [[v.level, float(v.volume_ml), v.review_reasons] for v in segmentation.vertebrae]
    node.SetAttribute(_FINDINGS, json.dumps([findings, segmentation.notes]))
    node.GetDisplayNode().SetOpacity2DFill(0.25)
    node.CreateClosedSurfaceRepresentation()
    return node


def findingsOf(segmentationNode: Node) -> tuple[list[tuple[str, float, list[str]]], list[str]]:
    """Each vertebra's level, volume in ml and reasons for review, as they were when it was made; and the notes."""
    findings, notes = json.loads(segmentationNode.GetAttribute(_FINDINGS))
    return findings, notes


def addSeeds(volumeNode: Node, seeds: Seeds) -> Node:
    """The seed segments, which are returned, and a folder with each vertebra's transform, ROI and surface."""
    removeNodes(nodesOf(volumeNode, SEED_SHAPES))
    for seed in seeds.vertebrae:
        _addShapes(volumeNode, seed)
    labels = {seed.level: seed.label for seed in seeds.vertebrae} | {"Background": BACKGROUND_LABEL}
    return _addSegments(volumeNode, SEED_SEGMENTS, "seed segments", seeds.labels, labels)


def writeSegments(node: Node, path: str) -> bool:
    """Save a segmentation as it now is, in world coordinates, without tying the node to that file."""
    copy = slicer.vtkMRMLSegmentationNode()
    copy.GetSegmentation().DeepCopy(node.GetSegmentation())
    if (parent := node.GetParentTransformNode()) is not None:
        transform = vtk.vtkGeneralTransform()
        parent.GetTransformToWorld(transform)
        copy.ApplyTransform(transform)
    storage = slicer.vtkMRMLSegmentationStorageNode()
    storage.SetFileName(path)
    return bool(storage.WriteData(copy))


def _addSegments(volumeNode: Node, kind: str, title: str, labelmap: Volume, labels: dict[str, int]) -> Node:
    for earlier in nodesOf(volumeNode, kind):
        earlier.SetDisplayVisibility(False)
    name = slicer.mrmlScene.GenerateUniqueName(f"{volumeNode.GetName()} {title}")
    node = addNode("vtkMRMLSegmentationNode", name, volumeNode, kind)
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
    placement = FLIP @ affine(seed.roi_axes, seed.roi_centre_lps) @ FLIP
    roi.SetAndObserveObjectToNodeMatrix(slicer.util.vtkMatrixFromArray(placement))
    roi.GetDisplayNode().SetSelectedColor(*level_colour(seed.level))
    roi.SetDisplayVisibility(False)  # a box round every vertebra would hide them all
    surface = add("vtkMRMLModelNode", "mean shape")
    surface.SetAndObservePolyData(surfaceOf(toWorld(volumeNode, seed.vertices_lps), seed.triangles))
    surface.GetDisplayNode().SetColor(*level_colour(seed.level))
    surface.GetDisplayNode().SetVisibility2D(True)
