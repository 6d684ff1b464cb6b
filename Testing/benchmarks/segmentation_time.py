"""Time and peak memory of `vertebra-mrf segment` on a scan resampled to 512 x 512 x 300 voxels."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from vertebra_mrf.files.images import read_volume, write_volume
from vertebra_mrf.volume.grid import Volume, affine
from vertebra_mrf.volume.sampling import resample

SIZE_IJK = np.array([512, 512, 300])


def write_full_size(source, path):
    volume = read_volume(source)
    ratio = volume.size_ijk / SIZE_IJK
    ijk_to_lps = volume.ijk_to_lps @ affine(np.diag(ratio), (ratio - 1) / 2)
    write_volume(path, Volume(resample(volume, ijk_to_lps, SIZE_IJK).voxels_kji.astype(np.int16), ijk_to_lps))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan")
    with tempfile.TemporaryDirectory() as folder:
        scan = Path(folder, "ct.nii.gz")
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            pool.submit(write_full_size, parser.parse_args().scan, scan).result()
        command = [sys.executable, "-m", "vertebra_mrf", "segment", scan, "-o", Path(folder, "out.seg.nrrd")]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            count = len(process.stdout.readlines())
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - began
    print(
        f"{count} vertebrae: {seconds:.1f} s ({seconds / count:.2f} s each), "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    main()
