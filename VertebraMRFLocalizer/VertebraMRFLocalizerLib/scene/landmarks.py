"""A vertebra as a point list. The scene is the only store, so whatever is saved with it comes back.

A point still to be placed is absent from the `Vertebra`; one that is skipped or outside the scan has no position.
"""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

import numpy as np
import slicer

from vertebra_mrf.anatomy.codes import STANDARD_CODES
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.anatomy.levels import LEVELS, level_colour
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.descriptions import description_of
from vertebra_mrf.files.labels import parse_label, vertebrae_of
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.names import nameAfter, setName
from VertebraMRFLocalizerLib.scene.nodes import Node, addNode, carry, isInScene, nodesOf, volumeOf
from VertebraMRFLocalizerLib.scene.volumes import toLps, toWorld

KIND = "landmarks"

_LEVEL = "VertebraMRF.level"
_CENTRE = "VertebraMRF.centre"
_WRITTEN = "VertebraMRF.written"  # where each point was put, which shows an edit even if nobody was watching

_parse = lru_cache(maxsize=128)(vertebrae_of)  # while one point is dragged, all lists are read again and again
_known: list[dict[Node, Vertebra]] = []


def landmarkNodes(volumeNode: Node) -> list[Node]:
    """From head to foot, with free names last."""
    return sorted(nodesOf(volumeNode, KIND), key=lambda node: (*LEVELS, "").index(levelOf(node)))


def nodeAt(volumeNode: Node, level: str) -> Node:
    return next((node for node in nodesOf(volumeNode, KIND) if levelOf(node) == level), None)


def levelOf(node: Node) -> str:
    return node.GetAttribute(_LEVEL) or ""


def codesOf(node: Node) -> list[str]:
    return [parse_label(node.GetNthControlPointLabel(n))[1] for n in range(node.GetNumberOfControlPoints())]


def pendingCodes(node: Node) -> list[str]:
    """The points that are neither placed nor skipped."""
    return [code for n, code in enumerate(codesOf(node)) if _isPending(node, n)]


def movedCodes(node: Node) -> list[str]:
    """The points that somebody has placed or moved since `writeVertebra`. Hardening a transform moves none."""
    written = json.loads(node.GetAttribute(_WRITTEN) or "{}")
    return [
        code
        for code, now in _positions(node).items()
        if code not in written or min(map(math.dist, now, written[code])) > 0.01
    ]


def writtenCodes(node: Node) -> list[str]:
    """The points that had a position at the last `writeVertebra`."""
    return list(json.loads(node.GetAttribute(_WRITTEN) or "{}"))


@contextmanager
def unchanged() -> Iterator[None]:
    """While nothing changes the point lists, each is read only once."""
    _known.append({})
    try:
        yield
    finally:
        _known.pop()


def readVertebra(node: Node) -> Vertebra:
    known = _known[-1] if _known else {}
    if node not in known:
        known[node] = _readVertebra(node)
    return known[node]


def _readVertebra(node: Node) -> Vertebra:
    if not isInScene(node) or volumeOf(node) is None:
        raise InputError(_("These landmarks belong to no scan in the scene; localise or annotate one first."))
    vertebrae = readPointList(volumeOf(node), node)
    if any(vertebra.level != levelOf(node) for vertebra in vertebrae):
        example = Vertebra(levelOf(node), ()).label("PS") if levelOf(node) else "apex"
        text = _("A point of '{list}' has been given another level; label it as in {example} again.")
        raise InputError(text.format(list=node.GetName(), example=example))
    vertebra = next(iter(vertebrae), Vertebra(levelOf(node), ()))
    moved, centre = movedCodes(node), json.loads(node.GetAttribute(_CENTRE) or "null")
    marks = (replace(m, origin="placed", confidence=None) if m.code in moved else m for m in vertebra.landmarks)
    centre_lps = None if centre is None else as_point(fromLocal(node, centre))
    return replace(vertebra, landmarks=tuple(marks), pose_centre_lps=centre_lps)


def readPointList(volumeNode: Node, node: Node) -> tuple[Vertebra, ...]:
    """The vertebrae in any list with labels such as `L3-PS`, taken as lying on this volume."""
    points_lps = toLps(volumeNode, slicer.util.arrayFromMarkupsControlPoints(node, world=True))
    points = tuple(
        (
            node.GetNthControlPointLabel(n),
            as_point(point) if node.GetNthControlPointPositionStatus(n) == node.PositionDefined else None,
            node.GetNthControlPointDescription(n),
        )
        for n, point in enumerate(points_lps)
        if not _isPending(node, n)
    )
    return _parse(points, f"'{node.GetName()}'")


