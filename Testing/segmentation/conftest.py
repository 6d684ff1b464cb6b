from dataclasses import replace

import pytest

from support.demo_cases import save_demo_case
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.api.fitting import fit_scan
from vertebra_mrf.files.dataset import read_case
from vertebra_mrf.files.images import write_volume
from vertebra_mrf.files.ownership import write_outputs
from vertebra_mrf.methods.model import load_model
from vertebra_mrf.segmentation.training import train_appearance
from vertebra_mrf.segmentation.writing import encode_seeds, encode_segmentation


@pytest.fixture(scope="session")
def small_model(spine_ct):
    """Its appearance model knows one masked scan, one unmasked scan and two further label maps."""
    shapes = [spine_ct.parent / "spine-ct-extra/shapes" / f"{name}_mask.nii.gz" for name in ("verse010", "ts-s0001")]
    cases = [read_case(spine_ct, "verse005"), read_case(spine_ct, "msd-liver-0")]
    return replace(load_model(), appearance=train_appearance(cases, extra_shapes=shapes))


@pytest.fixture(scope="session")
def unseen(spine_ct):
    """L4, L5 and the top of the sacrum, of a patient whom `small_model` has not seen."""
    return read_case(spine_ct, "verse006")


@pytest.fixture(scope="session")
def fitted(small_model, unseen):
    return fit_scan(unseen.volume_path, Localization(unseen.vertebrae[:2]), small_model)


@pytest.fixture(scope="session")
def written(fitted, tmp_path_factory):
    """A folder with the seeds and the masks of `fitted`."""
    return write_both(tmp_path_factory.mktemp("seeds"), fitted)


@pytest.fixture(scope="session")
def phantom(demo_volume, demo_result, tmp_path_factory):
    """The demo's L4 and L5, with the bundled model's masks: for tests that measure no accuracy."""
    folder = tmp_path_factory.mktemp("phantom")
    case = save_demo_case(folder, "phantom", demo_volume, demo_result, ("L4", "L5"), 15)
    write_volume(folder / "phantom_mask.nrrd", fit_scan(case.volume_path, case.landmarks_path).labels)
    return read_case(folder, "phantom")


@pytest.fixture(scope="session")
def phantom_fitted(phantom):
    return fit_scan(phantom.volume_path, phantom.landmarks_path)


@pytest.fixture(scope="session")
def phantom_written(phantom_fitted, tmp_path_factory):
    return write_both(tmp_path_factory.mktemp("seeds"), phantom_fitted)


def write_both(folder, fitted):
    write_outputs(encode_seeds(folder, fitted.seeds()))
    result = fitted.segmentation()
    first, second = result.vertebrae
    marked = (replace(first, review_reasons=()), replace(second, review_reasons=("Unsure.",)))
    path = folder / "masks.seg.nrrd"
    write_outputs({path: encode_segmentation(path, replace(result, vertebrae=marked))})
    return folder
