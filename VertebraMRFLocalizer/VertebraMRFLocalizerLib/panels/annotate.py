"""The Annotate panel: place a level's points in order, and add the scan to a data set."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from vertebra_mrf.anatomy.levels import LEVELS
from VertebraMRFLocalizerLib.panels import controls
from VertebraMRFLocalizerLib.panels.aiming import Aim
from VertebraMRFLocalizerLib.panels.controls import form, row
from VertebraMRFLocalizerLib.panels.diagram import Diagram
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.panels.wording import pointHint, pointName, pointState
from VertebraMRFLocalizerLib.scene import landmarks, placing, views
from VertebraMRFLocalizerLib.scene.nodes import Node


class AnnotatePanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._codes: list[str] = []
        self._aim = Aim(session)
        levels = [*((level, level) for level in LEVELS[1:]), ("", _("Other anatomy"))]
        self._level = self.comboBox("level", levels, _("The vertebra to annotate, or your own points on any image."))
        self._level.connect("currentIndexChanged(int)", lambda index: placing.stopOwnPlacing())
        spinous = self.checkBox("spinousTip", _("Spinous tip too"), _("An optional seventh point."))
        names = self.lineEdit(
            "freeNames", _("Optional, separated by commas"), _("Your own landmarks, placed after the usual ones.")
        )
        self._diagram = Diagram()
        self._prompt, self._hint, self._warnings = controls.label(), controls.label(), controls.warningLabel()
        self._prompt.styleSheet = "QLabel { font-weight: bold; }"
        self._table = controls.Table([_("Point"), _("Name"), _("State")], self._onRow)

        self._place = self.button(
            _("Place"), _("Start or stop placing points by clicks."), self._onPlace, key="P", main=True
        )
        self._place.widget.checkable = True
        self._skip = self._step(_("Skip"), _("The next point cannot be seen in this scan."), self.logic.skipPoint, "K")
        self._undo = self._step(_("Undo"), _("Take back the last step."), self.logic.undo, "U")
        self._redo = self._step(_("Redo point"), _("Place the point chosen in the table again."), self._redoPoint, "E")
        self._suggest = self.button(
            _("Suggest"), _("Fill in the other points from the model."), self._onSuggest, key="M"
        )
        self._accept = self._step(
            _("Accept"), _("Count the suggested points as annotations."), self.logic.acceptSuggestions, "A"
        )
        self._nextLevel = self.button(_("Next level"), _("Go on with the vertebra below."), self._onNextLevel, key="N")

        self._name = qt.QLineEdit()
        self._name.placeholderText = _("Automatic")
        self._name.toolTip = _("Left empty, a new case gets the next free number, and a reopened case keeps its name.")
        self._save = self.button(
            _("Add to data set"), _("Save the scan and its placed or accepted points."), self._onSave
        )
        self.stack(
            form((_("Level:"), row(self._level, spinous)), (_("Own points:"), names)),
            row(self._place, self._nextLevel, self._suggest, self._accept),
            row(self._skip, self._undo, self._redo),
            self._prompt,
            self._hint,
            self._warnings,
            row(self._diagram.widget),
            self._table,
            self.checkBox("suggestRest", _("Suggest the rest after two clicks"), _("It uses the current model.")),
            form(
                (_("Data set:"), self.pathEdit("dataset", _("The folder of scans and their landmarks."))),
                (_("Case name:"), row(self._name, self._save)),
            ),
        )

    @property
    def node(self) -> Node:
        """The chosen level's point list, or None before it has one."""
        return landmarks.nodeAt(self.choices.volume, self.choices.level)

    def refresh(self) -> None:
        super().refresh()
        node, level = self.node, self.choices.level
        wanted = self.logic.annotationCodes(level, spinousTip=self.choices.spinousTip, names=self._names())
        marks = {} if node is None else {mark.code: mark for mark in self.logic.getVertebra(node).landmarks}
        self._codes = list(dict.fromkeys([*([] if node is None else landmarks.codesOf(node)), *wanted]))
        nextCode = next((code for code in self._codes if code not in marks), None)
        suggested = [code for code, mark in marks.items() if mark.origin == "predicted" and mark.position_lps]

        if level:
            self._aim.prepare(self.choices.volume)
        self._diagram.widget.visible = bool(level)
        self._diagram.show(self._codes, set(marks) - set(suggested), nextCode)
        self._prompt.text = self._promptText(nextCode, bool(suggested))
        self._hint.text = pointHint(nextCode or "")
        controls.showText(self._warnings, () if node is None else self.logic.annotationWarnings(node))
        self._table.show([[code, pointName(code), pointState(marks.get(code))] for code in self._codes])
        self._place.widget.checked = placing.isPlacing(node)

        scan, named = self.needsScan(), (self._codes, _("Type the names of your points first."))
        remaining, started = (nextCode, _("All points are placed.")), (marks, _("Place a point first."))
        self._place.require(scan, named, remaining)
        self._skip.require(scan, named, remaining)
        self._undo.require(scan, started)
        self._redo.require(scan, started)
        self._suggest.require(scan, named, self.needsIdle())
        self._accept.require(scan, (suggested, _("There are no suggested points.")))
        self._nextLevel.require(scan, (self.logic.levelAfter(level), _("There is no level below this one.")))
        annotated = self.logic.getAnnotations(self.choices.volume).vertebrae, _("Place or accept some points first.")
        self._save.require(
            scan, annotated, (self.choices.dataset, _("Choose the data set's folder.")), self.needsIdle()
        )

    def pointsMoved(self, node: Node) -> None:
        wasClicked = not set(landmarks.movedCodes(node)) & set(landmarks.writtenCodes(node))
        super().pointsMoved(node)
        if wasClicked:
            self._aim.afterClick(node)
        wanted = self.choices.suggestRest and placing.isPlacing(node) and not self.session.isBusy
        if wanted and self.logic.isReadyForSuggestion(node):
            self._suggestFor(node)

    def _promptText(self, nextCode: str | None, suggested: bool) -> str:
        if nextCode is not None:
            return _("Next: {point}").format(point=f"{self.choices.level} {pointName(nextCode)}".strip())
        if suggested:
            return _("Drag any suggested point that is off, then Accept.")
        return _("All points are placed.") if self._codes else _("Type the names of your points.")

    def _names(self) -> list[str]:
        return self.choices.freeNames.split(",")

    def _begin(self) -> Node:
        choices = self.choices
        return self.logic.startAnnotation(
            choices.volume, choices.level, spinousTip=choices.spinousTip, names=self._names()
        )

    def _step(self, text: str, tip: str, action: Callable[[Node], None], key: str) -> controls.Button:
        return self.button(text, tip, lambda: action(self._begin()), key=key)

    def _onPlace(self) -> None:
        if placing.isPlacing(self.node):
            placing.stopPlacing()
        else:
            self._startPlacing()

    def _startPlacing(self) -> None:
        node = self._begin()
        self.logic.placePoints(node)
        self._aim.begin(node)

    def _onRow(self, index: int) -> None:
        points = {} if self.node is None else self.logic.getVertebra(self.node).points_lps
        if self._codes[index] in points:
            views.showPoint(self.choices.volume, points[self._codes[index]])

    def _redoPoint(self, node: Node) -> None:
        chosen = self._table.current
        self.logic.redoPoint(
            node, self._codes[chosen] if chosen >= 0 else self.logic.getVertebra(node).landmarks[-1].code
        )

    def _onNextLevel(self) -> None:
        self.choices.level = self.logic.levelAfter(self.choices.level) or self.choices.level
        self._table.choose(-1)
        self._startPlacing()

    def _onSuggest(self) -> None:
        self._suggestFor(self._begin())

    def _suggestFor(self, node: Node) -> None:
        fromNothing = not self.logic.getVertebra(node).points_lps
        self.session.start(
            _("Suggesting…"),
            lambda overwrite: self.logic.suggestJob(node),
            lambda nothing: self.logic.showVertebra(node) if fromNothing else None,
        )

    def _onSave(self) -> None:
        volumeNode, folder, name = self.choices.volume, self.choices.dataset, self._name.text.strip()

        def done(text: str) -> None:
            self._name.text = ""
            self.session.say(text)

        self.session.start(
            _("Saving…"),
            lambda overwrite: self.logic.saveCaseJob(volumeNode, folder, name, overwrite=overwrite),
            lambda report: done(report.text),
        )
