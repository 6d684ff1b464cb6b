"""Timing a process or a call."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

TOOL = ("-m", "vertebra_mrf")
FLOOR = """
import os, sys, scipy.ndimage, SimpleITK as sitk
path = sys.argv[1]
sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(path) if os.path.isdir(path) else path)
"""
# The parent of a timed process is small, as a child's peak memory starts from its parent's.
TIMER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)
sys.exit(bool(status))
"""
LONG_S = 4.0  # what takes longer is not repeated
BYTECODE = tempfile.TemporaryDirectory()


def in_process(*command):
    """Wall seconds, processor seconds and peak gigabytes, without any setting for the matrix library.

    Modules stay compiled from the first run on, as they are in an installed package.
    """
    dropped = ("_NUM_THREADS", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if not name.endswith(dropped)}
    environment["PYTHONPYCACHEPREFIX"] = BYTECODE.name
    timer = [sys.executable, "-c", TIMER, sys.executable, *map(str, command)]
    done = subprocess.run(timer, env=environment, capture_output=True, encoding="utf-8", check=False)
    assert not done.returncode, done.stderr
    return np.array(done.stdout.split(), float)


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_of(measure, repeats):
    runs = [measure()]
    while len(runs) < repeats and min(runs) < LONG_S:
        runs.append(measure())
    return float(np.median(runs))
