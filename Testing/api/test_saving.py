import json

import numpy as np
import pytest
from PIL import Image

import vertebra_mrf
from support.small_scans import contents, read_table
from vertebra_mrf import InputError, read_landmarks, read_volume
from vertebra_mrf.api.fitting import fit_scan

NAMES = [
    *(("landmarks", f"a{end}") for end in (".mrk.json", ".json", ".csv", ".png", ".jpg", ".jpeg")),
    *(("masks", f"a{end}") for end in (".seg.nrrd", ".nii.gz", ".nii")),
    ("measurements", "a.csv"),
    ("seeds", "a"),
]


@pytest.fixture(scope="module")
def results(ct, found, one):
    fitted, measurements = fit_scan(ct, one), vertebra_mrf.measure(found, ct)
    return {"landmarks": found, "masks": fitted.segmentation(), "seeds": fitted.seeds(), "measurements": measurements}


@pytest.mark.parametrize("name", ["new/a.mrk.json", "A.MRK.JSON"])
def test_landmarks_come_back(found, tmp_path, name):
    found.save(tmp_path / name)
    again = read_landmarks(tmp_path / name).points_lps
    assert list(again) == list(found.points_lps)
    np.testing.assert_allclose(list(again.values()), list(found.points_lps.values()), atol=1e-3)


def test_a_plain_json_is_the_report_and_has_densities_only_with_the_scan(ct, found, tmp_path):
    for image in (ct, None):
        found.save(tmp_path / "a.json", image=image)
        report = json.loads((tmp_path / "a.json").read_bytes())
        assert [v["level"] for v in report["vertebrae"]] == [v.level for v in found.vertebrae]
        assert (report["measurements"][1]["density_hu"] is None) == (image is None)


def test_landmarks_and_their_measurements_give_one_table(ct, results, tmp_path):
    results["landmarks"].save(tmp_path / "a.csv", image=ct)
    results["measurements"].save(tmp_path / "b.csv")
    rows = read_table(tmp_path / "a.csv")
    assert rows == read_table(tmp_path / "b.csv")
    expected_hu = results["measurements"].value(rows[1]["level"], "density")
    assert float(rows[1]["density_hu"]) == pytest.approx(expected_hu, abs=0.1)


@pytest.mark.parametrize(("name", "kind"), [("a.png", "PNG"), ("a.jpg", "JPEG"), ("a.jpeg", "JPEG")])
def test_a_picture_needs_the_scan(ct, found, tmp_path, name, kind):
    with pytest.raises(InputError, match="image="):
        found.save(tmp_path / name)
    found.save(tmp_path / name, image=ct)
    with Image.open(tmp_path / name) as picture:
        assert picture.format == kind


@pytest.mark.parametrize("name", ["a.seg.nrrd", "a.nii.gz", "a.nii"])
def test_masks_come_back(results, tmp_path, name):
    results["masks"].save(tmp_path / name)
    again, labels = read_volume(tmp_path / name), results["masks"].labels
    np.testing.assert_array_equal(again.voxels_kji, labels.voxels_kji)
    np.testing.assert_allclose(again.ijk_to_lps, labels.ijk_to_lps, atol=1e-3)


def test_seeds_fill_a_folder(results, one, tmp_path):
    results["seeds"].save(tmp_path / "seeds")
    level = one.vertebrae[0].level
    assert set(contents(tmp_path / "seeds")) == {
        "seeds.seg.nrrd",
        *(level + end for end in (".tfm", "_roi.mrk.json", ".ply")),
    }


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("landmarks", name) for name in ("a.fcsv", "a.nii.gz", "a")),
        *(("masks", name) for name in ("a.mrk.json", "a.png")),
        ("measurements", "a.xlsx"),
        ("seeds", "a.seg.nrrd"),
    ],
)
def test_a_name_that_does_not_suit_the_result_is_refused(results, tmp_path, kind, name):
    with pytest.raises(InputError, match=r"end the name in|name a folder"):
        results[kind].save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("kind", "name"), NAMES)
def test_a_file_that_a_person_edited_is_replaced_only_if_asked(ct, results, tmp_path, kind, name):
    results[kind].save(tmp_path / name, image=ct)
    ours = contents(tmp_path)
    edited = max(ours)
    (tmp_path / edited).write_bytes(ours[edited] + b"\n")
    with pytest.raises(InputError, match="overwrite=True"):
        results[kind].save(tmp_path / name, image=ct)
    assert contents(tmp_path) == ours | {edited: ours[edited] + b"\n"}
    results[kind].save(tmp_path / name, image=ct, overwrite=True)
    assert contents(tmp_path) == ours


def test_predictions_give_way_but_a_scripts_changes_do_not(found, one, tmp_path):
    found.save(tmp_path / "a.mrk.json")
    one.save(tmp_path / "a.mrk.json")
    with pytest.raises(InputError, match="overwrite=True"):
        found.save(tmp_path / "a.mrk.json")
    assert len(read_landmarks(tmp_path / "a.mrk.json").vertebrae) == 1


def test_the_scan_itself_is_never_replaced(ct, results, tmp_path):
    vertebra_mrf.write_volume(scan := tmp_path / "ct.nii.gz", ct)
    with pytest.raises(InputError, match="named twice"):
        results["masks"].save(scan, image=scan, overwrite=True)


def test_only_results_are_saved(ct, tmp_path):
    with pytest.raises(TypeError, match="write_volume"):
        vertebra_mrf.save(ct, tmp_path / "ct.nii.gz")
