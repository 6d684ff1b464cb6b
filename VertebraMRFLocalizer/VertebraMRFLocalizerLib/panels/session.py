"""Running the user's actions: one job at a time, with progress, questions, and errors as plain messages."""

import logging
from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from vertebra_mrf.errors import InputError
from vertebra_mrf.workers.process import WorkerError
from VertebraMRFLocalizerLib.logic.jobs import Job, OverwriteError
from VertebraMRFLocalizerLib.logic.module import VertebraMRFLocalizerLogic
from VertebraMRFLocalizerLib.panels import controls

_POLL_MS = 50


class Session:
    def __init__(self, logic: VertebraMRFLocalizerLogic, changed: Callable[[], None]) -> None:
        self.logic, self._changed = logic, changed
        self.job: Job[Any] | None = None
        self._title = ""
        self._done: Callable[[Any], object] = self.say
        self._again: Callable[[bool], object] = bool
        self._timer = qt.QTimer()
        self._timer.interval = _POLL_MS
        self._timer.connect("timeout()", self._poll)

        self._message, self._problem, self._bar = controls.label(), controls.warningLabel(), qt.QProgressBar()
        self._bar.setRange(0, 100)
        self._cancel = controls.Button(_("Cancel"), _("Stop the work now."), lambda: self.cancel(_("Cancelled.")))
        self._bar.maximumWidth = 110
        self._running = controls.row(self._bar, self._cancel)
        self._running.setSizePolicy(qt.QSizePolicy.Fixed, qt.QSizePolicy.Fixed)
        self.widget = controls.row(self._message, self._problem, self._running)
        self.widget.minimumHeight = 30  # whether busy or not, so that the buttons below stay put
        self._running.visible = False
        self.say("")

    @property
    def isBusy(self) -> bool:
        return self.job is not None

    def say(self, text: str) -> None:
        controls.showText(self._message, text.splitlines())
        controls.showText(self._problem, [])

    def warn(self, text: str) -> None:
        controls.showText(self._message, [])
        controls.showText(self._problem, text.splitlines())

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
            self._bar.value = 0
            self._running.visible = True
            self._timer.start()

        self.attemptAsking(begin)

    def cancel(self, reason: str) -> None:
        if self.job is not None:
            self.job.cancel()
            self._idle()
            self.say(reason)
            self._changed()

    def sceneClosing(self) -> None:
        """Work that only writes files, such as building a model, goes on."""
        if self.job is None:
            self.say("")
        elif self.job.volumeNode is not None:
            self.cancel(_("The scene was closed, so the work on its scan was stopped."))

    def _poll(self) -> None:
        self._guard(self._step, self._again)
        if self.job is None:
            self._changed()

    def _step(self) -> None:
        job = self.job
        if job is None:
            return
        try:
            finished = job.poll()
        finally:
            if job.worker is None:
                self._idle()
        if finished:
            self.say("")
            self._done(job.result)
        else:
            self._bar.value = round(100 * job.share)
            controls.showText(self._message, [f"{self._title} {job.message}"])

    def _idle(self) -> None:
        self._timer.stop()
        self.job = None
        self._running.visible = False

    def _guard(self, action: Callable[[], object], again: Callable[[bool], object]) -> None:
        try:
            action()
        except OverwriteError as error:
            if slicer.util.confirmYesNoDisplay(error.question):
                self._guard(lambda: again(True), again)
            else:
                self.say(_("Nothing was changed."))
        except (InputError, WorkerError, OSError) as error:
            logging.warning("%s", error)
            self.warn(str(error))
            if _installsNibabel(error):
                self.say("")
                self._guard(lambda: again(False), again)
        except Exception as error:
            self.warn(_("Unexpected error: {error}. The Python console has the details.").format(error=error))
            raise


def _installsNibabel(error: Exception) -> bool:
    from vertebra_mrf.files.nifti import NibabelMissingError

    question = _("This NIfTI file can only be read with the Python package nibabel. Download and install it now?")
    if not isinstance(error, NibabelMissingError) or not slicer.util.confirmYesNoDisplay(question):
        return False
    with slicer.util.tryWithErrorDisplay(_("nibabel could not be installed."), waitCursor=True):
        slicer.util.pip_install("nibabel")
    return True
