from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.evaluation.overlap import compare_labels, overlap_rows, overlap_text, surface_distance_mm
from vertebra_mrf.files.dataset import Case
from vertebra_mrf.files.images import to_sitk
from vertebra_mrf.geometry.volume import Volume

GRID = np.diag([1.0, 1.0, 2.0, 1.0])


def slabs(*spans):
    voxels = np.zeros((40, 6, 6), np.uint8)
    for label, start, stop in spans:
        voxels[start:stop] = label
    return Volume(voxels, GRID)


def test_missed_and_misnamed_vertebrae_count():
    case = Case("a", "a", Path(), Path(), None, tuple(Vertebra(level, ()) for level in ("L1", "L2", "L3", "L4")))
    mask = slabs((20, 2, 12), (21, 14, 24), (22, 28, 38))
    scores = compare_labels(case, mask, slabs((20, 3, 13), (23, 14, 24)), marked=["L4"])
    assert [(s.level, s.found_level, s.dice, s.surface_mm) for s in scores] == [
        ("L1", "L1", 0.9, 2.0),
        ("L2", "L4", 1.0, 0.0),
        ("L3", None, 0.0, None),
    ]
    (row,) = overlap_rows(scores)
    assert [row[key] for key in ("dice", "dice_by_name", "surface_mm")] == pytest.approx([1.9 / 3, 0.3, 1])
    assert (row["group"], row["vertebrae"], row["missed"], row["marked"]) == ("lumbar", 3, 1, 1)
    assert "0.633" in overlap_text(scores)
    assert overlap_text([]) == ""


def test_surface_distance_agrees_with_itk():
    k, j, i = np.indices((30, 40, 40))
    masks = [np.sqrt((i - x) ** 2 + (j - 20) ** 2 + (2 * k - 30) ** 2) < r for x, r in ((18, 10), (21, 13))]
    rims = [sitk.BinaryContour(to_sitk(Volume(mask.astype(np.uint8), GRID))) for mask in masks]
    maps = [sitk.SignedMaurerDistanceMap(rim, squaredDistance=False, useImageSpacing=True) for rim in rims]
    distances = [np.abs(sitk.GetArrayFromImage(maps[1 - n]))[sitk.GetArrayFromImage(rims[n]) > 0] for n in (0, 1)]
    assert surface_distance_mm(*masks, Volume(masks[0], GRID)) == pytest.approx(np.concatenate(distances).mean(), 1e-4)
