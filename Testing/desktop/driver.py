"""A user of the module inside desktop Slicer, who also notes how long the window is held and what goes wrong."""

import re
import sys
import time
import traceback
from contextlib import contextmanager

import numpy as np
import qt
import slicer

from VertebraMRFLocalizerLib.panels import desktop

MODULE = "VertebraMRFLocalizer"
WINDOW_SIZE, PANEL_WIDTH = (1600, 964), 460


class Driver:
    """`answers` go to the next dialogs. `pauses` has, by step, the longest time for which no event was handled."""

    def __init__(self):
        self.answers, self.errors, self.pauses = [], [], {}
        self._step, self._last = "", time.perf_counter()
        sys.excepthook = lambda *error: self.errors.append("".join(traceback.format_exception(*error)))
        slicer.util.confirmYesNoDisplay = desktop.chooseFolder = desktop.chooseFile = lambda *_: self.answers.pop(0)
        self._heart = qt.QTimer()
        self._heart.connect("timeout()", self._beat)
        self._heart.start(10)
        self.window = slicer.util.mainWindow()
        self.window.showNormal()
        self.window.resize(*WINDOW_SIZE)
        slicer.util.setPythonConsoleVisible(False)
        slicer.util.setStatusBarVisible(False)
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        self.window.resizeDocks(
            [slicer.util.findChild(self.window, "PanelDockWidget")], [PANEL_WIDTH], qt.Qt.Horizontal
        )
        self.idle(0.5)
        with self.step("Open the module"):
            slicer.util.selectModule(MODULE)

    @property
    def module(self):
        return slicer.util.getModuleWidget(MODULE)

    @property
    def logic(self):
        return self.module.logic

    @contextmanager
    def step(self, name):
        """It ends when the module has nothing left to do."""
        print(name, flush=True)
        self._step, self._last = name, time.perf_counter()
        yield
        self.wait()
        self._step = ""
        assert not self.errors, self.errors[0]

    def _beat(self):
        now = time.perf_counter()
        if self._step:
            self.pauses[self._step] = max(self.pauses.get(self._step, 0), now - self._last)
        self._last = now

    def idle(self, seconds):
        loop = qt.QEventLoop()
        qt.QTimer.singleShot(round(1000 * seconds), lambda: loop.quit())
        loop.exec_()

    def until(self, condition, seconds=900):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self.text
            assert not self.errors, self.errors[0]
            self.idle(0.01)

    def wait(self):
        self.idle(0.03)
        self.until(lambda: self.module.workbench.isSettled)

    def shown(self, cls):
        return [widget for widget in self.module.parent.findChildren(cls) if widget.visible]

    @property
    def text(self):
        texts = [label.text.replace("\u200b", "") for label in self.shown(qt.QLabel)]
        return "\n".join(texts + [box.plainText for box in self.shown(qt.QTextEdit)])

    def button(self, text):
        (button,) = [b for b in self.shown(qt.QAbstractButton) if re.sub(r" \(.\)$", "", b.text) == text]
        return button

    def click(self, text, *answers):
        button = self.button(text)
        assert button.enabled, f"{text} is disabled: {button.toolTip}"
        assert not button.visibleRegion().isEmpty(), f"{text} is off the screen"
        self.answers += answers
        button.click()

    def pick(self, button, *path, answers=()):
        menu = self.button(button).menu()
        for text in path:
            (action,) = [action for action in menu.actions() if action.text == text]
            menu = action.menu()
        assert action.enabled, f"{path} is disabled: {action.toolTip}"
        self.answers += answers
        action.trigger()

    def open_panel(self, title):
        (tabs,) = self.shown(qt.QTabWidget)
        tabs.currentIndex = [tabs.tabText(n) for n in range(tabs.count)].index(title)

    @property
    def rows(self):
        (table,) = self.shown(qt.QTableWidget)
        return [[table.item(r, c).text() for c in range(table.columnCount)] for r in range(table.rowCount)]

    def click_row(self, first_cell):
        (table,) = self.shown(qt.QTableWidget)
        table.setCurrentCell([cells[0] for cells in self.rows].index(first_cell), 0)

    def mouse(self, *points_lps, view="Yellow"):
        """Click at one point, or drag through several, with events that go through Qt."""
        widget = slicer.app.layoutManager().sliceWidget(view)
        node, target = widget.mrmlSliceNode(), widget.sliceView().VTKWidget()
        points_ras = np.array(points_lps) * (-1, -1, 1)
        node.JumpSliceByOffsetting(*points_ras[0])
        widget.sliceView().forceRender()
        to_xy = np.linalg.inv(slicer.util.arrayFromVTKMatrix(node.GetXYToRAS()))
        pixels = (points_ras @ to_xy[:2, :3].T + to_xy[:2, 3]) / target.devicePixelRatioF()
        places = [qt.QPointF(x, target.height - 1 - y) for x, y in np.rint(pixels).tolist()]
        none, left, kinds = qt.Qt.NoButton, qt.Qt.LeftButton, qt.QEvent
        for kind, place, button, held in (
            (kinds.MouseMove, places[0], none, none),
            (kinds.MouseButtonPress, places[0], left, left),
            *((kinds.MouseMove, place, none, left) for place in places[1:]),
            (kinds.MouseButtonRelease, places[-1], left, none),
        ):
            self.idle(0.02)
            slicer.app.sendEvent(target, qt.QMouseEvent(kind, place, button, held, qt.Qt.NoModifier))

    def cut_off(self):
        """The buttons and messages that one would have to scroll to."""
        widgets = [w for w in self.shown(qt.QPushButton) + self.shown(qt.QLabel) if w.text]
        return [w.text for w in widgets if w.visibleRegion().boundingRect().size() != w.size]

    def picture(self, path, *, panel_only=False):
        """Of a panel on which nothing is cut off."""
        self.idle(0.3)
        slicer.util.forceRenderAllViews()
        widget = slicer.util.findChild(self.window, "PanelDockWidget") if panel_only else self.window
        widget.grab().save(str(path))
        assert not self.cut_off(), self.cut_off()


def run(main):
    """Call `main(driver, *arguments)` once Slicer has started, and quit with its outcome."""

    def guarded():
        try:
            main(Driver(), *sys.argv[1:])
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
            slicer.util.exit(1)
        else:
            slicer.util.exit(0)

    qt.QTimer.singleShot(0, guarded)
