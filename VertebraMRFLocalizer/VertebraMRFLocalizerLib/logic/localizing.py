"""Finding vertebrae."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Localization, Vertebra
from vertebra_mrf.anatomy.levels import LEVELS, USUAL_LEVELS, usual_index
from vertebra_mrf.anatomy.renaming import rename
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.geometry.frames import flip_ras_lps
from VertebraMRFLocalizerLib.logic.base import LogicBase
from VertebraMRFLocalizerLib.logic.jobs import Job, OverwriteError, Steps, blocking, fullPath
from VertebraMRFLocalizerLib.scene import landmarks, results, views
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.nodes import Node, removeNodes
from VertebraMRFLocalizerLib.scene.volumes import addVolume, scanOf, toLps
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import Check, Demo, Localize

_SAME_VERTEBRA_MM = 10.0


class Localizing(LogicBase):
    def addDemoVolumeJob(self) -> Job[Node]:
        """A synthetic spine CT to try things on."""
        return Job(Order(Demo()), lambda volume: addVolume(volume, "Synthetic spine", boneWindow=views.BONE_WINDOW_HU))

    addDemoVolume = blocking(addDemoVolumeJob)

    def localizeJob(
        self, volumeNode: Node, *, overwrite: bool = False, onFound: Callable[[Localization], object] = bool
    ) -> Job[list[Node]]:
        """Find every vertebra: one point list each, from head to foot. They replace the volume's earlier ones.

        `onFound` is told of them first, since Slicer takes a while to make the lists.
        """
        order = Order(Localize(self._modelPath()), scanOf(volumeNode))
        protectEdits(volumeNode, overwrite)
        before = self.getLocalization(volumeNode)

        def finish(found: Localization) -> Steps:
            if not found.vertebrae:
                return []
            protectEdits(volumeNode, overwrite and self.getLocalization(volumeNode) == before)
            onFound(found)
            yield True
            results.writeLocalization(volumeNode, found)
            return self.getLandmarkNodes(volumeNode)

        return Job(order, finish, volumeNode)

    localize = blocking(localizeJob)

    def localizeAtJob(
        self, volumeNode: Node, pointRAS: Sequence[float], *, level: str | None = None, overwrite: bool = False
    ) -> Job[Node]:
        """Find only the vertebra at a point, and add it to the others. Without `level`, its name fits theirs."""
        scan = scanOf(volumeNode)
        near_ras = flip_ras_lps(toLps(volumeNode, np.array(pointRAS)))

        def finish(found: Localization) -> Node:
            if not found.vertebrae:
                raise InputError(_("No vertebra was found there; click in the middle of its body, or annotate it."))
            node = self._insert(volumeNode, found.vertebrae[0], level is not None, overwrite)
            for stages in found.stages[:1]:
                results.writeStages(node, stages)
            return node

        return Job(Order(Localize(self._modelPath(), near_ras, level), scan), finish, volumeNode)

    localizeAt = blocking(localizeAtJob)

    def importLandmarksJob(
        self, volumeNode: Node, source: PathLike | Node, *, overwrite: bool = False
    ) -> Job[list[Node]]:
        """Take the volume's landmarks from a .mrk.json or .fcsv file, or copy them from a point list in the scene."""
        scan, before = scanOf(volumeNode), self.getLocalization(volumeNode)
        if isinstance(source, str | os.PathLike):
            task = Check(fullPath(source), f"'{source}'")
        else:
            task = Check(Localization(landmarks.readPointList(volumeNode, source)), f"'{source.GetName()}'")

        def finish(localization: Localization) -> list[Node]:
            if not localization.points_lps:
                raise InputError(_("{name} has no placed points; choose other landmarks.").format(name=task.source))
            protectEdits(volumeNode, overwrite and self.getLocalization(volumeNode) == before)
            results.writeLocalization(volumeNode, localization)
            return self.getLandmarkNodes(volumeNode)

        return Job(Order(task, scan), finish, volumeNode)

    importLandmarks = blocking(importLandmarksJob)

    def _insert(self, volumeNode: Node, new: Vertebra, named: bool, overwrite: bool) -> Node:
        existing = {node: self.getVertebra(node) for node in self.getLandmarkNodes(volumeNode)}
        same = [node for node, old in existing.items() if _isSame(old, new, named)]
        if not overwrite and any(results.isConfirmed(existing[node]) for node in same):
            raise _loss()
        others = {node: old for node, old in existing.items() if node not in same and old.level and old.points_lps}
        if same and not named:
            new = replace(new, level=existing[same[0]].level)
        elif others and not named:
            new, levels = _fitName(new, list(others.values()))
            for (node, old), level in zip(others.items(), levels, strict=True):
                if level != old.level:
                    landmarks.writeVertebra(node, _inDoubt(old, level))
        empty = [node for node, old in existing.items() if old.level == new.level and not old.points_lps]
        removeNodes(same + empty)
        if others:
            results.replaceCount(volumeNode, None)
        return landmarks.addVertebra(volumeNode, new)


def protectEdits(volumeNode: Node, overwrite: bool) -> None:
    if not overwrite and results.hasEdits(volumeNode):
        raise _loss()


def _loss() -> OverwriteError:
    return OverwriteError(_("This replaces landmarks that you have placed, moved or renamed"))


def _isSame(old: Vertebra, new: Vertebra, named: bool) -> bool:
    if old.level == new.level and (named or not new.level):
        return True
    a, b = old.centre_lps, new.centre_lps
    return a is not None and b is not None and bool(np.linalg.norm(a - b) < _SAME_VERTEBRA_MM)


def _fitName(new: Vertebra, others: list[Vertebra]) -> tuple[Vertebra, list[str]]:
    """`new` under a name between its neighbours', and the names of `others`, which move down if there is no gap."""
    height = {id(v): centre[2] for v in (new, *others) if (centre := v.centre_lps) is not None}
    at = sum(height[id(old)] > height[id(new)] for old in others)
    ranks = [-1, *(LEVELS.index(old.level) for old in others), len(LEVELS)]
    if not new.level or ranks[at] < LEVELS.index(new.level) < ranks[at + 1]:
        return new, [old.level for old in others]
    place = usual_index(others[at - 1].level) + 1 if at else usual_index(others[0].level) - 1
    guess = USUAL_LEVELS[min(max(place, 0), len(USUAL_LEVELS) - 1)]
    row = Localization((*others[:at], replace(new, level=guess), *others[at:]))
    anchor = at - 1 if at else 1
    levels = [vertebra.level for vertebra in rename(row, anchor, row.vertebrae[anchor].level).vertebrae]
    return _inDoubt(new, levels.pop(at)), levels


def _inDoubt(vertebra: Vertebra, level: str) -> Vertebra:
    reasons = (Doubt("level-inserted"), *vertebra.point_doubts)
    return replace(vertebra, level=level, runner_up_level=vertebra.level, review_reasons=reasons)
