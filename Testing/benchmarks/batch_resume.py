"""Throughput and memory of `batch`, and whether a run that is killed half-way and restarted gives the same files.

    python Testing/benchmarks/batch_resume.py DATASET [--scans 200] [--broken 10] [--workers 2] [--full-size]

The cohort is copies of the data set's scans, all named ct.nii.gz, with some broken in different ways.
"""

import argparse
import csv
import hashlib
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import SimpleITK as sitk

from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.files.images import read_volume, write_volume
from vertebra_mrf.geometry.sampling import resample
from vertebra_mrf.geometry.volume import Volume, from_matvec


def write_broken(path, source, kind):
    data, volume = source.read_bytes(), read_volume(source)
    middle = len(data) // 2
    ways = (
        lambda: path.write_bytes(data[:middle]),
        lambda: path.write_bytes(b""),
        lambda: path.write_bytes(b"<html>Not found</html>"),
        lambda: path.write_bytes(data[:middle] + bytes(64) + data[middle + 64 :]),
        lambda: write_volume(path, Volume(volume.voxels_kji[:1], volume.ijk_to_lps)),
        lambda: write_volume(path, Volume(volume.voxels_kji.clip(-1024) + 1024, volume.ijk_to_lps)),
        lambda: write_volume(path, Volume(volume.voxels_kji, np.diag([1e3, 1e3, 1e3, 1]))),
        lambda: sitk.WriteImage(sitk.Image([8, 8, 8, 3], sitk.sitkInt16), path),
    )
    ways[kind % len(ways)]()


def at_full_size(source, path):
    """512 x 512 x 300 with noise, which makes the file as slow to unpack as a scanner's."""
    volume, size = read_volume(source), np.array([512, 512, 300])
    fine = resample(
        volume, volume.ijk_to_lps @ from_matvec(np.diag((volume.size_ijk - 1) / (size - 1)), np.zeros(3)), size
    )
    noise = np.random.default_rng(0).integers(-15, 16, fine.voxels_kji.shape, np.int16)
    write_volume(path, Volume(fine.voxels_kji.astype(np.int16) + noise, fine.ijk_to_lps))
    return path


def make_cohort(folder, sources, count, broken):
    kinds = {place: kind for kind, place in enumerate(np.linspace(1, count - 2, broken).astype(int))}
    for number in range(count):
        path, source = folder / f"patient {number:03}" / "ct.nii.gz", sources[number % len(sources)]
        path.parent.mkdir(parents=True)
        if number in kinds:
            write_broken(path, source, kinds[number])
        else:
            shutil.copyfile(source, path)


def run(folder, output, workers, kill_after=None):
    """Seconds, and samples of the memory of all processes in MB."""
    command = [sys.executable, "-m", "vertebra_mrf", "batch", folder, "-o", output]
    start, memory = time.perf_counter(), []
    process = psutil.Popen([*command, "--workers", str(workers)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            memory.append(sum(member.memory_info().rss for member in family) / 1e6)
            if kill_after is not None and len(list(output.glob(".records/*.json"))) >= kill_after:
                for member in family:
                    member.kill()
        time.sleep(0.25)
    return time.perf_counter() - start, memory


def contents(folder):
    return {p.relative_to(folder): hashlib.sha256(p.read_bytes()).digest() for p in folder.rglob("*") if p.is_file()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--scans", type=int, default=200)
    parser.add_argument("--broken", type=int, default=10)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--full-size", action="store_true", help="512 x 512 x 300 scans, about 90 MB of disk each")
    arguments = parser.parse_args()
    sources = [case.volume_path for case in read_dataset(arguments.dataset)]
    with tempfile.TemporaryDirectory() as scratch:
        scans, whole, resumed = (Path(scratch, name) for name in ("scans", "whole", "resumed"))
        if arguments.full_size:
            sources = [at_full_size(source, Path(scratch, source.name)) for source in sources[:3]]
        make_cohort(scans, sources, arguments.scans, arguments.broken)
        seconds, memory = run(scans, whole, arguments.workers)
        with (whole / "results.csv").open(encoding="utf-8-sig", newline="") as file:
            last_rows = {row["scan"]: row for row in csv.DictReader(file)}.values()
        print(*(row["message"] for row in last_rows if row["status"] == "failed"), sep="\n")
        print(dict(Counter(row["status"] for row in last_rows)))
        print(f"{seconds:.0f} s, {3600 * arguments.scans / seconds:.0f} scans an hour")
        print("Peak MB by quarter of the run:", [round(part.max()) for part in np.array_split(memory, 4)])
        run(scans, resumed, arguments.workers, kill_after=arguments.scans // 2)
        records = [path for path in resumed.glob(".records/*.json") if '"failed"' not in path.read_text()]
        dates = {path: path.stat().st_mtime_ns for path in records}
        run(scans, resumed, arguments.workers)
        redone = sum(path.stat().st_mtime_ns != date for path, date in dates.items())
        same = contents(whole) == contents(resumed)
        print(f"Killed after {len(dates)} results, of which {redone} were redone. Same bytes in every file: {same}")
    return int(redone or not same)


if __name__ == "__main__":
    sys.exit(main())
