"""Placing landmarks by hand, with the model's help."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vertebra_mrf.anatomy.checks import annotation_warnings
from vertebra_mrf.anatomy.codes import STANDARD_CODES, THESIS_CODES
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra, as_point
from vertebra_mrf.anatomy.levels import USUAL_LEVELS, codes_at, parse_level, usual_index
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.labels import parse_label, vertebrae_of
from VertebraMRFLocalizerLib.logic.base import LogicBase
from VertebraMRFLocalizerLib.logic.correcting import withLandmarks, withoutLandmark
from VertebraMRFLocalizerLib.logic.jobs import Job, blocking
from VertebraMRFLocalizerLib.scene import landmarks, placing
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.nodes import Node, isInScene, volumeOf
from VertebraMRFLocalizerLib.scene.volumes import is2D, parentToWorld, requireImage, scanOf
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import Localize

_SUGGESTION_MARGIN_MM = 120.0
_PITCH_IN_HEIGHTS = 1.25  # a body and a disc
_SAME_BODY_MM = 30.0


class Annotating(LogicBase):
    def __init__(self) -> None:
        super().__init__()
        self._states: dict[tuple[Node, bytes], list[Vertebra]] = {}

    def annotationCodes(self, level: str, *, spinousTip: bool = False, names: Sequence[str] = ()) -> list[str]:
        """The points to place at a level, then any further `names`. The level `""` has only those."""
        extra = [parse_label(Vertebra(level, ()).label(name.strip())) for name in names if name.strip()]
        usual = codes_at(level, STANDARD_CODES if spinousTip else THESIS_CODES) if level else ()
        return list(dict.fromkeys([*usual, *(code for _level, code in extra)]))

    def startAnnotation(
        self, volumeNode: Node, level: str, *, spinousTip: bool = False, names: Sequence[str] = ()
    ) -> Node:
        """The level's point list, made if need be, with `annotationCodes` waiting to be placed."""
        requireImage(volumeNode)
        level = level and parse_level(level)
        codes = self.annotationCodes(level, spinousTip=spinousTip, names=names)
        if not codes:
            raise InputError(_("There are no points to place; choose another level, or type their names."))
        vertebrae_of([(code, None, "") for code in codes], "the point names")  # refuses two that differ only in case
        node = landmarks.nodeAt(volumeNode, level)
        if node is None:
            node = landmarks.addVertebra(volumeNode, Vertebra(level, ()), codes)
        else:
            self.recordEdits(node)
            vertebra = self.getVertebra(node)
            if set(landmarks.pendingCodes(node)) != set(codes) - {mark.code for mark in vertebra.landmarks}:
                placing.stopPlacing()
                landmarks.writeVertebra(node, vertebra, codes)
        self.recordEdits(node)
        return node

    def levelAfter(self, level: str) -> str | None:
        """The next level down, or None at the end."""
        below = USUAL_LEVELS[usual_index(level) + 1 :] if level else ()
        return below[0] if below else None

    def nextPoint(self, node: Node) -> str | None:
        """The code of the point that the next click places."""
        return next(iter(landmarks.pendingCodes(node)), None)

    def placePoints(self, node: Node) -> None:
        """Let clicks in the views place the remaining points, in order."""
        if (code := self.nextPoint(node)) is not None:
            placing.startPlacing(node, landmarks.codesOf(node).index(code), persistent=True)

    def recordEdits(self, node: Node) -> None:
        """Call after a click or a drag: the point becomes the user's own, and the step can be undone."""
        vertebra, states = self.getVertebra(node), self._history(node)
        if landmarks.movedCodes(node):
            landmarks.writeVertebra(node, vertebra)
        if not states or states[-1] != vertebra:
            states.append(vertebra)

    def skipPoint(self, node: Node, code: str | None = None) -> None:
        """Mark a point, by default the next, as not visible in this scan."""
        if (code := code or self.nextPoint(node)) is not None:
            self._edit(node, withLandmarks(self.getVertebra(node), [Landmark(code, None)]))

    def redoPoint(self, node: Node, code: str) -> None:
        """Take a point away, so that the next click places it again."""
        self._edit(node, withoutLandmark(self.getVertebra(node), code))
        self.placePoints(node)

    def undo(self, node: Node) -> None:
        """Take back the last step. In a reopened scene, which has no history, that is the last point in the list."""
        self.recordEdits(node)
        states = self._history(node)
        current = states.pop()
        if not states:
            states.append(replace(current, landmarks=current.landmarks[:-1]))
        self._write(node, replace(states.pop(), level=current.level))

    def acceptSuggestions(self, node: Node) -> None:
        """Make the vertebra's predicted points count as annotations."""
        vertebra = self.getVertebra(node)
        accepted = [replace(mark, origin="accepted") for mark in vertebra.landmarks if mark.origin == "predicted"]
        self._edit(node, withLandmarks(vertebra, accepted))

    def annotationWarnings(self, node: Node) -> tuple[Doubt, ...]:
        """Swapped points and implausible distances. A 2D image has no known orientation or scale, so it gets none."""
        vertebra = self.getVertebra(node)
        return () if is2D(volumeOf(node)) else annotation_warnings(vertebra.level, vertebra.points_lps)

    def isReadyForSuggestion(self, node: Node) -> bool:
        """Whether a vertebra has just its first two clicks."""
        vertebra = self.getVertebra(node)
        started = len(vertebra.points_lps) == 2 and self.nextPoint(node) is not None
        return started and bool(vertebra.level) and not is2D(volumeOf(node))

    def suggestJob(self, node: Node) -> Job[None]:
        """Fill in the points that the user has not placed, skipped or accepted, round those that they have."""
        volumeNode, vertebra = volumeOf(node), self.getVertebra(node)
        level = vertebra.level
        pins = {m.code: np.array(m.position_lps) for m in _confirmed(vertebra) if m.position_lps is not None}
        near = np.array(list(pins.values())) if pins and level else None
        task = Localize(self._modelPath(), level=level or None, pins_lps=pins) if pins else Localize(self._modelPath())

        def finish(found: Localization) -> None:
            if not isInScene(node):
                raise InputError(_("The point list was deleted, so the suggestion was dropped."))
            current = self.getVertebra(node)
            wanted = set(landmarks.codesOf(node)) - {mark.code for mark in _confirmed(current)}
            matches = [v for v in found.vertebrae if pins or v.level == level]
            marks = [m for v in matches[:1] for m in v.landmarks if m.code in wanted and m.position_lps is not None]
            if wanted and not marks:
                text = _("The model has no suggestion here; place two of the points, or choose another model.")
                raise InputError(text)
            self._edit(node, withLandmarks(current, [replace(m, origin="predicted", pinned=False) for m in marks]))

        return Job(Order(task, scanOf(volumeNode, near, _SUGGESTION_MARGIN_MM)), finish, volumeNode)

    suggest = blocking(suggestJob)

    def surveyJob(self, volumeNode: Node) -> Job[tuple[Vertebra, ...]]:
        """Where the bundled model finds the vertebrae, to aim the views by. Nothing is put into the scene."""
        return Job(Order(Localize(None), scanOf(volumeNode)), lambda found: found.vertebrae, volumeNode)

    def expectedVertebra(self, node: Node, surveyed: Sequence[Vertebra] = ()) -> Vertebra | None:
        """A guess at the whole of a vertebra that is being annotated. The user's names and points come first."""
        vertebra = self.getVertebra(node)
        posed = [found for found in surveyed if pose_of(found.points_lps)]
        if pose_of(vertebra.points_lps):
            guess = _nearest(posed, vertebra.centre_lps) or vertebra
            return withLandmarks(guess, [mark for mark in vertebra.landmarks if mark.position_lps])
        if vertebra.points_lps:
            return _nearest(posed, vertebra.centre_lps)
        for other in self.getLocalization(volumeOf(node)).vertebrae:
            step = usual_index(vertebra.level) - usual_index(other.level) if vertebra.level and other.level else 0
            if abs(step) == 1 and (pose := pose_of(other.points_lps)):
                height_mm = np.linalg.norm(other.points_lps["PS"] - other.points_lps["PI"])
                shift_lps = -step * _PITCH_IN_HEIGHTS * height_mm * pose.axes[:, 2]
                marks = (Landmark(code, as_point(point + shift_lps)) for code, point in other.points_lps.items())
                return _nearest(posed, pose.centre_lps + shift_lps) or Vertebra(vertebra.level, tuple(marks))
        return next((found for found in surveyed if found.level == vertebra.level and found.points_lps), None)

    def _history(self, node: Node) -> list[Vertebra]:
        """The states are in world coordinates, so they hold only while the list's transform stays as it was."""
        return self._states.setdefault((node, parentToWorld(node).tobytes()), [])

    def _edit(self, node: Node, vertebra: Vertebra) -> None:
        self.recordEdits(node)
        self._write(node, vertebra)

    def _write(self, node: Node, vertebra: Vertebra) -> None:
        """Place mode holds on to the point under the mouse, so it pauses while the list changes."""
        wasPlacing = placing.isPlacing(node)
        if wasPlacing:
            placing.stopPlacing()
        landmarks.writeVertebra(node, vertebra)
        self.recordEdits(node)
        if wasPlacing:
            self.placePoints(node)


def _nearest(vertebrae: Sequence[Vertebra], point_lps: Any) -> Vertebra | None:
    """The one whose body holds the point or has it at a corner, if any."""
    distances_mm = [(float(np.linalg.norm(v.centre_lps - point_lps)), n) for n, v in enumerate(vertebrae)]
    distance_mm, n = min(distances_mm, default=(math.inf, 0))
    return vertebrae[n] if distance_mm < _SAME_BODY_MM else None


def _confirmed(vertebra: Vertebra) -> list[Landmark]:
    return [mark for mark in vertebra.landmarks if mark.origin != "predicted"]
