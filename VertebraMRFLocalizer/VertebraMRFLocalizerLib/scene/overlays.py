"""What is drawn beside the landmarks. It is all derived from them, so it is redrawn and never saved."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vertebra_mrf.measurements.density import DensityRegion
from VertebraMRFLocalizerLib.scene.landmarks import KIND, readVertebra
from VertebraMRFLocalizerLib.scene.meshes import meshOf, surfaceOf, unitSphere
from VertebraMRFLocalizerLib.scene.nodes import Node, helperNode, nodesOfKind, removeNodes, volumeOf
from VertebraMRFLocalizerLib.scene.results import readStages
from VertebraMRFLocalizerLib.scene.volumes import toWorld

CANDIDATES = "Landmark candidates"
EDGES = "Landmark graph"
DENSITY_REGIONS = "Density regions"


def showLandmarksOf(volumeNode: Node) -> None:
    """Hide the landmarks of other scans, which would seem to belong to this one."""
    for node in nodesOfKind(KIND):
        node.SetDisplayVisibility(volumeOf(node) is volumeNode)


def drawCandidates(nodes: list[Node]) -> None:
    clouds = [
        toWorld(volumeOf(node), cloud)
        for node in nodes
        if (stages := readStages(node))
        for cloud in stages.candidates_lps.values()
    ]
    _project(CANDIDATES, np.concatenate([np.empty((0, 3)), *clouds]), 1, (1.0, 0.9, 0.3))


def drawEdges(nodes: list[Node]) -> None:
    ends = []
    for node in nodes:
        stages, points = readStages(node), readVertebra(node).points_lps
        edges = [edge for edge in (stages.edges if stages else ()) if set(edge) <= set(points)]
        ends += [toWorld(volumeOf(node), points[code]) for edge in edges for code in edge]
    _project(EDGES, np.array(ends), 2, (0.4, 1.0, 0.6))


def drawDensityRegions(volumeNode: Node, regions: Sequence[DensityRegion]) -> None:
    if not regions:
        removeNodes(nodesOfKind(DENSITY_REGIONS))
        return
    sphere, triangles = unitSphere()
    points = np.concatenate([region.centre_lps + (sphere * region.radii_mm) @ region.axes.T for region in regions])
    cells = np.concatenate([triangles + n * len(sphere) for n in range(len(regions))])
    _draw(DENSITY_REGIONS, surfaceOf(toWorld(volumeNode, points), cells), (1.0, 0.6, 0.2))


def _project(name: str, points_ras: np.ndarray, pointsPerCell: int, colour: tuple[float, ...]) -> None:
    """Points and lines hardly ever cut a slice, so the slice views show their shadows."""
    if not len(points_ras):
        removeNodes(nodesOfKind(name))
        return
    display = _draw(name, meshOf(points_ras, np.arange(len(points_ras)).reshape(-1, pointsPerCell)), colour)
    display.SetSliceDisplayModeToProjection()
    display.SetPointSize(3)
    display.SetLighting(False)


def _draw(name: str, mesh: Any, colour: tuple[float, ...]) -> Node:
    node = helperNode("vtkMRMLModelNode", name)
    node.SetAndObservePolyData(mesh)
    node.SetSelectable(False)  # or dragged points would snap to it
    display = node.GetDisplayNode()
    display.SetColor(*colour)
    display.SetVisibility2D(True)
    return display
