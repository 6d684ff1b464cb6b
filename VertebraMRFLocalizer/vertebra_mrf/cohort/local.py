"""Running jobs on this computer's cores."""

import os
import time
from collections import Counter, deque
from collections.abc import Generator, Sequence
from functools import partial

from vertebra_mrf.cohort.records import Job, Record
from vertebra_mrf.progress import Progress
from vertebra_mrf.workers.process import POLL_S, Worker, WorkerError

TICK_S = 0.5
DIED = "The worker died each time it tried this scan; the file may be damaged, or memory short (use fewer workers)."
_SCAN_LIMIT_S = 1800.0
_TRIES = 2  # the first death may have had another cause

Outcomes = Generator[Record | None, None, None]
"""Records as they come, with a None now and then so that the caller can cancel. Closing it stops the work."""


def run_locally(jobs: Sequence[Job], count: int, python: str) -> Outcomes:
    """Work through the jobs on `count` processes of the interpreter `python`. One that dies is replaced."""
    threads = str(max(1, (os.cpu_count() or 1) // max(1, min(count, len(jobs)))))
    environment = {"OMP_NUM_THREADS": threads, "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": threads, **os.environ}
    waiting, deaths, ticked = deque(jobs), Counter[str](), time.monotonic()
    workers: list[Worker] = []
    busy: dict[Worker, tuple[Job, float]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                if len(workers) == len(busy):
                    workers.append(Worker(python, environment))
                worker = next(worker for worker in workers if worker not in busy)
                busy[worker] = waiting.popleft(), time.monotonic() + _SCAN_LIMIT_S
                worker.submit(partial(_process, busy[worker][0]))
            time.sleep(POLL_S)
            for worker in [w for w, (_, deadline) in busy.items() if not w.is_busy() or time.monotonic() > deadline]:
                job, deadline = busy.pop(worker)
                try:
                    yield worker.result()
                except WorkerError:
                    worker.stop()
                    workers.remove(worker)
                    deaths[job.name] += 1
                    if time.monotonic() > deadline:
                        yield job.failure(
                            f"No result after {_SCAN_LIMIT_S / 60:.0f} minutes; check the file and its disk."
                        )
                    elif deaths[job.name] == _TRIES:
                        yield job.failure(DIED)
                    else:
                        waiting.appendleft(job)
            if time.monotonic() > ticked + TICK_S:
                ticked = time.monotonic()
                yield None
    finally:
        for worker in workers:
            worker.stop()


def _process(job: Job, progress: Progress) -> Record:
    from vertebra_mrf.cohort.work import process  # only the workers should wait for it

    return process(job)
