import numpy as np
import pytest

from vertebra_mrf.files.images import read_volume, write_volume
from vertebra_mrf.segmentation.results import Segmentation
from vertebra_mrf.segmentation.writing import holds_other_work, write_segmentation
from vertebra_mrf.volume.grid import Volume


@pytest.mark.parametrize("name", ["ct.seg.nrrd", "ct.nii.gz"])
def test_our_own_masks_are_told_from_those_saved_anew(tmp_path, name):
    path = tmp_path / name
    assert not holds_other_work(path)
    write_segmentation(path, Segmentation(Volume(np.ones((3, 3, 3), np.uint8), np.eye(4)), ()))
    assert not holds_other_work(path)
    write_volume(path, read_volume(path))
    assert holds_other_work(path)
