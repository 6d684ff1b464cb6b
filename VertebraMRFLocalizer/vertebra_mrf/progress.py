"""Progress reports for long work. A callback cancels the work by raising."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and what is being done now."""


def silent(share: float, message: str) -> None:
    """Report nothing."""


def part(progress: Progress, start: float, stop: float, prefix: str = "") -> Progress:
    """The reporter for a step that takes the whole from `start` to `stop`."""
    return lambda share, message: progress(start + share * (stop - start), prefix + message)
