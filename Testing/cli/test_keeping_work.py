"""No command replaces a person's work, or a good result by a broken one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

import vertebra_mrf
from support.limits import full_disk
from support.small_scans import contents, drag_first_point, patient
from vertebra_mrf.cli.main import main
from vertebra_mrf.files.images import write_volume
from vertebra_mrf.files.markups import write_landmarks
from vertebra_mrf.geometry.volume import Volume

COMMANDS = (
    "localize ct.nii.gz -o a.mrk.json --report a.json --picture a.png",
    "segment ct.nii.gz -o a.nii.gz --seeds seeds",
    "segment ct.nii.gz -o a.seg.nrrd",
    "measure a.mrk.json --image ct.nii.gz -o a.csv",
)


@pytest.fixture(scope="module")
def first_run(demo_volume, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    write_volume(folder / "ct.nii.gz", patient(demo_volume))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert [main(command.split()) for command in COMMANDS] == [0] * 4
    return folder


@pytest.fixture
def here(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_run, tmp_path / "copy"))
    return Path.cwd()


def erase_a_vertebra(path):
    image = nibabel.load(path)
    labels = np.asarray(image.dataobj)
    nibabel.save(nibabel.Nifti1Image(labels * (labels < labels.max()), image.affine, image.header), path)


def save_renamed(path):
    found = vertebra_mrf.localize("ct.nii.gz")
    write_landmarks(path, vertebra_mrf.rename(found, 0, found.vertebrae[1].level))


def replace_text(old, new):
    return lambda path: path.write_bytes(path.read_bytes().replace(old, new, 1))


@pytest.mark.parametrize(
    ("command", "name", "edit"),
    [
        (0, "a.mrk.json", drag_first_point),
        (0, "a.mrk.json", save_renamed),
        (0, "a.mrk.json", replace_text(b"-PS", b"-P1")),
        (0, "a.json", lambda path: path.write_text('{"my": "settings"}')),
        (0, "a.png", lambda path: Image.open(path).rotate(90).save(path)),
        (1, "a.nii.gz", erase_a_vertebra),
        (1, "seeds/T12_roi.mrk.json", replace_text(b"Box", b"BoundingBox")),
        (2, "a.seg.nrrd", replace_text(b"Name:=T12", b"Name:=L1")),
        (3, "a.csv", replace_text(b"T12", b"L1")),
    ],
)
def test_an_edited_result_is_replaced_only_when_asked(here, first_run, command, name, edit):
    edit(here / name)
    before = contents(here)
    assert before != contents(first_run)
    assert main(COMMANDS[command].split()) == 2
    assert contents(here) == before
    assert main([*COMMANDS[command].split(), "--overwrite"]) == 0
    assert contents(here) == contents(first_run)


def test_untouched_results_are_replaced_even_on_a_sheared_grid(here, first_run, demo_volume):
    scan = patient(demo_volume, 1)
    write_volume("ct.nii.gz", Volume(scan.voxels_kji, scan.ijk_to_lps + 0.3 * np.outer(*np.eye(4)[[1, 2]])))
    write_landmarks("a.mrk.json", vertebra_mrf.localize(scan))
    for command in (*COMMANDS, COMMANDS[1]):
        assert main(command.split()) == 0
    old, new = contents(first_run), contents(here)
    assert all(old[name] != new[name] for name in old if name.startswith("a."))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_an_error_and_costs_no_old_result(here, demo_volume, command, capsys):
    scan = patient(demo_volume)
    write_volume("ct.nii.gz", Volume(scan.voxels_kji[::-1] + 9, scan.ijk_to_lps @ flip_k(len(scan.voxels_kji))))
    before = contents(here)
    with full_disk(600):
        status = main(command.split())
    assert (status, contents(here)) == (2, before)
    assert "room" in capsys.readouterr().err


def test_no_seed_of_the_last_patient_stays_among_the_next_ones(here, demo_volume):
    write_volume("ct.nii.gz", Volume(demo_volume.voxels_kji[:90], demo_volume.ijk_to_lps))
    assert main(COMMANDS[1].split()) == 0
    assert {"L4.ply", "T11.ply"} & {path.name for path in Path("seeds").iterdir()} == {"L4.ply"}


def flip_k(count):
    return np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, count - 1], [0, 0, 0, 1.0]])


def test_the_demo_sets_a_corrected_file_aside(tmp_path):
    (tmp_path / "synthetic.mrk.json").write_text("mine")
    assert main(["demo", "-o", str(tmp_path)]) == 0
    assert [path.read_text() for path in tmp_path.glob("synthetic.corrected-*.mrk.json")] == ["mine"]


def test_a_closed_pipe_costs_no_result_and_gives_no_traceback(here):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "vertebra_mrf", "localize", "ct.nii.gz", "-o", "new.mrk.json"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
    assert json.loads(Path("new.mrk.json").read_bytes())["markups"]


def test_a_name_that_the_console_cannot_show_is_escaped(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "脊椎.nii").write_text("no scan")
    command = [sys.executable, "-m", "vertebra_mrf", "batch", tmp_path / "in", "-o", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (2, b"")
    assert rb"Failed: \u810a\u690e.nii: '\u810a\u690e.nii' is truncated" in done.stdout
