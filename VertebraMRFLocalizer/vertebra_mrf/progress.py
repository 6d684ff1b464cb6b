"""Progress reports for long work. A callback cancels the work by raising."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and what is being done now."""


def silent(share: float, message: str) -> None:
    """Report nothing."""


def part(progress: Progress, start: float, stop: float, prefix: str = "") -> Progress:
    """The reporter for a step that takes the whole from `start` to `stop`."""
    return lambda share, message: progress(start + share * (stop - start), prefix + message)


class Stopwatch:
    """Announces each stage and records how long it took."""

    def __init__(self, progress: Progress) -> None:
        self.seconds: dict[str, float] = {}
        self._progress = progress

    @contextmanager
    def stage(self, name: str, share: float) -> Iterator[None]:
        self._progress(share, name)
        start = time.perf_counter()
        yield
        self.seconds[name] = time.perf_counter() - start
