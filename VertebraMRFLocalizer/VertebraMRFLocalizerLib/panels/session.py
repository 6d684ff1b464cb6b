"""Running the user's actions: one job at a time, with progress, questions, and errors as plain messages."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from vertebra_mrf.errors import InputError
from vertebra_mrf.workers.process import WorkerError
from VertebraMRFLocalizerLib.logic.jobs import Job, OverwriteError, ScanGoneError
from VertebraMRFLocalizerLib.logic.lanes import SHARED
from VertebraMRFLocalizerLib.logic.module import VertebraMRFLocalizerLogic
from VertebraMRFLocalizerLib.panels import controls
from VertebraMRFLocalizerLib.scene.nodes import Node, showOnlyResultsOf

_POLL_MS, _LONG_POLL_MS = 12, 100


@dataclass(frozen=True, eq=False)
class _Chore:
    """A job that nobody clicked for. With a `title` it shows progress and errors, and else neither."""

    job: Job[Any]
    done: Callable[[Any], object]
    title: str


class Session:
    def __init__(self, logic: VertebraMRFLocalizerLogic, changed: Callable[[], None]) -> None:
        self.logic, self._changed = logic, changed
        self.job: Job[Any] | None = None
        self.chores: dict[str, _Chore] = {}
        self._title = ""
        self._done: Callable[[Any], object] = self.say
        self._again: Callable[[bool], object] = bool
        self._about: Node = None
        self._isPolling = self._holdsViews = False
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._poll)

        self._message, self._problem, self._bar = controls.label(), controls.warningLabel(), qt.QProgressBar()
        self._bar.setRange(0, 100)
        self._bar.setFixedWidth(80)
        self._cancel = controls.Button(_("Cancel"), _("Stop the work now."), lambda: self.cancel(_("Cancelled.")))
        self._running = controls.row(self._bar, self._cancel)
        self._running.setSizePolicy(qt.QSizePolicy.Fixed, qt.QSizePolicy.Fixed)
        self.widget = controls.row(self._message, self._problem, self._running)
        self.widget.layout().setStretch(0, 1)
        self.widget.layout().setStretch(1, 1)
        # Whether busy or not, so that the buttons below stay put.
        self.widget.minimumHeight = 2 * self._message.fontMetrics().lineSpacing() + 2
        self._running.visible = False
        self.say("")

    @property
    def isBusy(self) -> bool:
        return self.job is not None

    @property
    def isFinishing(self) -> bool:
        """Whether the scene holds half of a result."""
        return any(job.isFinishing for job in self._jobs())

    def say(self, text: str) -> None:
        """A message is about the scan that is chosen now, and goes when another is."""
        self._about = self.logic.choices.volume
        controls.showText(self._message, text.splitlines())
        controls.showText(self._problem, [])

    def warn(self, text: str) -> None:
        self.say("")
        controls.showText(self._problem, text.splitlines())

    def followScan(self) -> None:
        if self._about is not self.logic.choices.volume:
            self.say(self._title if self.isBusy else "")

    def attempt(self, action: Callable[[], object]) -> None:
        """Do something for the user, and tell them if it cannot be done."""
        self.attemptAsking(lambda overwrite: action())

    def attemptAsking(self, action: Callable[[bool], object]) -> None:
        """`action(overwrite)` is tried with False, and again with True if it needs the user's consent and gets it."""
        controls.showText(self._problem, [])
        self._guard(lambda: action(False), action)
        self._changed()

    def start(self, title: str, makeJob: Callable[[bool], Job[Any]], done: Callable[[Any], object]) -> None:
        """Run `makeJob(overwrite)` in the worker, then call `done` with its result."""

        def begin(overwrite: bool) -> None:
            if self.isBusy:
                raise InputError(_("Wait for the current work to end, or cancel it."))
            job = makeJob(overwrite)
            job.start()
            self.job, self._title, self._done, self._again = job, title, done, begin
            self.say(title)
            self._showProgress()

        self.attemptAsking(begin)

    def startChore(self, name: str, job: Job[Any], done: Callable[[Any], object] = bool, title: str = "") -> None:
        """Run a job beside the user's own. The caller sees to it that no other has this name."""
        job.start()
        self.chores[name] = _Chore(job, done, title)
        self._showProgress()

    def cancel(self, reason: str) -> None:
        """Stop what the progress bar shows."""
        self._stop([self.job] if self.job else self._shownJobs())
        self.say(reason)

    def stopAll(self) -> None:
        self._stop(self._jobs())

    def sceneClosing(self) -> None:
        """Work that only writes files, such as building a model, goes on."""
        wasWorking = self.job is not None and self.job.volumeNode is not None
        self._stop([job for job in self._jobs() if job.volumeNode is not None or job.isFinishing])
        if not self.isBusy:
            self.say(_("The scene was closed, so the work on its scan was stopped.") if wasWorking else "")
        self._about = None

    def _jobs(self) -> list[Job[Any]]:
        return [*filter(None, [self.job]), *(chore.job for chore in self.chores.values())]

    def _shownJobs(self) -> list[Job[Any]]:
        return [*filter(None, [self.job]), *(chore.job for chore in self.chores.values() if chore.title)]

    def _stop(self, jobs: list[Job[Any]]) -> None:
        for job in jobs:
            job.cancel()
        self._forgetEnded()

    def _forgetEnded(self) -> None:
        before = len(self._jobs())
        self.job = self.job if self.job is not None and self.job.isRunning else None
        self.chores = {name: chore for name, chore in self.chores.items() if chore.job.isRunning}
        self._showProgress()
        if self._holdsViews != self.isFinishing:  # or the views would be drawn after every step
            self._holdsViews = self.isFinishing
            (slicer.app.pauseRender if self._holdsViews else slicer.app.resumeRender)()
        if len(self._jobs()) < before:
            self._changed()

    def _showProgress(self) -> None:
        shown, jobs = self._shownJobs(), self._jobs()
        self._running.visible = bool(shown)
        self._bar.value = round(100 * shown[0].share) if shown else 0
        self._bar.toolTip = next((chore.title for chore in self.chores.values() if chore.title), "")
        interval = _LONG_POLL_MS if all(job.isLong for job in jobs) else _POLL_MS
        if not jobs:
            self._timer.stop()
        elif not self._timer.isActive() or self._timer.interval != interval:
            self._timer.start(interval)

    def _poll(self) -> None:
        if self._isPolling:  # a question is open
            return
        self._isPolling = True
        try:
            for chore in list(self.chores.values()):
                self._guard(partial(self._stepChore, chore), None)
            self._guard(self._step, self._again)
        finally:
            self._isPolling = False

    def _hasEnded(self, job: Job[Any]) -> bool:
        try:
            isDone = job.isRunning and job.poll()
        finally:
            self._forgetEnded()
        if isDone and job.volumeNode not in (None, chosen := self.logic.choices.volume):
            showOnlyResultsOf(chosen)  # the user has gone on to another scan
        return isDone

    def _stepChore(self, chore: _Chore) -> None:
        try:
            if self._hasEnded(chore.job):
                chore.done(chore.job.result)
        except (InputError, WorkerError) as error:
            isInView = chore.job.volumeNode in (None, self.logic.choices.volume)
            if chore.title and isInView and not isinstance(error, ScanGoneError):
                raise
            logging.info("%s", error)

    def _step(self) -> None:
        if (job := self.job) is None:
            return
        if self._hasEnded(job):
            self.say("")
            self._done(job.result)
        elif job.isLong:
            controls.showText(self._message, [f"{self._title} {job.message}"])

    def _guard(self, action: Callable[[], object], again: Callable[[bool], object] | None) -> None:
        try:
            action()
        except OverwriteError as error:
            if again and slicer.util.confirmYesNoDisplay(error.question):
                self._guard(lambda: again(True), again)
            else:
                self.say(_("Nothing was changed."))
        except (InputError, WorkerError, OSError) as error:
            logging.warning("%s", error)
            self.warn(str(error))
            if again and _installsNibabel(error):
                self.say("")
                self._guard(lambda: again(False), again)
        except Exception as error:
            self.warn(_("Unexpected error: {error}. The Python console has the details.").format(error=error))
            raise


def _installsNibabel(error: Exception) -> bool:
    question = _("This NIfTI file can only be read with the Python package nibabel. Download and install it now?")
    # By name, since importing the class would load the engine's readers into the window's process.
    if type(error).__name__ != "NibabelMissingError" or not slicer.util.confirmYesNoDisplay(question):
        return False
    with slicer.util.tryWithErrorDisplay(_("nibabel could not be installed."), waitCursor=True):
        slicer.util.pip_install("nibabel")
    SHARED.restart()  # its Python has already looked for the package
    return True
