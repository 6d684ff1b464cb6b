"""Running jobs on this computer's cores.

The workers are plain subprocesses. `multiprocessing` would start Slicer itself when run inside it, and one death
breaks its whole pool without telling which scan was the cause.
"""

import os
import queue
import subprocess
import tempfile
import threading
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path

from vertebra_mrf.cohort.records import Job, Record
from vertebra_mrf.errors import InputError

REPLY = "vertebra-mrf-worker:"
TICK_S = 0.5
DIED = "The worker died each time it tried this scan; the file may be damaged, or memory short (use fewer workers)."

_SCAN_LIMIT_S = 1800.0

Outcomes = Generator[Record | None, None, None]
"""Records as they come, with a None now and then so that the caller can cancel. Closing it stops the work."""


class _Worker:
    """A process that is started again whenever it has died."""

    def __init__(self, python: str, threads: int) -> None:
        home = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
        limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS")
        self._environment = {**dict.fromkeys(limits, str(threads)), **os.environ, "PYTHONPATH": os.pathsep.join(home)}
        self._python = python
        self._process: subprocess.Popen[bytes] | None = None
        self.stopped = False

    def run(self, job: Job) -> Record:
        for _ in range(2):  # the first death may have had another cause
            alarm = threading.Timer(_SCAN_LIMIT_S, self._kill)
            alarm.daemon = True
            alarm.start()
            try:
                reply = self._ask(job)
                if reply:
                    return Record.from_json(reply)
                self.close()
                if alarm.finished.is_set():
                    return job.failure(
                        f"No result after {_SCAN_LIMIT_S / 60:.0f} minutes; check the file and its disk."
                    )
            finally:
                alarm.cancel()
        return job.failure(DIED)

    def stop(self) -> None:
        """Called from another thread."""
        self.stopped = True
        self._kill()

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process:  # leaving the block closes the pipes and waits
                self._kill()
            self._process = None

    def _kill(self) -> None:
        if process := self._process:
            process.kill()

    def _ask(self, job: Job) -> bytes | None:
        if self._process is None and not self.stopped:
            self._start()
        if self.stopped or not (self._process and self._process.stdin):
            return None
        with suppress(OSError):  # a dead worker's silence is noticed below
            self._process.stdin.write(job.to_json().encode() + b"\n")
            self._process.stdin.flush()
        return self._reply()

    def _start(self) -> None:
        with tempfile.TemporaryFile() as log:
            try:
                self._process = subprocess.Popen(
                    [self._python, "-P", "-m", "vertebra_mrf.cohort.worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=self._environment,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except OSError as error:
                raise self._cannot_start(error.strerror) from error
            if self.stopped or self._reply() is not None:
                return
            log.seek(0)
            if complaint := log.read().decode(errors="replace").strip():  # with none, it was killed
                raise self._cannot_start(complaint.splitlines()[-1])

    def _cannot_start(self, cause: str | None) -> InputError:
        return InputError(f"Cannot start a worker with '{self._python}' ({cause}); repair that installation.")

    def _reply(self) -> bytes | None:
        lines = self._process.stdout if self._process and self._process.stdout else ()
        marker = REPLY.encode()  # a launcher may print lines of its own
        return next(
            (line.partition(marker)[2].strip() for line in lines if marker in line and line[-1:] == b"\n"), None
        )


def run_locally(jobs: Sequence[Job], count: int, python: str) -> Outcomes:
    """Work through the jobs on `count` processes of the interpreter `python`."""
    count = min(count, len(jobs))
    workers = [_Worker(python, max(1, (os.cpu_count() or 1) // count)) for _ in range(count)]
    waiting: queue.SimpleQueue[Job] = queue.SimpleQueue()
    finished: queue.SimpleQueue[Record | Exception] = queue.SimpleQueue()
    for job in jobs:
        waiting.put(job)

    def feed(worker: _Worker) -> None:
        try:
            while not worker.stopped:
                finished.put(worker.run(waiting.get_nowait()))
        except queue.Empty:
            pass
        except Exception as error:
            finished.put(error)
        finally:
            worker.close()

    threads = [threading.Thread(target=feed, args=(worker,), daemon=True) for worker in workers]
    try:
        for thread in threads:
            thread.start()
        remaining = len(jobs)
        while remaining:
            try:
                outcome = finished.get(timeout=TICK_S)
            except queue.Empty:
                yield None
                continue
            if isinstance(outcome, Exception):
                raise outcome
            remaining -= 1
            yield outcome
    finally:
        for worker in workers:
            worker.stop()
        for thread in threads:
            thread.join(timeout=10)
