"""Correcting a result: names, false vertebrae, pins and review."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.anatomy.renaming import rename
from vertebra_mrf.errors import InputError
from VertebraMRFLocalizerLib.logic.base import LogicBase
from VertebraMRFLocalizerLib.logic.jobs import OverwriteError
from VertebraMRFLocalizerLib.scene import landmarks, names, results, views
from VertebraMRFLocalizerLib.scene.nodes import Node, removeNodes, volumeOf
from VertebraMRFLocalizerLib.scene.volumes import scanOf, toLps

_REFIT_MARGIN_MM = 50.0


class Correcting(LogicBase):
    def showVertebra(self, node: Node) -> None:
        """Choose a vertebra, centre the slice views on it and turn them to its axes."""
        views.showVertebra(volumeOf(node), self.getVertebra(node))
        self.choices.vertebra = node

    def nextToReview(self, volumeNode: Node, after: Node = None) -> Node:
        """The next doubtful vertebra, starting again from the top after the last; None if there is none."""
        nodes = self.getLandmarkNodes(volumeNode)
        start = nodes.index(after) + 1 if after in nodes else 0
        return next((node for node in nodes[start:] + nodes[:start] if self.getVertebra(node).needs_review), None)

    def markReviewed(self, node: Node) -> None:
        """The user has looked at this vertebra and agrees."""
        landmarks.writeVertebra(node, replace(self.getVertebra(node), review_reasons=(), runner_up_level=None))
        results.markEdited(volumeOf(node))

    def renameVertebra(self, node: Node, level: str) -> None:
        """Say "this one is L3". The others are renamed to fit."""
        volumeNode = volumeOf(node)
        nodes = self.getLandmarkNodes(volumeNode)
        renamed = rename(self.getLocalization(volumeNode), nodes.index(node), level)
        for each, vertebra in zip(nodes, renamed.vertebrae, strict=True):
            landmarks.writeVertebra(each, vertebra)
        names.keepNamesApart()
        results.markEdited(volumeNode)

    def deleteVertebra(self, node: Node, *, overwrite: bool = False) -> None:
        """Remove a false vertebra. The others keep their names."""
        if not overwrite and results.isConfirmed(self.getVertebra(node)):
            raise OverwriteError("This deletes points that you have placed or accepted")
        results.markEdited(volumeOf(node))
        removeNodes([node])

    def pinPoint(self, node: Node, code: str, pointRAS: Sequence[float] | None = None) -> None:
        """Fix a point where it is, or at `pointRAS`, and solve for the vertebra's predicted points again."""
        vertebra = self.getVertebra(node)
        if pointRAS is not None:
            mark = Landmark(code, as_point(toLps(volumeOf(node), np.array(pointRAS))))
        elif (mark := _placed(vertebra, code)).origin == "predicted":
            mark = replace(mark, origin="accepted")
        self._refit(node, withLandmarks(vertebra, [replace(mark, pinned=True)]))

    def unpinPoint(self, node: Node, code: str) -> None:
        """Give a point back to the model, and solve again."""
        vertebra = self.getVertebra(node)
        self._refit(node, withLandmarks(vertebra, [replace(_placed(vertebra, code), origin="predicted", pinned=False)]))

    def pinMovedPoints(self, node: Node) -> bool:
        """Pin whatever was just dragged, and solve again. False if nothing had moved."""
        vertebra = self.getVertebra(node)
        pins = [replace(_placed(vertebra, code), pinned=True) for code in landmarks.movedCodes(node)]
        if pins:
            self._refit(node, withLandmarks(vertebra, pins))
        return bool(pins)

    def _refit(self, node: Node, vertebra: Vertebra) -> None:
        """Every point that the user placed or accepted holds, whether or not it is pinned."""
        from vertebra_mrf.api.localizing import refit

        landmarks.writeVertebra(node, vertebra)
        free = {mark.code for mark in vertebra.landmarks if mark.origin == "predicted"}
        if not free:
            return
        held = [replace(m, pinned=True) for m in vertebra.landmarks if m.code not in free and m.position_lps]
        scan = scanOf(volumeOf(node), np.array(list(vertebra.points_lps.values())), _REFIT_MARGIN_MM)
        solved = refit(scan.in_world(), withLandmarks(vertebra, held), self.getModel())
        reasons = vertebra.level_doubts + solved.point_doubts
        vertebra = withLandmarks(vertebra, [mark for mark in solved.landmarks if mark.code in free])
        landmarks.writeVertebra(node, replace(vertebra, confidence=solved.confidence, review_reasons=reasons))


def withLandmarks(vertebra: Vertebra, marks: Sequence[Landmark]) -> Vertebra:
    """`marks` in place of the landmarks with the same codes, or else added."""
    return replace(vertebra, landmarks=tuple({mark.code: mark for mark in (*vertebra.landmarks, *marks)}.values()))


def _placed(vertebra: Vertebra, code: str) -> Landmark:
    if code not in vertebra.points_lps:
        raise InputError(f"{vertebra.label(code)} has no position; place it in Annotate first.")
    return next(mark for mark in vertebra.landmarks if mark.code == code)
