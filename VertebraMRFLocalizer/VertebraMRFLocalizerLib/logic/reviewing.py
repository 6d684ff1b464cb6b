"""Reviewing a result: its doubts, its names, and false vertebrae."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from vertebra_mrf.anatomy.counts import Count
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.anatomy.renaming import rename
from vertebra_mrf.errors import InputError
from VertebraMRFLocalizerLib.logic.base import LogicBase
from VertebraMRFLocalizerLib.logic.jobs import Job, OverwriteError
from VertebraMRFLocalizerLib.scene import findings, landmarks, names, results, straightened, views
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.nodes import Node, removeNodes, volumeOf
from VertebraMRFLocalizerLib.scene.volumes import scanOf
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.straightening import Pictures, Straighten


class Reviewing(LogicBase):
    def showVertebra(self, node: Node) -> None:
        """Choose a vertebra, centre the slice views on it and turn them to its axes."""
        views.showVertebra(volumeOf(node), self.getVertebra(node))
        self.choices.vertebra = node

    def straightenJob(self, volumeNode: Node) -> Job[Pictures]:
        """Draw the straightened spine in the views of its layout, with a height for each of `getNamedVertebrae`."""

        def finish(pictures: Pictures) -> Pictures:
            straightened.drawPictures(pictures)
            return pictures

        task = Straighten(Localization(self.getNamedVertebrae(volumeNode)))
        return Job(Order(task, scanOf(volumeNode)), finish, volumeNode)

    def getNamedVertebrae(self, volumeNode: Node) -> tuple[Vertebra, ...]:
        return tuple(vertebra for vertebra in self._begun(volumeNode).vertebrae if vertebra.level)

    def getDoubts(self, volumeNode: Node) -> dict[Node, tuple[Doubt, ...]]:
        """By point list, the reasons for review of its landmarks, segment and findings that still stand."""
        found, localization = findings.readFindings(volumeNode), self.getLocalization(volumeNode)
        outdated = findings.outdatedLevels(volumeNode, localization)
        doubts = {}
        for node, vertebra in zip(self.getLandmarkNodes(volumeNode), localization.vertebrae, strict=True):
            measured = found.levels.get(vertebra.level) if found and vertebra.level not in outdated else None
            later = [d for d in (measured.doubts if measured else ()) if d.kind not in results.dismissedKinds(node)]
            doubts[node] = tuple(dict.fromkeys((*vertebra.review_reasons, *later)))
        return doubts

    def nextToReview(self, volumeNode: Node, after: Node = None) -> Node:
        """The next doubtful vertebra, starting again from the top after the last; None if there is none."""
        nodes, doubts = self.getLandmarkNodes(volumeNode), self.getDoubts(volumeNode)
        start = nodes.index(after) + 1 if after in nodes else 0
        return next((node for node in nodes[start:] + nodes[:start] if doubts[node]), None)

    def markReviewed(self, node: Node) -> None:
        """The user has looked at this vertebra and agrees. If its name was in doubt, that settles the count."""
        volumeNode, vertebra = volumeOf(node), self.getVertebra(node)
        results.dismiss(node, [doubt.kind for doubt in self.getDoubts(volumeNode)[node]])
        if vertebra.level_doubts:
            with suppress(InputError):  # the names may not form a column
                renamed = self._renamed(node, vertebra.level)
                if _levelsOf(renamed) == _levelsOf(self.getLocalization(volumeNode).vertebrae):
                    self._writeNames(volumeNode, renamed)
        landmarks.writeVertebra(node, replace(self.getVertebra(node), review_reasons=(), runner_up_level=None))
        results.markEdited(volumeNode)

    def renameVertebra(self, node: Node, level: str) -> None:
        """Say "this one is L3". The others are renamed to fit."""
        renamed = self._renamed(node, level)
        results.replaceCount(volumeOf(node), None)
        self._writeNames(volumeOf(node), renamed)

    def getOtherNumbering(self, volumeNode: Node) -> tuple[str, ...]:
        """The next likeliest name for each of `getLandmarkNodes`; empty if the count is in no doubt."""
        localization = self.getLocalization(volumeNode)
        if localization.count and len(localization.count.other_levels) == len(localization.vertebrae):
            return localization.count.other_levels
        for n, vertebra in sorted(enumerate(localization.vertebrae), key=lambda item: item[1].level_confidence):
            if vertebra.level_doubts and vertebra.runner_up_level:
                with suppress(InputError):
                    return _levelsOf(rename(localization, n, vertebra.runner_up_level).vertebrae)
        return ()

    def takeOtherNumbering(self, volumeNode: Node) -> None:
        """A second call goes back. The names that change stay in doubt until `markReviewed`."""
        vertebrae, levels = self.getLocalization(volumeNode).vertebrae, self.getOtherNumbering(volumeNode)
        if not levels:
            raise InputError(_("There is no other numbering; choose a vertebra and give its level."))
        anchors = (self.getLocalization(volumeNode).count or Count()).counted_from
        results.replaceCount(volumeNode, Count(anchors, other_levels=_levelsOf(vertebrae)))
        self._writeNames(volumeNode, list(map(_under, vertebrae, levels)))

    def deleteVertebra(self, node: Node, *, overwrite: bool = False) -> None:
        """Remove a false vertebra. The others keep their names."""
        if not overwrite and results.isConfirmed(self.getVertebra(node)):
            raise OverwriteError(_("This deletes points that you have placed or accepted"))
        results.replaceCount(volumeOf(node), None)
        removeNodes([node])

    def _renamed(self, node: Node, level: str) -> tuple[Vertebra, ...]:
        volumeNode = volumeOf(node)
        return rename(self.getLocalization(volumeNode), self.getLandmarkNodes(volumeNode).index(node), level).vertebrae

    def _writeNames(self, volumeNode: Node, vertebrae: Sequence[Vertebra]) -> None:
        for node, vertebra in zip(self.getLandmarkNodes(volumeNode), vertebrae, strict=True):
            if vertebra != self.getVertebra(node):
                landmarks.writeVertebra(node, vertebra)
        names.keepNamesApart()


def _levelsOf(vertebrae: Sequence[Vertebra]) -> tuple[str, ...]:
    return tuple(vertebra.level for vertebra in vertebrae)


def _under(vertebra: Vertebra, level: str) -> Vertebra:
    if level == vertebra.level:
        return vertebra
    kinds = [doubt.kind for doubt in vertebra.level_doubts if "other" in doubt.parameters]
    doubt = Doubt(next(iter(kinds), "level-ambiguous"), other=vertebra.level)
    return replace(
        vertebra,
        level=level,
        level_confidence=1 - vertebra.level_confidence,
        runner_up_level=vertebra.level,
        review_reasons=(doubt, *vertebra.point_doubts),
    )
