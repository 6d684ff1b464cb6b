from dataclasses import replace

import pytest

from vertebra_mrf.files.dataset import read_case
from vertebra_mrf.model import load_model
from vertebra_mrf.segmentation.training import train_appearance
from vertebra_mrf.segmentation.writing import write_seeds, write_segmentation
from vertebra_mrf.segmenting import fit_scan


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
    return fit_scan(unseen.volume_path, unseen.landmarks_path, small_model)


@pytest.fixture(scope="session")
def written(fitted, tmp_path_factory):
    """A folder with the seeds and the masks of `fitted`."""
    folder = tmp_path_factory.mktemp("seeds")
    write_seeds(folder, fitted.seeds())
    result = fitted.segmentation()
    marked = (result.vertebrae[0], replace(result.vertebrae[1], review_reasons=("Unsure.",)))
    write_segmentation(folder / "masks.seg.nrrd", replace(result, vertebrae=marked))
    return folder
