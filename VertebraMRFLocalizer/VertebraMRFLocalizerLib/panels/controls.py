"""Small builders, so that every panel's controls look and behave alike."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ctk
import qt

from vertebra_mrf.anatomy.levels import level_colour

Widget = Any
Need = tuple[object, str]
"""Something that must be true, and what to tell the user if it is not."""

WARNING_STYLE = "background: #fff3cd; color: #533f03;"
"""Legible in the light and the dark style alike."""

_LONGEST_MESSAGE = 400
_MOST_LINES = 5


class Command:
    """A button or a menu's entry, which says what is missing while it is disabled."""

    def __init__(self, widget: Widget, tip: str) -> None:
        self.widget, self.tip = widget, tip
        widget.toolTip = tip

    def require(self, *needs: Need) -> None:
        missing = [reason for met, reason in needs if not met]
        self.widget.enabled = not missing
        self.widget.toolTip = missing[0] if missing else self.tip


class Button(Command):
    """A `key` works only while the button shows."""

    def __init__(self, text: str, tip: str, action: Callable[[], None], *, key: str = "", main: bool = False) -> None:
        super().__init__(qt.QPushButton(f"{text} ({key})" if key else text), tip)
        self.widget.connect("clicked()", lambda: action())
        if key:
            self.widget.setShortcut(qt.QKeySequence(key))
        if main:
            self.widget.styleSheet = "QPushButton { font-weight: bold; }"


class Menu(Command):
    """A button that drops a menu."""

    def __init__(self, text: str, tip: str) -> None:
        super().__init__(qt.QPushButton(text), tip)
        self.menu = qt.QMenu(self.widget)
        self.menu.toolTipsVisible = True
        self.widget.setMenu(self.menu)


def entry(menu: Widget, text: str, tip: str, action: Callable[[], None]) -> Command:
    command = Command(menu.addAction(text), tip)
    command.widget.connect("triggered(bool)", lambda: action())
    return command


@contextmanager
def quietly(widget: Widget) -> Iterator[None]:
    """Change a widget without its taking that for the user's doing."""
    wasBlocked = widget.blockSignals(True)
    try:
        yield
    finally:
        widget.blockSignals(wasBlocked)


def row(*items: Command | Widget) -> Widget:
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for item in items:
        layout.addWidget(item.widget if isinstance(item, Command) else item)
    return holder


def form(*rows: tuple[str, Widget]) -> Widget:
    holder = qt.QWidget()
    layout = qt.QFormLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
    for title, field in rows:
        layout.addRow(title, field)
    return holder


def section(title: str, *widgets: Widget) -> Widget:
    box = ctk.ctkCollapsibleButton()
    box.text = title
    layout = qt.QVBoxLayout(box)
    for widget in widgets:
        layout.addWidget(widget)
    box.collapsed = True
    return box


def scrolling(widget: Widget) -> Widget:
    """In a low window a page scrolls by itself, and the progress, Cancel and errors above it stay."""
    area = qt.QScrollArea()
    area.widgetResizable = True
    area.setFrameShape(qt.QFrame.NoFrame)
    area.setWidget(widget)
    return area


def comboBox(letters: int = 8) -> Widget:
    """A long entry does not widen it."""
    box = qt.QComboBox()
    box.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
    box.minimumContentsLength = letters
    box.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
    return box


def label(text: str = "") -> Widget:
    """Plain text that wraps, so that a file name is never read as markup and never widens the panel."""
    widget = qt.QLabel(text)
    widget.setTextFormat(qt.Qt.PlainText)
    widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
    widget.wordWrap = True
    return widget


def warningLabel() -> Widget:
    widget = label()
    widget.styleSheet = f"QLabel {{ {WARNING_STYLE} border-radius: 3px; padding: 4px; }}"
    return widget


def showText(widget: Widget, lines: Sequence[str]) -> None:
    """A long path may break anywhere. What would push the panel off the screen is left to the tooltip."""
    text = "\n".join(lines[:_MOST_LINES] if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], "…"])
    if len(text) > _LONGEST_MESSAGE:
        text = f"{text[: _LONGEST_MESSAGE // 2]} … {text[-_LONGEST_MESSAGE // 2 :]}"
    widget.text = re.sub(r"\S{30,}", lambda word: "\u200b".join(word[0]), text)
    widget.toolTip = "" if text == "\n".join(lines) else paragraphs(lines)
    widget.visible = bool(lines)


def paragraphs(lines: Sequence[str], style: str = "") -> str:
    return "".join(f'<p style="margin: 0; {style}">{html.escape(line)}</p>' for line in lines)


class Details:
    """A box of a few lines that scrolls, so that the buttons below it never move."""

    def __init__(self, lines: int) -> None:
        self.widget = qt.QTextEdit()
        self.widget.readOnly = True
        self.widget.setFixedHeight(self.widget.fontMetrics().lineSpacing() * lines + 12)
        self._shown = ""

    def show(self, text: str) -> None:
        """`text` is made of `paragraphs`."""
        if text != self._shown:
            self._shown = text
            self.widget.setHtml(text)


def swatch(level: str) -> Any:
    return qt.QColor(*(round(255 * share) for share in level_colour(level)))


class Table:
    """Read-only rows of text, of which the user can choose one."""

    def __init__(self, headers: Sequence[str], chosen: Callable[[int], None] | None = None) -> None:
        self.widget = qt.QTableWidget()
        self.widget.setColumnCount(len(headers))
        self.widget.setHorizontalHeaderLabels(list(headers))
        self.widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self.widget.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        self.widget.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)  # it takes what room is left
        self.widget.wordWrap = False
        self.widget.minimumHeight = 90
        self.widget.verticalHeader().visible = False
        self.widget.verticalHeader().minimumSectionSize = 12
        self.widget.verticalHeader().defaultSectionSize = self.widget.fontMetrics().lineSpacing() + 4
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
                        item.setToolTip(paragraphs([text]))
                    self.widget.setItem(index, column, item)
            for column in range(self.widget.columnCount - 1):
                self.widget.resizeColumnToContents(column)
                self.widget.setColumnWidth(column, min(self.widget.columnWidth(column), 210))

    def choose(self, index: int) -> None:
        with quietly(self.widget):
            if index != self.current:
                self.widget.setCurrentCell(index, 0 if index >= 0 else -1)
