"""A scan's whole result in the scene: its vertebrae, its notes, and what the MRF saw."""

import json

import numpy as np

from vertebra_mrf.anatomy.landmarks import Localization, MatchStages, Vertebra
from VertebraMRFLocalizerLib.scene.landmarks import addVertebra, fromLocal, landmarkNodes, readVertebra, toLocal
from VertebraMRFLocalizerLib.scene.nodes import Node, removeNodes

_NOTES = "VertebraMRF.notes"
_EDITED = "VertebraMRF.edited"
_STAGES = "VertebraMRF.stages"


def readLocalization(volumeNode: Node) -> Localization:
    """One vertebra for each of `landmarkNodes`, in that order."""
    vertebrae = tuple(readVertebra(node) for node in landmarkNodes(volumeNode))
    notes = json.loads(volumeNode.GetAttribute(_NOTES) or "[]") if vertebrae else ()
    return Localization(vertebrae, tuple(notes))


def writeLocalization(volumeNode: Node, localization: Localization) -> list[Node]:
    """Replace the volume's landmarks."""
    removeNodes(landmarkNodes(volumeNode))
    nodes = [addVertebra(volumeNode, vertebra) for vertebra in localization.vertebrae]
    for node, stages in zip(nodes, localization.stages, strict=False):  # a file has no stages
        writeStages(node, stages)
    volumeNode.SetAttribute(_NOTES, json.dumps(localization.notes))
    volumeNode.RemoveAttribute(_EDITED)
    return nodes


def markEdited(volumeNode: Node) -> None:
    """Record an edit that leaves no trace in the points, such as a new name or a deleted vertebra."""
    volumeNode.SetAttribute(_EDITED, "true")


def hasEdits(volumeNode: Node) -> bool:
    vertebrae = readLocalization(volumeNode).vertebrae
    return any(map(isConfirmed, vertebrae)) or bool(vertebrae and volumeNode.GetAttribute(_EDITED))


def isConfirmed(vertebra: Vertebra) -> bool:
    """Whether somebody has placed or accepted any of its points."""
    return any(mark.origin != "predicted" and mark.position_lps is not None for mark in vertebra.landmarks)


def writeStages(node: Node, stages: MatchStages) -> None:
    points = {
        name: {code: toLocal(node, value).round(2).tolist() for code, value in getattr(stages, name).items()}
        for name in ("candidates_lps", "matched_lps")
    }
    facts = {"quality": float(stages.quality), "bound": float(stages.bound), "decided": bool(stages.decided)}
    node.SetAttribute(_STAGES, json.dumps([points, stages.edges, facts], separators=(",", ":")))


def readStages(node: Node) -> MatchStages | None:
    """None for a vertebra that was annotated or read from a file."""
    if not (text := node.GetAttribute(_STAGES)):
        return None
    points, edges, facts = json.loads(text)
    candidates = {code: fromLocal(node, np.reshape(value, (-1, 3))) for code, value in points["candidates_lps"].items()}
    matched = {code: fromLocal(node, value) for code, value in points["matched_lps"].items()}
    return MatchStages(candidates, matched, tuple(map(tuple, edges)), **facts)
