"""Running jobs on a Dask cluster whose workers see the same folders."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any

from vertebra_mrf import __version__
from vertebra_mrf.cohort.local import DIED, TICK_S, Outcomes
from vertebra_mrf.cohort.records import Job, Record
from vertebra_mrf.errors import InputError


def run_on_cluster(jobs: Sequence[Job], address: str) -> Outcomes:
    """Work through the jobs, waiting for workers if there are none yet. Dask moves a dead worker's job to another."""
    try:
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs Dask; install it with: pip install 'dask[distributed]'.") from error
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at '{address}'; start one or correct the address.") from error
    with client:
        try:
            crashed: list[Job] = []
            yield from _run(client, deque(jobs), crashed)
            for job in crashed:  # they may only have shared a worker with the scan that killed it
                again: list[Job] = []
                yield from _run(client, deque([job]), again)
                yield from (job.failure(DIED) for job in again)
        except (OSError, CancelledError) as error:
            raise InputError(f"The scheduler at '{address}' was lost; run the same command to resume.") from error


def _run(client: Any, waiting: deque[Job], crashed: list[Job]) -> Outcomes:
    import distributed

    def task(text: str, version: str) -> str | None:
        """Being local, this travels as code, and so can say that the worker lacks the package."""
        try:
            import vertebra_mrf
            from vertebra_mrf.cohort import records, work
        except ImportError:
            return None
        return work.process(records.Job.from_json(text)).to_json() if vertebra_mrf.__version__ == version else None

    running: dict[Any, Job] = {}
    while waiting or running:
        room = 2 * max(1, sum(client.nthreads().values()))  # keeps workers busy and the scheduler's memory flat
        while waiting and len(running) < room:
            job = waiting.popleft()
            running[client.submit(task, job.to_json(), __version__, pure=False)] = job
        try:
            with client.as_current():
                done = distributed.wait(list(running), TICK_S, "FIRST_COMPLETED").done
        except TimeoutError:
            yield None
            continue
        for future in done:
            job = running.pop(future)
            try:
                reply = future.result()
            except distributed.KilledWorker:
                crashed.append(job)
            else:
                if reply is None:
                    raise InputError(f"A Dask worker lacks vertebra-mrf {__version__}; install it on every worker.")
                yield Record.from_json(reply)
