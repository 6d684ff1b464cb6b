"""Starting, watching and stopping one worker process."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from vertebra_mrf.errors import InputError
from VertebraMRFLocalizerLib.worker.exchange import Order, read_outcome, read_progress, write_order
from VertebraMRFLocalizerLib.worker.tasks import Result, interpreter

_NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class WorkerError(RuntimeError):
    """The worker ended without an answer."""


class Worker:
    """Carries out an order in a child process. Call `stop` in the end, whatever happened."""

    def __init__(self, order: Order) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="VertebraMRF-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name)
        write_order(self.folder, order)
        with (self.folder / "log.txt").open("wb") as log:
            self.process = subprocess.Popen(
                [interpreter(), str(Path(__file__).with_name("main.py")), str(self.folder), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=_NO_CONSOLE,
            )

    def isRunning(self) -> bool:
        return self.process.poll() is None

    def progress(self) -> tuple[float, str]:
        return read_progress(self.folder)

    def result(self) -> Result:
        """What the task returned, or the error that it raised."""
        outcome = read_outcome(self.folder)
        if outcome is None:
            log = (self.folder / "log.txt").read_text(encoding="utf-8", errors="replace").strip()
            logging.error("The VertebraMRFLocalizer worker ended with status %s:\n%s", self.process.returncode, log)
            cause = log.splitlines()[-1] if "Traceback" in log else "it may have run out of memory"
            raise WorkerError(f"The worker process ended unexpectedly ({cause}). Nothing was changed; try again.")
        if outcome.result is not None:
            return outcome.result
        if outcome.needs_nibabel:
            from vertebra_mrf.files.nifti import NibabelMissingError

            raise NibabelMissingError(outcome.refusal)
        raise InputError(outcome.refusal)

    def stop(self) -> None:
        """End the worker and all that it started: PythonSlicer is only a launcher, and a batch has its own workers."""
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):  # how Linux and macOS say that the group has gone
                os.killpg(self.process.pid, signal.SIGKILL)
        elif self.isRunning():
            command = ["taskkill", "/T", "/F", "/PID", str(self.process.pid)]
            subprocess.run(command, capture_output=True, creationflags=_NO_CONSOLE, check=False)
        self.process.wait()
        self._temporary.cleanup()
