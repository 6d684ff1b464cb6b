"""Cropping a patient."""

from dataclasses import replace

import numpy as np
import pytest

from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.errors import InputError
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume, from_matvec


def test_a_crop_keeps_the_vertebrae_whose_centre_is_in_it(lumbar):
    crop = lumbar.around(["L2", "L3"])
    assert [vertebra.level for vertebra in crop.vertebrae] == ["L1", "L2", "L3", "L4"]
    assert set(crop.vertebrae[0].points_lps) == {"PI", "AI", "SP", "mine"}
    assert crop.vertebrae[1] == lumbar.vertebrae[2]
    assert crop.volume.spacing_mm == pytest.approx(lumbar.volume.spacing_mm)


def test_a_fine_scan_is_cropped_at_a_millimetre_with_its_mask(lumbar):
    finer = lumbar.volume.ijk_to_lps @ from_matvec(np.diag([0.5, 1, 1]), np.array([-0.25, 0, 0]))
    crop = replace(lumbar, volume=Volume(lumbar.volume.voxels_kji.repeat(2, axis=2), finer)).around(["L2"])
    assert crop.volume.spacing_mm == pytest.approx((1, 1.5, 1.5), abs=0.02)
    assert crop.mask.voxels_kji.shape == crop.volume.voxels_kji.shape
    assert sample(crop.mask, lumbar.vertebrae[2].centre_lps) == pytest.approx(VERSE_IDS["L2"])


def test_a_crop_of_absent_levels_is_refused(lumbar):
    with pytest.raises(InputError, match="no landmarks at C3"):
        lumbar.around(["C3"])
