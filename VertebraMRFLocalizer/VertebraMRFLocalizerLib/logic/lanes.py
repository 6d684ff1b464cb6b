"""A worker process and the orders that wait for it."""

import logging
import shutil
import sys
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any

from vertebra_mrf.errors import InputError
from vertebra_mrf.workers.process import Worker, WorkerError
from VertebraMRFLocalizerLib.worker.orders import Order

_TURN_S = 0.001  # Slicer's idle window starves threads, so each look at the sender also lets it run


@dataclass(eq=False)
class Ticket:
    """An order in a lane, and how far it has come."""

    order: Order
    outcome: Future[Any] = field(default_factory=Future)
    share: float = 0.0
    message: str = ""


class Lane:
    """Carries out orders one after the other. Nothing moves unless somebody calls `advance`.

    While `isWarm`, the worker outlives its orders, with the engine loaded and the last scan in its memory.
    """

    def __init__(self) -> None:
        self.isWarm = False
        self.worker: Worker | None = None
        self._heldKey = ""
        self.endings = 0
        """How often `restart` has thrown a worker's warmth away."""
        self._queue: deque[Ticket] = deque()
        self._sending: Future[None] | None = None

    def add(self, order: Order) -> Ticket:
        self._queue.append(ticket := Ticket(order))
        self.advance()
        return ticket

    def drop(self, ticket: Ticket) -> None:
        """If it is being worked on, the worker is ended."""
        if ticket in self._queue:
            if ticket is self._queue[0] and self._sending is not None:
                self.restart()
            self._queue.remove(ticket)

    def restart(self) -> None:
        """The next order gets a new worker. One that was being worked on starts again."""
        self._endWorker()
        self.endings += 1

    def cool(self) -> None:
        """Let the worker end with its last order."""
        self.isWarm = False
        self.advance()

    def advance(self) -> None:
        try:
            if self._sending is not None:
                self._collect(self._sending)
            if self._sending is None and self._queue:
                self._send(self._queue[0].order)
        except (InputError, WorkerError) as error:
            if isinstance(error, WorkerError):
                logging.error("The VertebraMRFLocalizer worker ended:\n%s", error.log)
            self._sending, self._heldKey = None, ""
            self._queue.popleft().outcome.set_exception(error)
        if self.worker is not None and not self._queue and not (self.isWarm and _isAlive(self.worker)):
            self._endWorker()

    def _send(self, order: Order) -> None:
        if self.worker is None or not _isAlive(self.worker):
            self._endWorker()
            self.worker = Worker(interpreter(), own_group=True)
        key = order.scan.key if order.scan else ""
        task = replace(order, scan=None).serveHeld if key and key == self._heldKey else order.serve
        self._heldKey = key or self._heldKey
        sender = ThreadPoolExecutor(1)  # writing out a large scan would hold the window
        self._sending = sender.submit(self.worker.submit, task)
        sender.shutdown(wait=False)
        wait([self._sending], 5 * _TURN_S)

    def _collect(self, sending: Future[None]) -> None:
        if self.worker is None or not wait([sending], _TURN_S).done:
            return
        sending.result()
        ticket = self._queue[0]
        ticket.share, ticket.message = self.worker.progress()
        if not self.worker.is_busy():
            ticket.outcome.set_result(self.worker.result())
            self._sending = None
            self._queue.popleft()

    def _endWorker(self) -> None:
        if self._sending is not None:
            wait([self._sending])
        if self.worker is not None:
            self.worker.stop()
        self.worker, self._sending, self._heldKey = None, None, ""


SHARED = Lane()
"""For work of a few seconds. The module's widget keeps it warm."""


def interpreter() -> str:
    """Slicer's own Python, or this one where Slicer's libraries run without the application."""
    return shutil.which("PythonSlicer") or sys.executable


def _isAlive(worker: Worker) -> bool:
    return worker.process.poll() is None and worker.folder.is_dir()
