"""Long work that a script can wait for, and that a widget can run in a worker process."""

import math
import time
from collections.abc import Callable, Generator
from functools import wraps
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.workers.process import Worker
from VertebraMRFLocalizerLib.logic.lanes import SHARED, Lane, Ticket
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.nodes import Node, isInScene
from VertebraMRFLocalizerLib.scene.volumes import parentToWorld
from VertebraMRFLocalizerLib.worker.orders import Order

T = TypeVar("T")
P = ParamSpec("P")

Steps = Generator[bool | None, None, Any]
"""A finish that pauses between its steps, and returns the result. It yields True to have the scene drawn."""

_STEPS_S = 0.1  # how long one poll goes on putting a result into the scene


class OverwriteError(InputError):
    """The call would replace the user's work. Ask `question`, and call again with `overwrite=True`."""

    def __init__(self, loss: str) -> None:
        super().__init__(f"{loss}; pass overwrite=True to go ahead.")
        self.question = _("{loss}. Go ahead?").format(loss=loss)


class ScanGoneError(InputError):
    """The scan was removed or moved while it was worked on."""


class Job(Generic[T]):
    """An order, and what to do with its result. Nothing in the scene changes until the work is done.

    Either `run()` it, or::

        job.start()
        while not job.poll():  # from a timer
            print(job.share, job.message)
        job.result
    """

    result: T

    def __init__(
        self, order: Order, finish: Callable[[Any], Any], volumeNode: Node = None, *, isLong: bool = False
    ) -> None:
        """`finish` gives the result, or its `Steps`.

        `volumeNode` is the volume that it needs, if any. A long job gets a worker of its own.
        """
        self.volumeNode, self.isLong = volumeNode, isLong
        self.share, self.message = 0.0, ""
        self._order, self._finish = order, finish
        self._lane = Lane() if isLong else SHARED
        self._ticket: Ticket | None = None
        self._steps: Steps | None = None
        self._placement = None if volumeNode is None else parentToWorld(volumeNode)

    @property
    def isRunning(self) -> bool:
        return self._ticket is not None

    @property
    def isFinishing(self) -> bool:
        """Whether a part of the result is in the scene."""
        return self._steps is not None

    @property
    def worker(self) -> Worker | None:
        """The process that does the job, or that the job waits for."""
        return self._lane.worker if self.isRunning else None

    def run(self, progress: Progress = silent) -> T:
        """Do the work in this process."""
        self._steps = self._finishing(self._order.run(progress))
        self._advance(math.inf)
        return self.result

    def start(self) -> None:
        self._ticket = self._lane.add(self._order)

    def poll(self) -> bool:
        """True once `result` is there. If it raises, the job has ended."""
        if (ticket := self._ticket) is None:
            raise RuntimeError("This job is not running.")
        running = False
        try:
            self._checkVolume()
            self._lane.advance()
            self.share, self.message = ticket.share, ticket.message
            if self._steps is None and ticket.outcome.done():
                self._steps = self._finishing(ticket.outcome.result())
            running = not self._advance(_STEPS_S)
        finally:
            if not running:
                self._steps = None
                self.cancel()
        return not running

    def cancel(self) -> None:
        """Stop the work now. A result that is half in the scene goes in whole."""
        if self._ticket is not None:
            self._lane.drop(self._ticket)
            self._ticket = None
            if self.volumeNode is None or isInScene(self.volumeNode):
                self._advance(math.inf)

    def _finishing(self, outcome: Any) -> Steps:
        result = self._finish(outcome)
        return (yield from result) if isinstance(result, Generator) else result

    def _advance(self, seconds: float) -> bool:
        """Take steps of the finish for about this long. True if that was the last."""
        deadline = time.monotonic() + seconds
        try:
            while self._steps is not None and time.monotonic() < deadline:
                if next(self._steps) and seconds < math.inf:
                    break
        except StopIteration as end:
            self.result, self._steps = end.value, None
            return True
        return False

    def _checkVolume(self) -> None:
        if self._placement is None:
            return
        if not isInScene(self.volumeNode):
            raise ScanGoneError(_("The scan was removed from the scene, so the work on it was stopped."))
        if not np.allclose(parentToWorld(self.volumeNode), self._placement):
            raise ScanGoneError(_("The scan was moved, so the work on it was stopped; start it again."))


def blocking(makeJob: Callable[P, Job[T]]) -> Callable[P, T]:
    """The form of a method that does its job at once and returns the result. It yields True to have the scene drawn."""

    @wraps(makeJob)
    def method(*args: P.args, **kwargs: P.kwargs) -> T:
        return makeJob(*args, **kwargs).run()

    return method


def fullPath(path: PathLike) -> str:
    """A warm worker's current folder is the one that Slicer had when it was started."""
    return str(Path(path).absolute())
