"""A scan's whole result in the scene: its vertebrae, its notes, and what the MRF saw."""

import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.codes import LANDMARK_TABLE
from vertebra_mrf.anatomy.counts import Count
from vertebra_mrf.anatomy.landmarks import Localization, MatchStages, Vertebra
from VertebraMRFLocalizerLib.scene.findings import forgetMasks
from VertebraMRFLocalizerLib.scene.landmarks import addVertebra, fromLocal, landmarkNodes, readVertebra, toLocal
from VertebraMRFLocalizerLib.scene.nodes import Node, asOneChange, removeNodes

_NOTES = "VertebraMRF.notes"
_COUNT = "VertebraMRF.count"
_DISMISSED = "VertebraMRF.dismissed"
_EDITED = "VertebraMRF.edited"
_STAGES = "VertebraMRF.stages"


def readLocalization(volumeNode: Node) -> Localization:
    """One vertebra for each of `landmarkNodes`, in that order."""
    vertebrae = tuple(readVertebra(node) for node in landmarkNodes(volumeNode))
    notes = json.loads(volumeNode.GetAttribute(_NOTES) or "[]") if vertebrae else ()
    stored = json.loads(volumeNode.GetAttribute(_COUNT) or "null") if vertebrae else None
    fields: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in (stored or {}).items()}
    return Localization(vertebrae, tuple(notes), count=Count(**fields) if fields else None)


def writeLocalization(volumeNode: Node, localization: Localization) -> list[Node]:
    """Replace the volume's landmarks."""
    with asOneChange():
        removeNodes(landmarkNodes(volumeNode))
        _writeNotes(volumeNode, localization.notes, localization.count)
        volumeNode.RemoveAttribute(_EDITED)
        forgetMasks(volumeNode)
        for n, vertebra in enumerate(localization.vertebrae):
            node = addVertebra(volumeNode, _stored(vertebra))
            for stages in localization.stages[n : n + 1]:  # a file has none
                writeStages(node, stages)
    return landmarkNodes(volumeNode)


def dismiss(node: Node, kinds: list[str]) -> None:
    """The user has seen these kinds of doubt about a vertebra's segment or findings, and agrees with the result."""
    node.SetAttribute(_DISMISSED, json.dumps(sorted({*dismissedKinds(node), *kinds})))


def forgetDismissed(node: Node) -> None:
    node.RemoveAttribute(_DISMISSED)


def dismissedKinds(node: Node) -> list[str]:
    return json.loads(node.GetAttribute(_DISMISSED) or "[]")


def replaceCount(volumeNode: Node, count: Count | None) -> None:
    """The localiser's count, and its note, no longer hold once the user has changed the names or the vertebrae."""
    before = readLocalization(volumeNode)
    notes = tuple(note for note in before.notes if not before.count or note != before.count.text())
    _writeNotes(volumeNode, notes, count)
    markEdited(volumeNode)


def isDerived(code: str) -> bool:
    return code in LANDMARK_TABLE and not LANDMARK_TABLE[code].learned


def _stored(vertebra: Vertebra) -> Vertebra:
    """Derived points follow the surface, so a point list holds only those that somebody has corrected."""
    marks = (m for m in vertebra.landmarks if not (vertebra.level and isDerived(m.code) and m.origin == "predicted"))
    return replace(vertebra, landmarks=tuple(marks))


def _writeNotes(volumeNode: Node, notes: tuple[str, ...], count: Count | None) -> None:
    volumeNode.SetAttribute(_NOTES, json.dumps(notes))
    volumeNode.SetAttribute(_COUNT, json.dumps(count and asdict(count)))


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
