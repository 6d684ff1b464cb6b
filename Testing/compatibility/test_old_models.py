"""Model files of version 1, as release 0.1.0 wrote them, give the points that it gave."""

import json
import shutil
import zipfile
from itertools import combinations

import numpy as np
import pytest

import vertebra_mrf
from support.first_release import run_release
from vertebra_mrf import InputError, read_landmarks

TRAIN_AND_LOCALIZE = """
import numpy as np
from pathlib import Path
from PIL import Image
from dataclasses import replace
from vertebra_mrf.files.images import read_volume
from vertebra_mrf.files.markups import read_landmarks, write_landmarks
from vertebra_mrf.matching import matcher
from vertebra_mrf import Landmark, Localization, Vertebra

# Small trees take seconds, and are stored as large ones are.
matcher._EVERYWHERE = replace(
    matcher._EVERYWHERE, haar_features=100, rounds=(8, 16), positives=1000, negatives=4000, hard_negatives=0
)
vertebra_mrf.train("dataset", "thesis.vmrf", preset="thesis", settings={"candidates": 40, "edge_descriptor": True})
l1 = next(v for v in read_landmarks("ct.mrk.json").vertebrae if v.level == "L1")
found = vertebra_mrf.localize("ct.nii.gz", "thesis.vmrf", near_ras=l1.centre_lps * (-1, -1, 1), level="L1")
write_landmarks("thesis.mrk.json", found)

ct = read_volume("ct.nii.gz")
corners = {code: ct.to_ijk(l1.points_lps[code]) for code in ("PS", "AS", "PI", "AI")}
pixels = ((ct.voxels_kji[:, :, round(corners["PS"][0])] + 200) / 4).clip(0, 255).astype(np.uint8)
Path("pictures").mkdir()
Image.fromarray(pixels).save("pictures/side.png")
Image.fromarray(pixels[5:, 3:]).save("side.png")
marks = tuple(Landmark(f"corner {code}", (j, k, 0.0)) for code, (_, j, k) in corners.items())
write_landmarks("pictures/side.mrk.json", Localization((Vertebra("", marks),)))
vertebra_mrf.train("pictures", "gvf.vmrf", preset="gvf", settings={"candidates": 30})
write_landmarks("gvf.mrk.json", vertebra_mrf.localize("side.png", "gvf.vmrf"))
"""


@pytest.fixture(scope="module")
def folder(release, old_files, tmp_path_factory):
    folder = shutil.copytree(old_files, tmp_path_factory.mktemp("models") / "user")
    run_release(release, folder, TRAIN_AND_LOCALIZE)
    shutil.copyfile(release / "VertebraMRFLocalizer/vertebra_mrf/models/spine.vmrf", folder / "default.vmrf")
    return folder


def entries_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def distances_mm(found, expected):
    assert list(found.points_lps) == list(expected.points_lps)
    assert len(expected.points_lps) >= 4
    return [np.linalg.norm(found.points_lps[label] - point) for label, point in expected.points_lps.items()]


def test_the_default_preset_gives_the_same_names_and_points(folder):
    found = vertebra_mrf.localize(folder / "ct.nii.gz", folder / "default.vmrf")
    assert np.mean(distances_mm(found, read_landmarks(folder / "ct.mrk.json"))) < 0.5


def test_the_thesis_preset_gives_the_same_points(folder):
    l1 = next(v for v in read_landmarks(folder / "ct.mrk.json").vertebrae if v.level == "L1")
    found = vertebra_mrf.localize(folder / "ct.nii.gz", folder / "thesis.vmrf", near_lps=l1.centre_lps, level="L1")
    assert max(distances_mm(found, read_landmarks(folder / "thesis.mrk.json"))) < 0.01


def test_the_gvf_preset_gives_the_same_points(folder):
    found = vertebra_mrf.localize(folder / "side.png", folder / "gvf.vmrf")
    assert max(distances_mm(found, read_landmarks(folder / "gvf.mrk.json"))) < 0.01


@pytest.mark.parametrize("preset", ["default", "thesis", "gvf"])
def test_a_model_is_saved_again_in_the_current_format(folder, tmp_path, preset):
    old, new = folder / f"{preset}.vmrf", tmp_path / "new.vmrf"
    vertebra_mrf.load_model(old).save(new)
    versions = [json.loads(entries_of(path)["model.json"])["version"] for path in (old, new)]
    assert 1 == versions[0] < versions[1]
    assert vertebra_mrf.load_model(new).preset == preset


@pytest.mark.parametrize("preset", ["thesis", "gvf"])
def test_any_array_swapped_with_one_of_another_size_is_refused(folder, tmp_path, preset):
    """Version 1 has no checksums, so only the shapes can tell."""
    entries = entries_of(folder / f"{preset}.vmrf")
    arrays = [name for name in entries if name.endswith(".npy")]
    one_of_each_size = list({len(entries[name]): name for name in arrays}.values())
    assert len(one_of_each_size) > 4
    for a, b in combinations(one_of_each_size, 2):
        with zipfile.ZipFile(tmp_path / "swapped.vmrf", "w") as archive:
            for name, data in (entries | {a: entries[b], b: entries[a]}).items():
                archive.writestr(name, data)
        with pytest.raises(InputError, match="damaged"):
            vertebra_mrf.load_model(tmp_path / "swapped.vmrf")
