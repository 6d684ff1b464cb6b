"""How often `mask_doubts` cries wolf on the published masks, and how often it finds a slip that is put into them."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from support.mask_slips import SLIPS
from vertebra_mrf import read_label_map
from vertebra_mrf.anatomy.levels import LEVELS, VERSE_IDS
from vertebra_mrf.geometry.blobs import thinned
from vertebra_mrf.segmentation.mask_doubts import mask_doubts


def main():
    tried, found = Counter(), Counter()
    for path in sorted(Path(os.environ["VERTEBRA_MRF_DATA"]).parent.glob("spine-ct*/**/*_mask.nii.gz")):
        labels = read_label_map(path)
        doubts, labels = mask_doubts(labels), thinned(labels, 3.0)
        present = np.unique(labels.voxels_kji)
        column = [level for level in LEVELS if VERSE_IDS[level] in present]
        tried["none (false alarms, by vertebra)"] += len(column)
        found["none (false alarms, by vertebra)"] += len(doubts)
        if doubts:
            print(path.name, doubts)
        for n in range(2, len(column) - 3, 3):
            for name, (slip, kind) in SLIPS.items():
                voxels = slip(labels, [VERSE_IDS[level] for level in column[n:]])
                doubts = mask_doubts(replace(labels, voxels_kji=voxels))
                tried[name] += 1
                found[name] += any(doubt.kind == kind for doubt in doubts.get(column[n], ()))
    for name, count in tried.items():
        print(f"{name}: {found[name]} of {count}")


if __name__ == "__main__":
    main()
