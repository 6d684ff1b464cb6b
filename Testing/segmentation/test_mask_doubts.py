from dataclasses import replace

import pytest

from support.mask_slips import SLIPS, relabelled
from vertebra_mrf import read_label_map
from vertebra_mrf.geometry.blobs import thinned
from vertebra_mrf.segmentation.mask_doubts import mask_doubts


@pytest.fixture(scope="module")
def fractured(spine_ct):
    """T9 to L5. L1 has collapsed, and is much smaller than L2."""
    return read_label_map(spine_ct.parent / "spine-ct-extra/shapes/verse004_mask.nii.gz")


def test_a_fracture_a_hidden_vertebra_and_eleven_thoracic_ones_are_no_slips(fractured, spine_ct):
    assert mask_doubts(fractured) == {}
    assert mask_doubts(replace(fractured, voxels_kji=relabelled(fractured, {22: 0}))) == {}
    assert mask_doubts(thinned(read_label_map(spine_ct.parent / "spine-ct-extra/shapes/verse581_mask.nii.gz"), 2)) == {}


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_named_where_it_is(fractured, name):
    slip, kind = SLIPS[name]
    doubts = mask_doubts(replace(fractured, voxels_kji=slip(fractured, [17, 18, 19, 20, 21, 22, 23, 24])))
    assert kind in [doubt.kind for doubt in doubts["T10"]]
    assert set(doubts) <= {"T10", "T11", "T12"}
