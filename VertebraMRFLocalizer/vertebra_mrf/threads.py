"""Spreading numpy work, which releases the interpreter lock, over the cores."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

from vertebra_mrf.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

_SWITCH_SECONDS = 3e-4  # a thread that returns from numpy or zlib would else wait 5 ms for one that runs Python
_MOST_JOBS = 3  # a training stage holds up to 2 GB
_REUSED_BYTES = 30 << 20

_busy = threading.local()


def thread_count() -> int:
    """`OMP_NUM_THREADS` if set, as for numpy itself; else the cores, up to the four that still help."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(limit)) if limit.isdigit() else min(os.cpu_count() or 1, 4)


def use_own_threads_only() -> None:
    """For a process of our own, before numpy loads. Threads of the matrix library would only compete with ours."""
    for name in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    sys.setswitchinterval(_SWITCH_SECONDS)
    bytes(_REUSED_BYTES)  # having freed this, glibc reuses smaller blocks, and does not map and clear each anew


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on this thread and some helpers, in order. A nested call stays on its own thread."""
    waiting = deque(enumerate(items))
    helpers = min(thread_count(), len(waiting)) - 1
    if helpers < 1 or getattr(_busy, "now", False):
        return [function(item) for _, item in waiting]
    results: dict[int, R] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        _busy.now = True
        with suppress(IndexError):  # nothing is left
            while not errors:
                n, item = waiting.popleft()
                try:
                    results[n] = function(item)
                except BaseException as error:
                    errors[n] = error

    threads = [threading.Thread(target=work) for _ in range(helpers)]
    try:
        for thread in threads:
            thread.start()
        work()
    finally:
        _busy.now = False
        waiting.clear()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[n] for n in sorted(results)]


def even_slices(count: int, most: int) -> list[slice]:
    """Batches of at most so many items, for `thread_map`. They are alike on every machine, and so is the rounding."""
    batches = 1 if count <= most // 2 else min(2 * -(-count // (2 * most)), count)
    return [slice(n * count // batches, (n + 1) * count // batches) for n in range(batches)]


def run_together(jobs: Sequence[tuple[float, Callable[[Progress], Any]]], progress: Progress) -> list[Any]:
    """Run long, independent jobs on threads, in order as cores come free. Each is given with its relative cost.

    `progress` is called on this thread only. If it or a job raises, the other jobs stop at their next report.
    """
    shares, messages, stop = [0.0] * len(jobs), [""] * len(jobs), threading.Event()

    def run(n: int) -> Any:
        def report(share: float, message: str) -> None:
            if stop.is_set():
                raise CancelledError
            shares[n], messages[n] = max(shares[n], share), message

        _busy.now = True
        report(0, "")
        result = jobs[n][1](report)
        report(1, "")
        return result

    costs = [cost for cost, _ in jobs]
    with ThreadPoolExecutor(min(thread_count(), _MOST_JOBS)) as pool:
        futures = [pool.submit(run, n) for n in range(len(jobs))]
        try:
            while True:
                done, running = wait(futures, 0.2, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                share = sum(cost * share for cost, share in zip(costs, shares, strict=True)) / sum(costs)
                progress(share, "; ".join(filter(None, messages)))
                if not running:
                    return [future.result() for future in futures]
        finally:
            stop.set()
