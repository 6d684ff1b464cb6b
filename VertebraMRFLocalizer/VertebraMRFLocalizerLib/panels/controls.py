"""Small builders, so that every panel's controls look and behave alike."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ctk
import qt

from vertebra_mrf.anatomy.levels import level_colour

Widget = Any
Need = tuple[object, str]
"""Something that must be true, and what to tell the user if it is not."""


class Button:
    """A push button that says what is missing while it is disabled. A `key` works only while the button shows."""

    def __init__(self, text: str, tip: str, action: Callable[[], None], *, key: str = "", main: bool = False) -> None:
        self.tip = tip
        self.widget = qt.QPushButton(f"{text} ({key})" if key else text)
        self.widget.toolTip = tip
        self.widget.connect("clicked()", lambda: action())
        if key:
            self.widget.setShortcut(qt.QKeySequence(key))
        if main:
            self.widget.styleSheet = "QPushButton { font-weight: bold; }"
            self.widget.minimumHeight = 32

    def require(self, *needs: Need) -> None:
        missing = [reason for met, reason in needs if not met]
        self.widget.enabled = not missing
        self.widget.toolTip = missing[0] if missing else self.tip


@contextmanager
def quietly(widget: Widget) -> Iterator[None]:
    """Change a widget without its taking that for the user's doing."""
    wasBlocked = widget.blockSignals(True)
    try:
        yield
    finally:
        widget.blockSignals(wasBlocked)


def row(*items: Button | Widget) -> Widget:
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for item in items:
        layout.addWidget(item.widget if isinstance(item, Button) else item)
    return holder


def form(*rows: tuple[str, Widget]) -> Widget:
    holder = qt.QWidget()
    layout = qt.QFormLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
    for title, field in rows:
        layout.addRow(title, field)
    return holder


def section(title: str, *widgets: Widget, collapsed: bool = True) -> Widget:
    box = ctk.ctkCollapsibleButton()
    box.text = title
    layout = qt.QVBoxLayout(box)
    for widget in widgets:
        layout.addWidget(widget)
    box.collapsed = collapsed
    return box


def label(text: str = "") -> Widget:
    """Plain text that wraps, so that a file name is never read as markup."""
    widget = qt.QLabel(text)
    widget.setTextFormat(qt.Qt.PlainText)
    widget.wordWrap = True
    return widget


def warningLabel() -> Widget:
    """Legible in the light and the dark style alike."""
    widget = label()
    widget.styleSheet = "QLabel { background: #fff3cd; color: #533f03; border-radius: 3px; padding: 5px; }"
    return widget


def showText(widget: Widget, lines: Sequence[str]) -> None:
    widget.text = "\n".join(lines)
    widget.visible = bool(lines)


def swatch(level: str) -> Any:
    return qt.QColor(*(round(255 * share) for share in level_colour(level)))


class Table:
    """Read-only rows of text, of which the user can choose one."""

    def __init__(self, headers: Sequence[str], chosen: Callable[[int], None] | None = None, height: int = 170) -> None:
        self.widget = qt.QTableWidget()
        self.widget.setColumnCount(len(headers))
        self.widget.setHorizontalHeaderLabels(list(headers))
        self.widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self.widget.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        self.widget.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        self.widget.wordWrap = False
        self.widget.minimumHeight = height
        self.widget.verticalHeader().visible = False
        self.widget.verticalHeader().defaultSectionSize = 22
        self.widget.horizontalHeader().stretchLastSection = True
        self.widget.horizontalHeader().highlightSections = False
        self.widget.horizontalHeader().setDefaultAlignment(qt.Qt.AlignLeft)
        self._shown: object = None
        if chosen is not None:
            self.widget.connect("currentCellChanged(int,int,int,int)", lambda index: index >= 0 and chosen(index))
            self.widget.connect("cellClicked(int,int)", lambda index: chosen(index))

    @property
    def current(self) -> int:
        """The chosen row, or -1."""
        return self.widget.currentRow()

    def show(self, rows: Sequence[Sequence[str]], levels: Sequence[str] = ()) -> None:
        """`levels` give the rows their colours."""
        if (rows, levels) == self._shown:
            return
        self._shown = rows, levels
        with quietly(self.widget):
            self.widget.setRowCount(len(rows))
            for index, cells in enumerate(rows):
                for column, text in enumerate(cells):
                    item = qt.QTableWidgetItem(text)
                    if levels and not column:
                        item.setData(qt.Qt.DecorationRole, swatch(levels[index]))
                    if len(text) > 20:
                        item.setToolTip(text)
                    self.widget.setItem(index, column, item)
            for column in range(self.widget.columnCount - 1):
                self.widget.resizeColumnToContents(column)

    def choose(self, index: int) -> None:
        with quietly(self.widget):
            if index != self.current:
                self.widget.setCurrentCell(index, 0 if index >= 0 else -1)
