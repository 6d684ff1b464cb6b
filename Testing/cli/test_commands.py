import json
import shutil
import subprocess
import sys
import tarfile

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.cli.main import main
from vertebra_mrf.files.archive import write_archive
from vertebra_mrf.files.images import write_volume
from vertebra_mrf.files.markups import read_landmarks, write_landmarks
from vertebra_mrf.files.schema import COUNT
from vertebra_mrf.methods.migration import MIGRATIONS
from vertebra_mrf.methods.model import BUNDLED_PATH, load_model


def run(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def one_vertebra(demo_volume, demo_result, tmp_path_factory):
    folder, vertebra = tmp_path_factory.mktemp("case"), demo_result.vertebrae[4]
    write_volume(folder / "a.nii.gz", demo_volume.crop(list(vertebra.points_lps.values()), 25))
    write_landmarks(folder / "a.mrk.json", Localization((vertebra,)))
    return folder


def test_the_demo_says_that_it_is_synthetic_and_names_its_vertebrae(tmp_path, capsys):
    assert run("demo", "-o", tmp_path) == 0
    assert "synthetic" in capsys.readouterr().out
    assert (
        tuple(v.level for v in read_landmarks(tmp_path / "synthetic.mrk.json").vertebrae) == load_model().atlas.levels
    )
    assert np.asarray(Image.open(tmp_path / "synthetic.png")).std() > 20


def test_the_untouched_dicom_series_gives_the_points_of_its_resampled_copy(spine_ct, tmp_path):
    with tarfile.open(spine_ct.parent / "spine-ct-extra" / "crlm-1004-dicom.tar.xz") as archive:
        archive.extractall(tmp_path / "dicom", filter="data")
    assert run("localize", tmp_path / "dicom", "-o", tmp_path / "a.mrk.json", "--report", tmp_path / "r.json") == 0
    found, true = (read_landmarks(p).points_lps for p in (tmp_path / "a.mrk.json", spine_ct / "crlm-1004.mrk.json"))
    shared = found.keys() & true.keys()
    assert len(shared) >= len(true) - 2
    assert np.mean([np.linalg.norm(found[label] - true[label]) for label in shared]) < 2
    for entry in json.loads((tmp_path / "r.json").read_text())["vertebrae"]:
        assert 0 <= entry["confidence"] <= 1
        assert 0 <= entry["level_confidence"] <= 1
        assert isinstance(entry["needs_review"], bool)


def test_evaluate_prints_the_table_for_a_model(demo_scan, demo_result, tmp_path, capsys):
    shutil.copy(demo_scan, tmp_path)
    write_landmarks(tmp_path / "ct.mrk.json", demo_result)
    assert run("evaluate", tmp_path, "--levels", "L1-L2") == 0
    rows = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert rows["all"][0] == "2"
    assert float(rows["all"][1]) < 2


@pytest.mark.parametrize(
    "arguments",
    [
        "localize ct.nii.gz -o new.mrk.json --report ct.mrk.json",
        "evaluate data --landmarks-to .",
        "segment ct.nii.gz -o ct_mask.nii.gz",
    ],
)
def test_no_other_output_replaces_an_annotation(one_vertebra, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for end in (".nii.gz", ".mrk.json"):
        shutil.copy(shutil.copyfile(one_vertebra / f"a{end}", f"ct{end}"), "data")
    (tmp_path / "ct_mask.nii.gz").write_text("drawn by hand")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    assert run(*arguments.split()) == 2
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_measure_repeats_the_marks_for_review(tmp_path, capsys):
    doubtful = Vertebra("L1", (Landmark("PS", (1, 2, 3), "predicted"),), review_reasons=("Metal.",))
    write_landmarks(tmp_path / "ct.mrk.json", Localization((doubtful,)))
    assert run("measure", tmp_path / "ct.mrk.json") == 0
    assert "L1 are marked for review" in capsys.readouterr().out


def test_no_spine_is_status_1_and_writes_no_landmarks(tmp_path):
    voxels = np.full((40, 40, 40), -1000, np.int16)
    voxels[:, 10:30, 10:30] = 30
    sitk.WriteImage(sitk.GetImageFromArray(voxels), tmp_path / "water.nrrd")
    assert run("localize", tmp_path / "water.nrrd", "-o", tmp_path / "out.mrk.json") == 1
    assert not (tmp_path / "out.mrk.json").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("localize text.nii.gz", "text.nii.gz"),
        ("localize flat.png", "2D"),
        ("localize few/a.nii.gz --model half.vmrf", "damaged"),
        ("localize few/a.nii.gz --model newer.vmrf", "newer"),
        ("localize few/a.nii.gz --level L3", "--near"),
        ("localize few/a.nii.gz --near 0 0 0 --level L9", "not a level"),
        ("localize few/a.nii.gz --report out.mrk.json", "twice"),
        ("train few", "too few examples"),
        ("train few --set solver=magic", "solver"),
    ],
)
def test_bad_input_is_one_sentence_status_2_and_no_output(
    one_vertebra, tmp_path, monkeypatch, capsys, arguments, words
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.nii.gz").write_text("no scan")
    Image.new("L", (64, 64)).save("flat.png")
    (tmp_path / "half.vmrf").write_bytes(BUNDLED_PATH.read_bytes()[:100_000])
    write_archive("newer.vmrf", 0, COUNT, [*MIGRATIONS, None])
    (tmp_path / "few").mkdir()
    for end in (".nii.gz", ".mrk.json"):
        shutil.copy(one_vertebra / f"a{end}", f"few/a{end}")
    assert run(*arguments.split(), "-o", "out.mrk.json") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not (tmp_path / "out.mrk.json").exists()


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import vertebra_mrf.cli.main as m\ntry: m.main(['--help'])\nexcept SystemExit: pass", "numpy SimpleITK"),
        ("import vertebra_mrf.api.localizing", "scipy pydicom PIL nibabel"),
    ],
)
def test_a_start_imports_only_what_it_needs(code, unwanted):
    check = f"{code}\nimport sys\nsys.exit(' '.join(set({unwanted.split()}) & set(sys.modules)) or 0)"
    done = subprocess.run([sys.executable, "-c", check], cwd=BUNDLED_PATH.parents[2], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_bundled_model_is_small():
    assert BUNDLED_PATH.stat().st_size < 15_000_000


def test_a_process_that_starts_on_nifti_inflates_ahead_and_can_still_read_dicom(one_vertebra, tmp_path):
    scan = one_vertebra / "a.nii.gz"
    script = "import sys; from vertebra_mrf.cli.main import main; status = main(); import pydicom; sys.exit(status)"
    (cut := tmp_path / "cut.nii.gz").write_bytes(scan.read_bytes()[:-5])
    for path, status in ((scan, 0), (cut, 2)):
        command = [sys.executable, "-c", script, "localize", path, "-o", tmp_path / "a.mrk.json"]
        done = subprocess.run(command, cwd=BUNDLED_PATH.parents[2], capture_output=True, text=True, check=False)
        assert (done.returncode, "truncated" in done.stderr) == (status, bool(status))
