"""Level names and outlines. A slice shows only the points that lie right on it, so these give the overview."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.levels import LEVELS, level_colour
from vertebra_mrf.geometry.frames import unit
from VertebraMRFLocalizerLib.scene.landmarks import readVertebra
from VertebraMRFLocalizerLib.scene.meshes import meshOf
from VertebraMRFLocalizerLib.scene.nodes import (
    Node,
    helperNode,
    isInScene,
    isShown,
    removeNodes,
    textNode,
    volumeOf,
    writeTexts,
)
from VertebraMRFLocalizerLib.scene.views import sliceNodes
from VertebraMRFLocalizerLib.scene.volumes import toWorld

_NEAR_MM = 14.0  # a slice this near to a body's centre passes through it
_CODE_MM = 6.0
_BODY = (("PS", "AS"), ("AS", "AI"), ("AI", "PI"), ("PI", "PS"))
_PROCESSES = tuple((corner, tip) for corner in ("PS", "PI") for tip in ("LT", "RT", "SP"))


@dataclass(frozen=True, eq=False)
class _Guide:
    name: str
    level: str
    centre_ras: np.ndarray
    points_ras: dict[str, np.ndarray]
    isChosen: bool

    def faces(self, normal: np.ndarray) -> bool:
        """Whether a slice shows the body's corners spread out, as a sagittal one does."""
        if not set(CORNERS) <= set(self.points_ras):
            return False
        ps, as_, pi, ai = (self.points_ras[code] for code in CORNERS)
        return bool(abs(unit(np.cross(ai - ps, pi - as_)) @ normal) > 0.7)


class Guides:
    """`show` them when the landmarks change, and let them `follow` each slice that moves."""

    def __init__(self) -> None:
        self._guides: list[_Guide] = []
        self._chosen: Node = None
        self._edges: tuple[tuple[str, str], ...] = ()
        self._helpers: dict[Node, tuple[Node, Node]] = {}  # by slice node; None stands for the 3D views

    def show(self, nodes: list[Node], chosen: Node, doubtful: list[Node], *, outlined: bool) -> None:
        self._edges = _BODY if outlined else ()
        if chosen is not self._chosen:  # its points show, and can be dragged, on slices that just miss them
            self._chosen = chosen
            for node in nodes:
                node.GetDisplayNode().SetSliceProjection(node is chosen)
        shown = filter(isShown, nodes)
        self._draw(_guideOf(volumeOf(n), readVertebra(n), n is chosen, n in doubtful) for n in shown)

    def preview(self, volumeNode: Node, vertebrae: Sequence[Vertebra]) -> None:
        """Show vertebrae that have no point lists yet."""
        self._edges = _BODY
        self._draw(_guideOf(volumeNode, vertebra, False, vertebra.needs_review) for vertebra in vertebrae)

    def _draw(self, guides: Iterable[_Guide | None]) -> None:
        self._guides = [guide for guide in guides if guide]
        for view in (None, *sliceNodes()):
            if not all(map(isInScene, self._helpers.get(view, [None]))):
                self._helpers[view] = _helpersOf(view)
        names, outlines = self._helpers[None]
        writeTexts(names, [(guide.name, guide.centre_ras) for guide in self._guides] + self._codes())
        _outline(outlines, self._guides, _BODY + _PROCESSES if self._edges else ())
        for sliceNode in sliceNodes():
            self.follow(sliceNode)

    def follow(self, sliceNode: Node) -> None:
        names, outlines = self._helpers.get(sliceNode, (None, None))
        if not (isInScene(names) and isInScene(outlines)):
            return
        normal, origin = slicer.util.arrayFromVTKMatrix(sliceNode.GetSliceToRAS())[:3, 2:].T
        offsets_mm = {guide: (guide.centre_ras - origin) @ normal for guide in self._guides}
        near = [guide for guide, offset_mm in offsets_mm.items() if abs(offset_mm) < _NEAR_MM]
        if near and abs(normal[2]) > 0.7:  # an axial slice shows one vertebra
            near = [min(near, key=lambda guide: abs(offsets_mm[guide]))]
        texts = [(guide.name, guide.centre_ras) for guide in near]
        texts += [(code, point) for code, point in self._codes() if abs((point - origin) @ normal) < _CODE_MM]
        writeTexts(names, [(text, point - ((point - origin) @ normal) * normal) for text, point in texts])
        _outline(outlines, [guide for guide in near if guide.faces(normal) and not guide.isChosen], self._edges)

    def remove(self) -> None:
        helpers, self._helpers = self._helpers, {}
        removeNodes([node for pair in helpers.values() for node in pair])

    def _codes(self) -> list[tuple[str, np.ndarray]]:
        """Labels on every point would bury the image, so only the chosen vertebra's points get one."""
        return [item for guide in self._guides if guide.isChosen for item in guide.points_ras.items()]


def _guideOf(volumeNode: Node, vertebra: Vertebra, isChosen: bool, isDoubtful: bool) -> _Guide | None:
    points, centre = vertebra.points_lps, vertebra.centre_lps
    if not vertebra.level or centre is None:
        return None
    centre_ras, *points_ras = toWorld(volumeNode, np.array([centre, *points.values()]))
    name = vertebra.level + "?" * isDoubtful
    return _Guide(name, vertebra.level, centre_ras, dict(zip(points, points_ras, strict=True)), isChosen)


def _helpersOf(sliceNode: Node) -> tuple[Node, Node]:
    view = "3D" if sliceNode is None else sliceNode.GetLayoutName()
    names = textNode(f"Vertebra names {view}", sliceNode)
    outlines = helperNode("vtkMRMLModelNode", f"Vertebra outlines {view}")
    outlines.SetSelectable(False)  # or dragged points would snap to it
    lines = outlines.GetDisplayNode()
    lines.SetSliceDisplayModeToProjection()
    lines.SetLighting(False)
    lines.SetLineWidth(2)
    lines.SetSliceIntersectionThickness(2)
    lines.SetAndObserveColorNodeID(_levelColours().GetID())
    lines.SetScalarRangeFlag(lines.UseManualScalarRange)
    lines.SetScalarRange(-0.5, len(LEVELS) - 0.5)
    lines.SetActiveScalar("level", vtk.vtkAssignAttribute.POINT_DATA)
    lines.SetScalarVisibility(True)
    lines.SetVisibility2D(sliceNode is not None)
    if sliceNode is not None:
        lines.AddViewNodeID(sliceNode.GetID())
    return names, outlines


def _outline(node: Node, guides: list[_Guide], edges: tuple[tuple[str, str], ...]) -> None:
    ends = [(guide, code) for guide in guides for edge in edges if {*edge} <= {*guide.points_ras} for code in edge]
    node.SetDisplayVisibility(bool(ends))
    if ends:
        mesh = meshOf(np.array([guide.points_ras[code] for guide, code in ends]), np.arange(len(ends)).reshape(-1, 2))
        scalars = numpy_support.numpy_to_vtk(np.array([LEVELS.index(g.level) for g, _code in ends], float), deep=True)
        scalars.SetName("level")
        mesh.GetPointData().SetScalars(scalars)
        node.SetAndObservePolyData(mesh)


def _levelColours() -> Node:
    node = helperNode("vtkMRMLColorTableNode", "Vertebra colours")
    if not node.GetNumberOfColors():
        node.SetTypeToUser()
        node.SetNumberOfColors(len(LEVELS))
        for n, level in enumerate(LEVELS):
            node.SetColor(n, level, *level_colour(level), 1.0)
    return node
