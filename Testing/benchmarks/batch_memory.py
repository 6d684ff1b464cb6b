"""Whether a long batch's memory stays flat: batch_memory.py DATASET [SCANS].

The scans are links to crops of two vertebrae from each case, so that their sizes vary and 2,000 take minutes.
"""

import sys
import tempfile
from pathlib import Path

import psutil

from vertebra_mrf import read_dataset, run_batch, write_volume


def main():
    count = int(sys.argv[2]) if sys.argv[2:] else 2000
    with tempfile.TemporaryDirectory() as scratch:
        crops, scans = [], Path(scratch, "scans")
        for case in read_dataset(sys.argv[1]):
            middle = case.vertebrae[len(case.vertebrae) // 2 :][:2]
            crops.append(Path(scratch, f"{case.name}.nii"))
            write_volume(crops[-1], case.read_volume().crop([p for v in middle for p in v.points_lps.values()], 5))
        scans.mkdir()
        for number in range(count):
            (scans / f"{number:05}.nii").symlink_to(crops[number % len(crops)])
        me, peaks_mb = psutil.Process(), {}

        def watch(share, _):
            tenth = int(10 * share)
            now_mb = (me.memory_info().rss >> 20, sum(child.memory_info().rss for child in me.children()) >> 20)
            if tenth not in peaks_mb and tenth - 1 in peaks_mb:
                print(f"Up to scan {tenth * count // 10}: main process, worker (MB) {peaks_mb[tenth - 1]}", flush=True)
            peaks_mb[tenth] = tuple(map(max, now_mb, peaks_mb.get(tenth, now_mb)))

        result = run_batch(scans, Path(scratch, "results"), workers=1, progress=watch)
        print(result.text().splitlines()[-3], f"After the tables: {peaks_mb[10][0]} MB")


if __name__ == "__main__":
    main()
