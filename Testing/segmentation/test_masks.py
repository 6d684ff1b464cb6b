from itertools import permutations, product

import numpy as np
import pytest
import SimpleITK as sitk

from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import read_case, save_case
from vertebra_mrf.files.images import to_sitk, write_volume
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.segmentation.masks import checked_mask

GRID = from_matvec(np.diag([1.0, 1.5, 2.0]), np.array([-3.0, -4.0, -5.0]))
LABELS = np.random.default_rng(0).integers(19, 23, (7, 8, 9), dtype=np.uint8)


@pytest.fixture
def folder(tmp_path):
    point = Localization((Vertebra("L1", (Landmark("PS", (0.0, 0.0, 0.0)),)),))
    save_case(tmp_path, "a", Volume(np.zeros(LABELS.shape, np.int16), GRID), point)
    return tmp_path


def test_all_48_axis_orders_give_the_clean_mask(folder):
    for axes in permutations(("LR", "PA", "SI")):
        for code in map("".join, product(*axes)):
            sitk.WriteImage(sitk.DICOMOrient(to_sitk(Volume(LABELS, GRID)), code), folder / "a_mask.nrrd")
            case = read_case(folder, "a")
            mask = checked_mask(case, case.read_volume())
            np.testing.assert_array_equal(mask.voxels_kji, LABELS, code)
            np.testing.assert_allclose(mask.ijk_to_lps, GRID, atol=1e-6)


def test_a_mask_that_is_mirrored_onto_another_place_is_refused(folder):
    write_volume(folder / "a_mask.nrrd", Volume(LABELS, GRID @ np.diag([-1, 1, 1, 1])))
    case = read_case(folder, "a")
    with pytest.raises(InputError, match="not on the grid"):
        checked_mask(case, case.read_volume())
