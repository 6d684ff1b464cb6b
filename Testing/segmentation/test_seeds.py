import numpy as np
import pytest
import SimpleITK as sitk

from vertebra_mrf.anatomy.codes import CORNERS
from vertebra_mrf.segmentation.results import BACKGROUND_LABEL


def test_seed_segments_are_safe(written, unseen):
    seeds = sitk.GetArrayFromImage(sitk.ReadImage(written / "seeds.seg.nrrd"))
    mask = unseen.read_mask().voxels_kji
    for label in (23, 24):
        assert np.mean(mask[seeds == label] == label) > 0.99
        assert np.mean(seeds[mask == label] == label) > 0.5
    assert np.mean(mask[seeds == BACKGROUND_LABEL] == 0) > 0.99


def test_the_itk_transform_takes_the_patient_to_the_models_frame(phantom_written, phantom):
    transform = sitk.ReadTransform(str(phantom_written / "L5.tfm"))
    own = {
        code: np.array(transform.TransformPoint(at.tolist())) for code, at in phantom.vertebrae[1].points_lps.items()
    }
    assert np.mean([own[code] for code in CORNERS], axis=0) == pytest.approx(0, abs=3)
    assert own["LT"][0] > 30
    assert own["RT"][0] < -30
    assert own["SP"][1] > 40
    assert own["PS"][2] - own["PI"][2] > 15
    linear = np.reshape(transform.GetParameters()[:9], (3, 3))
    assert linear @ linear.T == pytest.approx(np.eye(3) * np.linalg.det(linear) ** (2 / 3), abs=1e-6)


def test_the_box_holds_its_vertebra(fitted, unseen):
    mask = unseen.read_mask()
    for seed in fitted.seeds().vertebrae:
        points = mask.to_lps(np.argwhere(mask.voxels_kji == seed.label)[:, ::-1])
        reach = np.abs((points - seed.roi_centre_lps) @ seed.roi_axes).max(axis=0)
        assert (reach < seed.roi_size_mm / 2).all()
        assert (reach > seed.roi_size_mm / 2 - 15).all()
