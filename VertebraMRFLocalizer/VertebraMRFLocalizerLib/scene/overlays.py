"""What is drawn beside the landmarks. It is all derived from them, so it is redrawn and never saved."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import vtk

from vertebra_mrf.geometry.volume import apply_affine
from VertebraMRFLocalizerLib.scene.landmarks import readVertebra
from VertebraMRFLocalizerLib.scene.meshes import meshOf, surfaceOf, unitSphere
from VertebraMRFLocalizerLib.scene.nodes import Node, helperNode, nodesOfKind, removeNodes, volumeOf
from VertebraMRFLocalizerLib.scene.results import readStages
from VertebraMRFLocalizerLib.scene.volumes import toWorld

CANDIDATES = "Landmark candidates"
EDGES = "Landmark graph"
DENSITY_REGIONS = "Density regions"
PEDICLE_AXES = "Pedicle axes"

_AXIS_RADIUS_MM = 1.0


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


def drawDensityRegions(volumeNode: Node, regions: Sequence[Any]) -> None:
    """Each region is the 4 x 4 matrix that takes the unit sphere to it, in LPS."""
    if not regions:
        removeNodes(nodesOfKind(DENSITY_REGIONS))
        return
    sphere, triangles = unitSphere()
    points = np.concatenate([apply_affine(np.array(region), sphere) for region in regions])
    cells = np.concatenate([triangles + n * len(sphere) for n in range(len(regions))])
    _draw(DENSITY_REGIONS, surfaceOf(toWorld(volumeNode, points), cells), (1.0, 1.0, 1.0))


def drawPedicleAxes(volumeNode: Node, axes_lps: Sequence[Any]) -> None:
    """Each axis is its two ends. As a thin rod, it shows in the slices that it runs through."""
    if not axes_lps:
        removeNodes(nodesOfKind(PEDICLE_AXES))
        return
    ends = toWorld(volumeNode, np.reshape(axes_lps, (-1, 3)))
    rods = vtk.vtkTubeFilter()
    rods.SetInputData(meshOf(ends, np.arange(len(ends)).reshape(-1, 2)))
    rods.SetRadius(_AXIS_RADIUS_MM)
    rods.SetNumberOfSides(12)
    rods.CappingOn()
    rods.Update()
    _draw(PEDICLE_AXES, rods.GetOutput(), (1.0, 1.0, 0.1))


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
    display.SetSliceIntersectionThickness(2)
    return display
