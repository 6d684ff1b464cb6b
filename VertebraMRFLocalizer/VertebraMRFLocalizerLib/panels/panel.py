"""What the panels have in common: a page, and controls that are tied to the user's saved choices."""

from collections.abc import Callable, Sequence

import ctk
import qt
from slicer.i18n import tr as _

from VertebraMRFLocalizerLib.panels.controls import Button, Command, Need, Table, Widget, comboBox, entry, quietly
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.scene.nodes import Node

ANALYSE, ANNOTATE, BUILD, COHORT = 0, 1, 2, 5
"""The numbers by which scenes keep the open panel. Any other means the first."""


class Panel:
    def __init__(self, session: Session, margin: int = 4) -> None:
        self.session, self.logic, self.choices = session, session.logic, session.logic.choices
        self.widget = qt.QWidget()
        self._layout = qt.QVBoxLayout(self.widget)
        self._layout.setContentsMargins(margin, margin, margin, margin)
        self._layout.setSpacing(4)
        self._ties: list[tuple[Widget, str, Callable[[], object]]] = []

    def refresh(self) -> None:
        """Show the scene as it now is."""
        for widget, name, wanted in self._ties:
            if getattr(widget, name) != wanted():
                with quietly(widget):
                    setattr(widget, name, wanted())

    def pointsMoved(self, node: Node) -> None:
        """The user has placed or dragged a point while this panel was open."""
        self.logic.recordEdits(node)

    def stack(self, *items: Table | Widget) -> None:
        """Fill the page from the top. A table takes the spare room."""
        for item in items:
            if isinstance(item, Table):
                self._layout.addWidget(item.widget, 1)
            else:
                self._layout.addWidget(item)

    def button(self, text: str, tip: str, action: Callable[[], object], *, key: str = "", main: bool = False) -> Button:
        return Button(text, tip, lambda: self.session.attempt(action), key=key, main=main)

    def entry(self, menu: Widget, text: str, tip: str, action: Callable[[], object]) -> Command:
        return entry(menu, text, tip, lambda: self.session.attempt(action))

    def toggle(self, menu: Widget, choice: str, text: str, tip: str) -> Command:
        action = menu.addAction(text)
        action.checkable = True
        return Command(self._tie(action, "checked", "toggled(bool)", choice, tip), tip)

    def needsScan(self) -> Need:
        return self.choices.volume is not None, _("Load a scan first, or add the demo scan.")

    def needsIdle(self) -> Need:
        return not self.session.isBusy, _("Wait for the current work to end, or cancel it.")

    def checkBox(self, choice: str, text: str, tip: str) -> Widget:
        box = qt.QCheckBox(text)
        return self._tie(box, "checked", "toggled(bool)", choice, tip)

    def lineEdit(self, choice: str, placeholder: str, tip: str) -> Widget:
        edit = qt.QLineEdit()
        edit.placeholderText = placeholder
        return self._tie(edit, "text", "textChanged(QString)", choice, tip)

    def spinBox(self, choice: str, low: int, high: int, tip: str) -> Widget:
        box = qt.QSpinBox()
        box.setRange(low, high)
        return self._tie(box, "value", "valueChanged(int)", choice, tip)

    def pathEdit(self, choice: str, tip: str, *, fileToWrite: bool = False) -> Widget:
        """For a folder, by default. It has no name filter, since CTK would keep a half-typed name to itself."""
        kinds = ctk.ctkPathLineEdit
        edit = ctk.ctkPathLineEdit()
        edit.filters = kinds.Files | kinds.Writable if fileToWrite else kinds.Dirs
        edit.showHistoryButton = False
        edit.sizeAdjustPolicy = kinds.AdjustToMinimumContentsLength
        return self._tie(edit, "currentPath", "currentPathChanged(QString)", choice, tip)

    def comboBox(self, choice: str, options: Sequence[tuple[str, str]], tip: str) -> Widget:
        """`options` are values and their titles."""
        box, values = comboBox(), [value for value, _title in options]
        box.addItems([title for _value, title in options])
        box.toolTip = tip
        box.connect("currentIndexChanged(int)", lambda index: setattr(self.choices, choice, values[index]))
        self._ties.append((box, "currentIndex", lambda: values.index(getattr(self.choices, choice))))
        return box

    def _tie(self, widget: Widget, name: str, signal: str, choice: str, tip: str) -> Widget:
        widget.toolTip = tip
        widget.connect(signal, lambda value: setattr(self.choices, choice, value))
        self._ties.append((widget, name, lambda: getattr(self.choices, choice)))
        return widget
