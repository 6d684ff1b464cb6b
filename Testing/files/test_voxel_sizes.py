import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.files.images import read_volume, write_volume
from vertebra_mrf.geometry.volume import Volume

ABDOMEN, THICK, FINE = ((0.8, 0.8, 2.5), (512, 512, 160)), ((1.1, 1.1, 5), (371, 371, 41)), ((1, 1, 1), (190, 190, 300))
FACTORS = [10, 0.1, 1e3, 1e-3]
AXES = [(1, 1, 1), (1, 1, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]


def air(spacing_mm, size_ijk):
    return Volume(np.broadcast_to(np.int16(-1000), size_ijk[::-1]), np.diag([*spacing_mm, 1.0]))


@pytest.mark.parametrize("scan", [ABDOMEN, THICK, FINE])
def test_a_size_wrong_by_ten_or_a_unit_is_refused_on_any_axis(scan):
    for factor in FACTORS:
        for axes in AXES:
            with pytest.raises(InputError, match="voxel size of"):
                require_ct(read_volume(air(np.multiply(scan[0], np.power(factor, axes)), scan[1])))


POSSIBLE = {
    "a half-size child": ((0.55, 0.55, 1.25), (136, 136, 133)),
    "a newborn": ((0.2, 0.2, 0.3), (512, 512, 600)),
    "10 mm slices": ((0.98, 0.98, 10), (512, 512, 30)),
    "a whole body": ((1.56, 1.56, 5), (512, 512, 420)),
    "shrunk to 6 mm": ((6, 6, 6), (80, 80, 200)),
    "one vertebra": ((0.98, 0.98, 0.4), (60, 80, 90)),
    "one small vertebra": ((0.3, 0.3, 0.6), (100, 120, 30)),
    "photon counting": ((0.12, 0.12, 0.1), (1024, 1024, 2000)),
    "thin slices of a wide field": ((0.98, 0.98, 0.2), (512, 512, 1500)),
}


@pytest.mark.parametrize("name", POSSIBLE)
def test_unusual_scans_pass(name):
    assert require_ct(read_volume(air(*POSSIBLE[name]))) is None


def test_other_anatomy_may_have_any_small_size():
    assert read_volume(air((0.005, 0.005, 0.005), (50, 50, 50))).spacing_mm == pytest.approx([0.005] * 3)


@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
def test_a_scan_of_many_metres_is_refused_from_its_header(tmp_path, suffix):
    path = tmp_path / f"ct{suffix}"
    write_volume(path, air((800, 800, 2500), (20, 20, 20)))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="voxel size of 800 x 800 x"):
        read_volume(path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
@pytest.mark.parametrize(("command", "output", "factor"), [("localize", "a.mrk.json", 10), ("segment", "a.nii", 0.1)])
def test_the_refusal_needs_little_memory_and_time(demo_volume, tmp_path, command, output, factor):
    scaled = np.diag([factor, factor, factor, 1]) @ demo_volume.ijk_to_lps
    write_volume(tmp_path / "ct.nii", replace(demo_volume, ijk_to_lps=scaled))
    capped = 'ulimit -v 2000000 && ulimit -t 20 && exec "$@"'
    arguments = [sys.executable, "-m", "vertebra_mrf", command, tmp_path / "ct.nii", "-o", tmp_path / output]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    done = subprocess.run(["sh", "-c", capped, "sh", *arguments], capture_output=True, text=True, env=environment)
    assert (done.returncode, "voxel size of" in done.stderr) == (2, True), done.stderr
