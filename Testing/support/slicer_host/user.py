"""A user at the module's window, who sees only what is on the screen and has a mouse and a keyboard."""

import re
import time

from PySide6 import QtCore, QtWidgets
from PySide6.QtTest import QTest

from support.slicer_host import widgets

_LEFT = QtCore.Qt.LeftButton


class User:
    def __init__(self, desktop):
        self.desktop = desktop
        self.module, self.window = desktop.open_module()
        self.logic = self.module.logic
        self.settle()

    def leave(self):
        self.desktop.close_module(self.module, self.window)

    def settle(self):
        """Let the module's timers run."""
        for _round in range(2):
            QTest.qWait(15)

    def wait(self, seconds=600):
        """Until nothing is being worked on any more."""
        deadline = time.monotonic() + seconds
        self.settle()
        while not self.module.workbench.isSettled:
            assert time.monotonic() < deadline, self.text
            self.settle()

    def wait_for_job(self, seconds=600):
        """Until what the user has started is done. Segments and findings may still be on their way."""
        deadline = time.monotonic() + seconds
        while self.module.workbench.session.isBusy:
            assert time.monotonic() < deadline, self.text
            QTest.qWait(2)

    def reload(self):
        self.module = self.desktop.reload(self.module)
        self.settle()

    def shown(self, cls):
        return [widget for widget in self.window.findChildren(cls) if widget.isVisible()]

    @property
    def text(self):
        texts = [label.text().replace("\u200b", "") for label in self.shown(QtWidgets.QLabel)]
        return "\n".join(texts + [box.toPlainText() for box in self.shown(QtWidgets.QTextEdit)])

    def cut_off(self):
        """The texts of the buttons, messages and tabs that one would have to scroll to."""
        widgets = [w for w in self.shown(QtWidgets.QPushButton) + self.shown(QtWidgets.QLabel) if w.text()]
        hidden = [w.text() for w in widgets if w.visibleRegion().boundingRect().size() != w.size()]
        (bar,) = self.shown(QtWidgets.QTabBar)
        room = bar.visibleRegion().boundingRect()
        return hidden + [bar.tabText(n) for n in range(bar.count()) if not room.contains(bar.tabRect(n).center())]

    def button(self, text):
        (button,) = [b for b in self.shown(QtWidgets.QAbstractButton) if re.sub(r" \(.\)$", "", b.text()) == text]
        return button

    def click(self, text, *answers):
        """`answers` are for the dialogs that follow."""
        button = self.button(text)
        assert button.isEnabled(), f"{text} is disabled: {button.toolTip()}"
        assert not button.visibleRegion().isEmpty(), f"{text} is off the screen"
        self.desktop.answers += answers
        QTest.mouseClick(button, _LEFT, pos=QtCore.QPoint(8, button.height() // 2))
        self.settle()

    def run(self, text, *answers):
        self.click(text, *answers)
        self.wait()

    def entry(self, button, *path):
        """The entry of a button's menu, through any submenu."""
        menu = self.button(button).menu()
        for text in path:
            (action,) = [action for action in menu.actions() if action.text() == text]
            menu = action.menu()
        return action

    def pick(self, button, *path, answers=()):
        action = self.entry(button, *path)
        assert action.isEnabled(), f"{path} is disabled: {action.toolTip()}"
        self.desktop.answers += answers
        action.trigger()
        self.wait()

    def press(self, key):
        QTest.keyClick(self.window, key.lower())
        QTest.qWait(150)  # a button's shortcut is an animated click
        self.settle()

    def open_panel(self, title):
        (bar,) = self.shown(QtWidgets.QTabBar)
        index = [bar.tabText(n) for n in range(bar.count())].index(title)
        QTest.mouseClick(bar, _LEFT, pos=bar.tabRect(index).center())
        self.wait()

    def field(self, title, cls):
        """The control of a class in the form row with this title."""
        (label,) = [label for label in self.shown(QtWidgets.QLabel) if label.text() == title]
        field = label.buddy()
        return field if isinstance(field, cls) else field.findChild(cls)

    def type(self, title, text):
        edit = self.field(title, QtWidgets.QLineEdit)
        edit.selectAll()
        QTest.keyClick(edit, QtCore.Qt.Key_Delete)
        QTest.keyClicks(edit, str(text))
        QTest.keyClick(edit, QtCore.Qt.Key_Return)
        self.wait()

    def choose(self, title, start):
        """Pick the entry of a list that starts with some text."""
        box = self.field(title, QtWidgets.QComboBox)
        index = box.findText(start, QtCore.Qt.MatchStartsWith)
        assert index >= 0, f"{title} has no {start}"
        while box.currentIndex() != index:
            QTest.keyClick(box, QtCore.Qt.Key_Down if box.currentIndex() < index else QtCore.Qt.Key_Up)
        self.settle()

    def chosen(self, title):
        return self.field(title, QtWidgets.QComboBox).currentText()

    def select_scan(self, node):
        self.shown(widgets.qMRMLNodeComboBox)[0].setCurrentNode(node)
        self.settle()

    @property
    def rows(self):
        (table,) = self.shown(QtWidgets.QTableWidget)
        return [[table.item(r, c).text() for c in range(table.columnCount())] for r in range(table.rowCount())]

    def click_row(self, first_cell):
        (table,) = self.shown(QtWidgets.QTableWidget)
        item = table.item([cells[0] for cells in self.rows].index(first_cell), 0)
        table.scrollToItem(item)
        QTest.mouseClick(table.viewport(), _LEFT, pos=table.visualItemRect(item).center())
        self.settle()

    def click_at(self, point_lps, view=None):
        (view or self.desktop.sagittal).click(point_lps * (-1, -1, 1))
        self.settle()

    def drag(self, start_lps, stop_lps):
        self.desktop.sagittal.drag(start_lps * (-1, -1, 1), stop_lps * (-1, -1, 1))
        self.settle()
