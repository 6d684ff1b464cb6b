"""A scan's findings, kept with its table of measurements, and whether they still fit the landmarks."""

import json
import math
from functools import lru_cache

from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from VertebraMRFLocalizerLib.scene.nodes import Node, addNode, nodesOf
from VertebraMRFLocalizerLib.scene.tables import fillTable
from VertebraMRFLocalizerLib.scene.volumes import voxelsKey
from VertebraMRFLocalizerLib.worker.findings import Findings

KIND = "measurements"

_FINDINGS = "VertebraMRF.findings"
_BASIS = "VertebraMRF.basis"
_VOXELS = "VertebraMRF.voxels"
_MASKS = "VertebraMRF.masks"

_parsed = lru_cache(maxsize=4)(Findings.parse)
_loads = lru_cache(maxsize=4)(json.loads)


def tableOf(volumeNode: Node) -> Node:
    return next(iter(nodesOf(volumeNode, KIND)), None)


def writeFindings(volumeNode: Node, findings: Findings, landmarks: Localization, masksNode: Node) -> None:
    """They were measured from `landmarks`, and on the masks of `masksNode` unless that is None."""
    table = tableOf(volumeNode) or addNode("vtkMRMLTableNode", KIND, volumeNode, KIND)
    fillTable(table, findings.rows)
    table.SetAttribute(_FINDINGS, findings.stored())
    table.SetAttribute(_BASIS, basisOf(landmarks))
    table.SetAttribute(_VOXELS, voxelsKey(volumeNode))
    table.SetNodeReferenceID(_MASKS, None if masksNode is None else masksNode.GetID())


def readFindings(volumeNode: Node) -> Findings | None:
    table = tableOf(volumeNode)
    return _parsed(text) if table is not None and (text := table.GetAttribute(_FINDINGS)) else None


def measuredMasks(volumeNode: Node) -> Node:
    """The node whose masks the findings were measured on; None if the scan itself was fitted."""
    return (table := tableOf(volumeNode)) and table.GetNodeReference(_MASKS)


def forgetMasks(volumeNode: Node) -> None:
    if (table := tableOf(volumeNode)) is not None and table.GetNodeReference(_MASKS) is not None:
        table.SetNodeReferenceID(_MASKS, None)
        table.RemoveAttribute(_BASIS)


def outdatedLevels(volumeNode: Node, landmarks: Localization) -> set[str]:
    """The levels that have changed, come or gone since the findings were written; all, if the voxels have changed."""
    table = tableOf(volumeNode)
    isSameScan = table is not None and table.GetAttribute(_VOXELS) == voxelsKey(volumeNode)
    return changedLevels(table.GetAttribute(_BASIS) if isSameScan else None, landmarks)


def basisOf(landmarks: Localization) -> str:
    """A text from which `changedLevels` can tell what has changed since."""
    return json.dumps({vertebra.level: _basisOf(vertebra) for vertebra in landmarks.vertebrae})


def changedLevels(basis: str | None, landmarks: Localization) -> set[str]:
    before = _loads(basis or "{}")
    now = {vertebra.level: _basisOf(vertebra) for vertebra in landmarks.vertebrae}
    same = {level for level in before.keys() & now.keys() if _isSame(before[level], now[level])}
    return (before.keys() | now.keys()) - same


def _basisOf(vertebra: Vertebra) -> list:
    points = {code: point.round(3).tolist() for code, point in vertebra.points_lps.items()}
    return [points, list(vertebra.origins), [doubt.kind for doubt in vertebra.review_reasons]]


def _isSame(before: list, now: list) -> bool:
    """Saving a scene rounds the points."""
    same = before[1:] == now[1:] and before[0].keys() == now[0].keys()
    return same and all(math.dist(point, now[0][code]) < 0.01 for code, point in before[0].items())
