import json
import zipfile

import numpy as np
import pytest

import vertebra_mrf
from vertebra_mrf.errors import InputError
from vertebra_mrf.methods.model import BUNDLED_PATH


def test_a_model_comes_back_from_its_file(tmp_path, demo_volume, demo_result):
    vertebra_mrf.load_model().save(tmp_path / "a.vmrf")
    assert vertebra_mrf.localize(demo_volume, tmp_path / "a.vmrf") == demo_result
    assert json.loads(zipfile.ZipFile(tmp_path / "a.vmrf").read("model.json"))["content"]["part"] == "model"


@pytest.mark.parametrize("seed", range(6))
def test_a_swapped_array_is_refused_on_loading(tmp_path, seed):
    with zipfile.ZipFile(BUNDLED_PATH) as old, zipfile.ZipFile(tmp_path / "a.vmrf", "w") as new:
        entries = {name: old.read(name) for name in old.namelist()}
        names = np.random.default_rng(seed).permutation(list(entries)[1:])
        a, b = names[0], next(name for name in names if len(entries[name]) != len(entries[names[0]]))
        for name, data in (entries | {a: entries[b], b: entries[a]}).items():
            new.writestr(name, data)
    with pytest.raises(InputError, match="damaged"):
        vertebra_mrf.load_model(tmp_path / "a.vmrf")
