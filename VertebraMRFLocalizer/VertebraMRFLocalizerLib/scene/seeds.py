"""Seeds for other tools: each vertebra's transform, ROI and mean shape."""

import slicer

from vertebra_mrf.anatomy.levels import level_colour
from vertebra_mrf.geometry.volume import from_matvec
from vertebra_mrf.segmentation.results import VertebraSeed
from VertebraMRFLocalizerLib.scene.meshes import surfaceOf
from VertebraMRFLocalizerLib.scene.nodes import Node, addNode, nodesOf, removeNodes
from VertebraMRFLocalizerLib.scene.volumes import FLIP, toWorld

KIND = "seed shapes"


def removeShapes(volumeNode: Node) -> None:
    removeNodes(nodesOf(volumeNode, KIND))


def addShapes(volumeNode: Node, seed: VertebraSeed) -> None:
    def add(className: str, title: str) -> Node:
        return addNode(className, f"{seed.level} {title}", volumeNode, KIND, folder="seeds")

    transform = add("vtkMRMLLinearTransformNode", "model to patient")
    slicer.util.updateTransformMatrixFromArray(transform, FLIP @ seed.model_to_lps @ FLIP)
    roi = add("vtkMRMLMarkupsROINode", "ROI")
    roi.SetDisplayVisibility(False)  # a box round every vertebra would hide them all
    roi.SetSize(seed.roi_size_mm.tolist())
    placement = FLIP @ from_matvec(seed.roi_axes, seed.roi_centre_lps) @ FLIP
    roi.SetAndObserveObjectToNodeMatrix(slicer.util.vtkMatrixFromArray(placement))
    roi.GetDisplayNode().SetSelectedColor(*level_colour(seed.level))
    surface = add("vtkMRMLModelNode", "mean shape")
    surface.SetAndObservePolyData(surfaceOf(toWorld(volumeNode, seed.vertices_lps), seed.triangles))
    surface.GetDisplayNode().SetColor(*level_colour(seed.level))
    surface.GetDisplayNode().SetVisibility2D(True)
