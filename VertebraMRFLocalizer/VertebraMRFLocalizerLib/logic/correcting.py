"""Correcting a vertebra's points."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.errors import InputError
from VertebraMRFLocalizerLib.logic.base import LogicBase
from VertebraMRFLocalizerLib.logic.jobs import Job
from VertebraMRFLocalizerLib.scene import findings, landmarks
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.nodes import Node, isInScene, volumeOf
from VertebraMRFLocalizerLib.scene.results import forgetDismissed, isDerived
from VertebraMRFLocalizerLib.scene.volumes import scanOf, toLps
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import Refit

_REFIT_MARGIN_MM = 50.0


class Correcting(LogicBase):
    """With `solve=False`, these methods leave the solving to a later `refitJob`."""

    def getDerivedPoints(self, node: Node) -> dict[str, np.ndarray]:
        """By code, in LPS: the vertebra's derived points as last measured, without those that its list holds."""
        vertebra, found = self.getVertebra(node), findings.readFindings(volumeOf(node))
        derived = found.levels[vertebra.level].derived_lps if found and vertebra.level in found.levels else {}
        return {code: np.array(point) for code, point in derived.items() if code not in landmarks.codesOf(node)}

    def pinPoint(self, node: Node, code: str, pointRAS: Sequence[float] | None = None, *, solve: bool = True) -> None:
        """Fix a point where it is, or at `pointRAS`, and solve for the vertebra's predicted points again."""
        vertebra = self.getVertebra(node)
        if pointRAS is not None:
            mark = Landmark(code, as_point(toLps(volumeOf(node), np.array(pointRAS))))
        elif code in (derived := self.getDerivedPoints(node)):
            mark = Landmark(code, as_point(derived[code]), "accepted")
        elif (mark := _placed(vertebra, code)).origin == "predicted":
            mark = replace(mark, origin="accepted")
        landmarks.writeVertebra(node, withLandmarks(vertebra, [replace(mark, pinned=True)]))
        self._solveIf(solve and not isDerived(code), node)

    def unpinPoint(self, node: Node, code: str, *, solve: bool = True) -> None:
        """Give a point back to the model, and solve again."""
        vertebra = self.getVertebra(node)
        if vertebra.level and isDerived(code):
            codes = [other for other in landmarks.codesOf(node) if other != code]
            landmarks.writeVertebra(node, withoutLandmark(vertebra, code), codes)
            return
        mark = replace(_placed(vertebra, code), origin="predicted", pinned=False)
        landmarks.writeVertebra(node, withLandmarks(vertebra, [mark]))
        self._solveIf(solve, node)

    def pinMovedPoints(self, node: Node, *, solve: bool = True) -> bool:
        """Pin whatever was just dragged, and solve again. False if nothing had moved."""
        vertebra = self.getVertebra(node)
        pins = [replace(_placed(vertebra, code), pinned=True) for code in landmarks.movedCodes(node)]
        if pins:
            landmarks.writeVertebra(node, withLandmarks(vertebra, pins))
            self._solveIf(solve and not all(isDerived(pin.code) for pin in pins), node)
        return bool(pins)

    def refitJob(self, node: Node) -> Job[None] | None:
        """Solve round every point that the user placed or accepted. None if no point is left to the model.

        If the vertebra is changed meanwhile, the result is dropped.
        """
        vertebra = self.getVertebra(node)
        learned = [mark for mark in vertebra.landmarks if not (vertebra.level and isDerived(mark.code))]
        free = {mark.code for mark in learned if mark.origin == "predicted"}
        if not free or not vertebra.points_lps:
            return None
        held = (replace(m, pinned=True) if m.code not in free and m.position_lps else m for m in learned)
        scan = scanOf(volumeOf(node), np.array(list(vertebra.points_lps.values())), _REFIT_MARGIN_MM)

        def finish(solved: Vertebra) -> None:
            if isInScene(node) and self.getVertebra(node) == vertebra:
                reasons = vertebra.level_doubts + solved.point_doubts
                moved = withLandmarks(vertebra, [mark for mark in solved.landmarks if mark.code in free])
                landmarks.writeVertebra(node, replace(moved, confidence=solved.confidence, review_reasons=reasons))
                forgetDismissed(node)  # nobody has seen the segment that follows from these points

        task = Refit(self._modelPath(), replace(vertebra, landmarks=tuple(held)))
        return Job(Order(task, scan), finish, volumeOf(node))

    def _solveIf(self, wanted: bool, node: Node) -> None:
        if wanted and (job := self.refitJob(node)):
            job.run()


def withLandmarks(vertebra: Vertebra, marks: Sequence[Landmark]) -> Vertebra:
    """`marks` in place of the landmarks with the same codes, or else added."""
    return replace(vertebra, landmarks=tuple({mark.code: mark for mark in (*vertebra.landmarks, *marks)}.values()))


def withoutLandmark(vertebra: Vertebra, code: str) -> Vertebra:
    return replace(vertebra, landmarks=tuple(mark for mark in vertebra.landmarks if mark.code != code))


def _placed(vertebra: Vertebra, code: str) -> Landmark:
    if code not in vertebra.points_lps:
        raise InputError(_("{point} has no position; place it in Annotate first.").format(point=vertebra.label(code)))
    return next(mark for mark in vertebra.landmarks if mark.code == code)
