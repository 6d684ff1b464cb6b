"""The worker process: `python main.py FOLDER PARENT_PID` carries out each task that appears in that folder."""

import json
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path


def serve(folder: Path) -> None:
    from vertebra_mrf.errors import InputError
    from vertebra_mrf.workers.process import OUTCOME, POLL_S, PROGRESS, TASK, collect, post

    def report(share: float, message: str) -> None:
        with (folder / PROGRESS).open("a", encoding="utf-8") as stream:
            stream.write(json.dumps([float(share), message]) + "\n")

    while True:
        idle_since = time.monotonic()
        while not (folder / TASK).exists():
            time.sleep(POLL_S if time.monotonic() - idle_since < 5 else 4 * POLL_S)  # it may wait all day
        try:
            post(folder / OUTCOME, collect(folder / TASK)(report))
        except InputError as error:
            post(folder / OUTCOME, error)


def _end_with_parent(pid: int, folder: Path) -> None:
    """If the parent crashes, leave neither a process nor a copy of a scan behind."""
    if sys.platform == "win32":  # where os.kill would end the parent
        import _winapi

        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid), _winapi.INFINITE)
    else:
        with suppress(ProcessLookupError):
            while True:
                os.kill(pid, 0)  # only asks whether it exists
                time.sleep(0.2)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    from vertebra_mrf.threads import use_own_threads_only

    use_own_threads_only()
    threading.Thread(target=_end_with_parent, args=(int(sys.argv[2]), Path(sys.argv[1])), daemon=True).start()
    serve(Path(sys.argv[1]))
