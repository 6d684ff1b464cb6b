import json

import numpy as np
import pytest

from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.errors import InputError
from vertebra_mrf.evaluation.run import fold_models
from vertebra_mrf.files.dataset import read_dataset, save_case
from vertebra_mrf.files.images import write_volume
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.recipe import Recipe


def labels(seed):
    return np.pad(np.random.default_rng(seed).integers(20, 22, (9, 10, 11), dtype=np.uint8), 2)


def write(path, voxels):
    write_volume(path, Volume(voxels, np.eye(4)))


@pytest.fixture
def folders(tmp_path):
    dataset, shapes = tmp_path / "data", tmp_path / "shapes"
    point = Localization((Vertebra("L1", (Landmark("PS", (5.0, 5.0, 5.0)),)),))
    for seed, name in enumerate(("a1", "a2", "b")):
        save_case(dataset, name, Volume(np.zeros_like(labels(0), np.int16), np.eye(4)), point)
        write(dataset / f"{name}_mask.nii.gz", labels(seed))
    (dataset / "cases.json").write_text(json.dumps({"a1": "Anna", "a2": "Anna", "listed": "anna"}))
    for seed, name in enumerate(("A2_mask", "anna_seg", "listed_mask", "own_msk", "stranger_mask"), 10):
        write(shapes / f"{name}.nii.gz", labels(seed))
    (shapes / "cases.json").write_text(json.dumps({"own_msk.nii.gz": {"patient": "b"}}))
    write(shapes / "copy_mask.nrrd", (labels(2) + (labels(2) > 0))[1:, ::-1].T.copy())
    return dataset, shapes


def test_a_fold_leaves_out_the_shapes_of_its_test_patients(folders, monkeypatch):
    dataset, shapes = folders
    monkeypatch.setattr("vertebra_mrf.evaluation.run.train_model", lambda cases, recipe, progress: recipe.shape_paths)
    folds = fold_models(read_dataset(dataset, shapes=shapes), 2, Recipe(shapes=shapes))
    learned = {tuple(c.name for c in tests): {path.name.split("_")[0] for path in paths} for paths, tests, _ in folds}
    assert learned == {("a1", "a2"): {"own", "copy", "stranger"}, ("b",): {"A2", "anna", "listed", "stranger"}}


def test_an_entry_for_no_shape_is_refused(folders):
    (folders[1] / "cases.json").write_text('{"onw": "b"}')
    with pytest.raises(InputError, match="'onw'"):
        Recipe(shapes=folders[1])
