"""Long work that a script can wait for, and that a widget can run in a worker process."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from vertebra_mrf.errors import InputError
from vertebra_mrf.progress import Progress, silent
from vertebra_mrf.workers.process import Worker, WorkerError
from VertebraMRFLocalizerLib.scene.nodes import Node, isInScene
from VertebraMRFLocalizerLib.scene.volumes import parentToWorld
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import interpreter

T = TypeVar("T")
P = ParamSpec("P")


class OverwriteError(InputError):
    """The call would replace the user's work. Ask `question`, and call again with `overwrite=True`."""

    def __init__(self, loss: str) -> None:
        super().__init__(f"{loss}; pass overwrite=True to go ahead.")
        self.question = f"{loss}. Go ahead?"


class Job(Generic[T]):
    """An order, and what to do with its result. Nothing in the scene changes until the work is done.

    Either `run()` it, or::

        job.start()
        while not job.poll():  # from a timer
            print(job.share, job.message)
        job.result
    """

    result: T

    def __init__(self, order: Order, finish: Callable[[Any], T], volumeNode: Node = None) -> None:
        """`volumeNode` is the volume that `finish` needs, if any."""
        self.volumeNode = volumeNode
        self.share, self.message = 0.0, ""
        self.worker: Worker | None = None
        self._order, self._finish = order, finish
        self._placement = None if volumeNode is None else parentToWorld(volumeNode)

    def run(self, progress: Progress = silent) -> T:
        """Do the work in this process."""
        self.result = self._finish(self._order.run(progress))
        return self.result

    def start(self) -> None:
        self.worker = Worker(interpreter(), own_group=True)
        try:
            self.worker.submit(self._order.run)
        except InputError:
            self.cancel()
            raise

    def poll(self) -> bool:
        """True once `result` is there. If it raises, the worker has been stopped."""
        if self.worker is None:
            raise RuntimeError("This job is not running.")
        running = False
        try:
            self._checkVolume()
            self.share, self.message = self.worker.progress()
            running = self.worker.is_busy()
            if not running:
                self.result = self._finish(self.worker.result())
        except WorkerError as error:
            logging.error("The VertebraMRFLocalizer worker ended:\n%s", error.log)
            raise
        finally:
            if not running:
                self.cancel()
        return not running

    def cancel(self) -> None:
        """Stop the worker now."""
        if self.worker is not None:
            self.worker.stop()
            self.worker = None

    def _checkVolume(self) -> None:
        if self._placement is None:
            return
        if not isInScene(self.volumeNode):
            raise InputError("The scan was removed from the scene, so the work on it was stopped.")
        if not np.allclose(parentToWorld(self.volumeNode), self._placement):
            raise InputError("The scan was moved, so the work on it was stopped; start it again.")


def blocking(makeJob: Callable[P, Job[T]]) -> Callable[P, T]:
    """The form of a method that does its job at once and returns the result."""

    @wraps(makeJob)
    def method(*args: P.args, **kwargs: P.kwargs) -> T:
        return makeJob(*args, **kwargs).run()

    return method
