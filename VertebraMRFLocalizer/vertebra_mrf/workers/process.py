"""A child process that carries out tasks, for a cohort and for Slicer alike.

They talk through files in a private folder: Slicer's launcher stands between any pipes, and its idle window starves
threads. `multiprocessing` would start Slicer itself when run inside it.
"""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from vertebra_mrf.errors import InputError
from vertebra_mrf.progress import Progress

TASK, OUTCOME, PROGRESS = "task", "outcome", "progress.jsonl"
POLL_S = 0.005

_NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class WorkerError(RuntimeError):
    """The worker ended without an answer. `log` is all that it printed."""

    log = ""


def post(path: Path, message: object) -> None:
    """Hand a message over whole. Only our own two processes can reach the folder, so it may be a pickle."""
    with path.with_suffix(".part").open("wb") as file:
        pickle.dump(message, file, pickle.HIGHEST_PROTOCOL)
    path.with_suffix(".part").replace(path)


def collect(path: Path) -> Any:
    with path.open("rb") as file:
        message = pickle.load(file)
    path.unlink()
    return message


class Worker:
    """Takes one task at a time. Call `stop` in the end, whatever happened.

    With `own_group`, stopping it also ends whatever it started, such as the Python behind a launcher.
    """

    def __init__(self, python: str, environment: Mapping[str, str] | None = None, *, own_group: bool = False) -> None:
        self._python, self._own_group = python, own_group
        try:
            self._temporary = tempfile.TemporaryDirectory(prefix="vertebra-mrf-", ignore_cleanup_errors=True)
            self.folder = Path(self._temporary.name)
            with (self.folder / "log").open("wb") as log:
                self.process = subprocess.Popen(
                    [python, str(Path(__file__).with_name("main.py")), str(self.folder), str(os.getpid())],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=environment,
                    start_new_session=own_group,
                    creationflags=_NO_CONSOLE,
                )
        except OSError as error:
            raise self._cannot_start(error.strerror) from error

    def submit(self, task: Callable[[Progress], Any]) -> None:
        try:
            (self.folder / PROGRESS).write_bytes(b"")
            post(self.folder / TASK, task)
        except OSError as error:
            raise InputError(f"Cannot write to the temporary folder ({error.strerror}); make room there.") from error

    def is_busy(self) -> bool:
        return not (self.folder / OUTCOME).exists() and self.process.poll() is None

    def progress(self) -> tuple[float, str]:
        """The last report that was written in full."""
        lines = (self.folder / PROGRESS).read_bytes().rsplit(b"\n", 2)[:-1]
        share, message = json.loads(lines[-1]) if lines else (0.0, "")
        return share, message

    def result(self) -> Any:
        """Once the task has ended, give what it returned, or raise the `InputError` that it raised."""
        if (self.folder / OUTCOME).exists():
            if isinstance(outcome := collect(self.folder / OUTCOME), InputError):
                raise outcome
            return outcome
        log = (self.folder / "log").read_text(encoding="utf-8", errors="replace").strip()
        if log and (self.folder / TASK).exists() and (self.process.poll() or 0) > 0:
            raise self._cannot_start(log.splitlines()[-1])
        cause = log.splitlines()[-1] if "Traceback" in log else "it may have run out of memory"
        error = WorkerError(f"The worker process ended unexpectedly ({cause}). Nothing was changed; try again.")
        error.log = log
        raise error

    def stop(self) -> None:
        if self._own_group and sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):  # how Linux and macOS say that the group has gone
                os.killpg(self.process.pid, signal.SIGKILL)
        elif self._own_group and self.process.poll() is None:
            command = ["taskkill", "/T", "/F", "/PID", str(self.process.pid)]
            subprocess.run(command, capture_output=True, creationflags=_NO_CONSOLE, check=False)
        self.process.kill()
        self.process.wait()
        self._temporary.cleanup()

    def _cannot_start(self, cause: str | None) -> InputError:
        return InputError(f"Cannot start a worker with '{self._python}' ({cause}); repair that installation.")