def addVertebra(volumeNode: Node, vertebra: Vertebra, pending: Sequence[str] = ()) -> Node:
    node = addNode("vtkMRMLMarkupsFiducialNode", vertebra.level or "Landmarks", volumeNode, KIND, folder=KIND)
    node.SetAttribute(_LEVEL, vertebra.level)
    node.SetAndObserveTransformNodeID(volumeNode.GetTransformNodeID())
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetPointLabelsVisibility(not vertebra.level)
        display.SetGlyphScale(1.9)
        display.SetTextScale(2.4)
        display.SetSliceProjectionOpacity(0.8)
    writeVertebra(node, vertebra, pending)
    return node


def writeVertebra(node: Node, vertebra: Vertebra, pending: Sequence[str] | None = None) -> None:
    """Make the node show `vertebra`. `pending` are points still to be placed; by default, the node's other points."""
    marks = {mark.code: mark for mark in vertebra.landmarks}
    codes = list(dict.fromkeys([*(codesOf(node) if pending is None else pending), *marks]))
    if vertebra.level:
        codes.sort(key=lambda code: STANDARD_CODES.index(code) if code in STANDARD_CODES else len(STANDARD_CODES))
    with slicer.util.NodeModify(node):
        if node.GetNumberOfControlPoints() != len(codes):
            node.SetFixedNumberOfControlPoints(False)
            node.RemoveAllControlPoints()
            for _code in codes:
                node.AddControlPoint([0.0, 0.0, 0.0])
        node.SetFixedNumberOfControlPoints(True)
        for n, code in enumerate(codes):
            _writePoint(node, n, vertebra, code, marks.get(code))
        if vertebra.level != levelOf(node):
            # A neighbour may still have the name: see keepNamesApart.
            setName(node, nameAfter(volumeOf(node), vertebra.level))
        centre = vertebra.pose_centre_lps
        node.SetAttribute(_LEVEL, vertebra.level)
        node.SetAttribute(_CENTRE, json.dumps(None if centre is None else toLocal(node, np.array(centre)).tolist()))
        node.SetAttribute(_WRITTEN, json.dumps(_positions(node)))
    colour, display = np.array(level_colour(vertebra.level)), node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetSelectedColor(*colour)
        display.SetColor(*(0.75 + 0.25 * colour))
        display.SetSliceProjectionUseFiducialColor(False)  # or all would turn pale with the first pin
        display.SetSliceProjectionColor(*colour)


def restoreOverwritten(nodes: list[Node]) -> None:
    """Lists that were saved to one file all hold the last one's points. Their own are still in the scene file."""
    owner = min(reversed(nodes), key=lambda node: len(movedCodes(node)))
    for node in nodes:
        if node is not owner and volumeOf(node) is not None and movedCodes(node):
            written = json.loads(node.GetAttribute(_WRITTEN) or "{}")
            marks = (Landmark(code, as_point(fromLocal(node, at[0])), "predicted") for code, at in written.items())
            writeVertebra(node, Vertebra(levelOf(node), tuple(marks), review_reasons=(Doubt("restored"),)), ())


def toLocal(node: Node, points_lps: np.ndarray) -> np.ndarray:
    """Into the node's own frame, where points stay valid when the transform above it changes."""
    return carry(toWorld(volumeOf(node), points_lps), None, node.GetParentTransformNode())


def fromLocal(node: Node, points: np.ndarray) -> np.ndarray:
    return toLps(volumeOf(node), carry(points, node.GetParentTransformNode(), None))


def _writePoint(node: Node, n: int, vertebra: Vertebra, code: str, mark: Landmark | None) -> None:
    node.SetNthControlPointLabel(n, vertebra.label(code))
    node.SetNthControlPointDescription(
        n, description_of(mark, vertebra) if mark else description_of(Landmark(code, None))
    )
    node.SetNthControlPointSelected(n, mark is not None and mark.origin == "predicted")  # which decides the colour
    if mark is None:
        if not _isPending(node, n):
            node.UnsetNthControlPointPosition(n)
    elif mark.position_lps is None:
        node.SetNthControlPointPositionMissing(n)
    else:
        node.SetNthControlPointPosition(n, *toLocal(node, np.array(mark.position_lps)))


def _isPending(node: Node, n: int) -> bool:
    return node.GetNthControlPointPositionStatus(n) in (node.PositionUndefined, node.PositionPreview)


def _positions(node: Node) -> dict[str, list[list[float]]]:
    """Each placed point in the node's frame and in the world's."""
    positions = {}
    for n, code in enumerate(codesOf(node)):
        if node.GetNthControlPointPositionStatus(n) == node.PositionDefined:
            local, world = [0.0] * 3, [0.0] * 3
            node.GetNthControlPointPosition(n, local)
            node.GetNthControlPointPositionWorld(n, world)
            positions[code] = [local, world]
    return positions
