"""The worker process: `python main.py FOLDER SLICER_PID` carries out the order in that folder."""

import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path


def main(folder: Path) -> None:
    from vertebra_mrf.errors import InputError
    from VertebraMRFLocalizerLib.worker.exchange import Outcome, read_order, write_outcome, write_progress

    try:
        outcome = Outcome(read_order(folder).run(partial(write_progress, folder)))
    except InputError as error:
        from vertebra_mrf.files.nifti import NibabelMissingError

        outcome = Outcome(refusal=str(error), needs_nibabel=isinstance(error, NibabelMissingError))
    write_outcome(folder, outcome)


def _endWithSlicer(pid: int, folder: Path) -> None:
    """If Slicer crashes, leave neither a process nor a copy of the scan behind."""
    if sys.platform == "win32":  # where os.kill would end Slicer
        import _winapi

        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid), _winapi.INFINITE)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)  # a batch's own workers end with their input
    else:
        with suppress(ProcessLookupError):
            while True:
                os.kill(pid, 0)  # only asks whether it exists
                time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)  # the worker's own group


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    from vertebra_mrf.threads import use_own_threads_only

    use_own_threads_only()
    threading.Thread(target=_endWithSlicer, args=(int(sys.argv[2]), Path(sys.argv[1])), daemon=True).start()
    main(Path(sys.argv[1]))
