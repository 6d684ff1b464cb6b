"""Spreading numpy work, which releases the interpreter lock, over the cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_NAME = "vertebra-mrf"


def thread_count() -> int:
    """`OMP_NUM_THREADS` if set, as for numpy itself; else the cores, up to the four that still help."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(limit)) if limit.isdigit() else min(os.cpu_count() or 1, 4)


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on several threads, in order. A nested call stays on its own thread."""
    work = list(items)
    if len(work) < 2 or thread_count() == 1 or threading.current_thread().name.startswith(_NAME):
        return [function(item) for item in work]
    with ThreadPoolExecutor(thread_count(), _NAME) as pool:
        return list(pool.map(function, work))
