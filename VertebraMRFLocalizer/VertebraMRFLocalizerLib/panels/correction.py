"""The controls that review and correct the chosen vertebra."""

from slicer.i18n import tr as _

from vertebra_mrf.anatomy.levels import LEVELS
from VertebraMRFLocalizerLib.panels import controls
from VertebraMRFLocalizerLib.panels.controls import row
from VertebraMRFLocalizerLib.panels.following import Follower
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.result import ScanResult
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.panels.wording import pointState
from VertebraMRFLocalizerLib.scene import landmarks, views
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.results import isDerived


class Correction(Panel):
    def __init__(self, session: Session, follower: Follower) -> None:
        super().__init__(session, margin=0)
        self._follower = follower
        self._node: Node = None
        self._named: object = None
        self._states: dict[str, str] = {}
        self._dragged = ""

        self._next = self.button(_("Next to review"), _("Show the next doubtful vertebra."), self._onNext, key="N")
        self._reviewed = self.button(
            _("Looks right"), _("Clear this vertebra's doubts."), lambda: self.logic.markReviewed(self._node), key="L"
        )
        self._other = self.button(
            _("Other numbering"),
            _("Take the next likeliest count of the vertebrae. Pressing it again goes back."),
            lambda: self.logic.takeOtherNumbering(self.choices.volume),
            key="O",
        )
        self._level, self._point = controls.comboBox(3), controls.comboBox()
        self._level.addItems(list(LEVELS))
        self._point.toolTip = _("Choosing a point moves the slices through it.")
        self._point.connect("activated(int)", lambda index: session.attempt(self._onPoint))
        self._rename = self.button(
            _("Rename all to fit"),
            _("Give this vertebra that level; the others follow."),
            lambda: self.logic.renameVertebra(self._node, self._level.currentText),
        )
        self._delete = self.button(_("Delete"), _("Remove this false vertebra."), self._onDelete)
        self._pin = self.button(_("Pin"), _("Fix this point and solve for the others again."), self._onPin)
        self._unpin = self.button(_("Unpin"), _("Let the model place this point again."), self._onUnpin)
        self.stack(
            row(self._next, self._reviewed, self._other),
            controls.form(
                (_("This one is:"), row(self._level, self._rename, self._delete)),
                (_("Point:"), row(self._point, self._pin, self._unpin)),
            ),
        )

    @property
    def _code(self) -> str:
        return next(iter(list(self._states)[max(self._point.currentIndex, 0) :]), "")

    def show(self, result: ScanResult) -> None:
        self._node, chosen = result.node, result.vertebra
        self._level.enabled = self._point.enabled = chosen is not None
        if self._named != (named := (result.node, chosen and chosen.level)):
            self._named = named
            self._level.currentIndex = LEVELS.index(chosen.level) if chosen and chosen.level else -1
        self._showPoints(result)

        one = chosen is not None, _("Choose a vertebra in the table.")
        self._next.require((any(result.doubts.values()), _("No vertebra needs review.")))
        self._reviewed.require(one, (result.doubts.get(result.node), _("This vertebra is not marked for review.")))
        other = self.logic.getOtherNumbering(self.choices.volume)
        self._other.require((other, _("No other numbering is likely. Use Rename all to fit.")))
        self._delete.require(one)
        self._rename.require(one, (chosen and chosen.level, _("Free-named points have no level.")))
        for button in (self._pin, self._unpin):
            button.require(one, (chosen and chosen.points_lps, _("This vertebra has no points yet.")))

    def pointsMoved(self, node: Node) -> None:
        moved = landmarks.movedCodes(node)
        self.choices.vertebra, self._dragged = node, moved[-1]
        if self.choices.pinOnDrag:
            self.logic.pinMovedPoints(node, solve=False)
            self._solve(node, *moved)
        super().pointsMoved(node)

    def derivedPointsMoved(self, pointsRAS: dict[str, list[float]]) -> None:
        for code, pointRAS in pointsRAS.items():
            self.logic.pinPoint(self._node, code, pointRAS, solve=False)
            self._dragged = code

    def _showPoints(self, result: ScanResult) -> None:
        code, self._dragged = self._dragged or self._code, ""
        states = {mark.code: pointState(mark) for mark in result.vertebra.landmarks} if result.vertebra else {}
        if result.node is not None and self.choices.showDerivedPoints:
            states |= dict.fromkeys(self.logic.getDerivedPoints(result.node), _("derived"))
        if list(states.items()) != list(self._states.items()):
            self._states = states
            self._point.clear()
            self._point.addItems([f"{name}: {state}" for name, state in states.items()])
        if code in states:
            self._point.currentIndex = list(states).index(code)

    def _solve(self, node: Node, *codes: str) -> None:
        """The learned points do not depend on the derived ones."""
        if not landmarks.levelOf(node) or not all(map(isDerived, codes)):
            self._follower.refit(node)

    def _onNext(self) -> None:
        self.logic.showVertebra(self.logic.nextToReview(self.choices.volume, self._node))

    def _onPoint(self) -> None:
        points_lps = self.logic.getDerivedPoints(self._node) | self.logic.getVertebra(self._node).points_lps
        if self._code in points_lps:
            views.showPoint(self.choices.volume, points_lps[self._code])

    def _onPin(self) -> None:
        self.logic.pinPoint(self._node, self._code, solve=False)
        self._solve(self._node, self._code)

    def _onUnpin(self) -> None:
        self.logic.unpinPoint(self._node, self._code, solve=False)
        self._solve(self._node, self._code)

    def _onDelete(self) -> None:
        node = self._node
        self.session.attemptAsking(lambda overwrite: self.logic.deleteVertebra(node, overwrite=overwrite))
