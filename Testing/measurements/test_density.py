from dataclasses import replace

import numpy as np
import pytest

from support.box_spines import measured, vertebra
from support.scan_files import voxel_centres
from vertebra_mrf.geometry.volume import Volume, from_matvec

HEIGHTS_MM = {"T12": 32, "L1": 0, "L2": -32}
GRID = Volume(np.empty((100, 110, 130)), from_matvec(np.eye(3), np.array([-50, -65, -50])))
POINTS = voxel_centres(GRID)
NOISE = np.random.default_rng(0).normal(0, 25, GRID.voxels_kji.shape)


def ball(centre, radius_mm):
    return np.linalg.norm(POINTS - centre, axis=-1) < radius_mm


def aorta():
    return np.hypot(POINTS[..., 0] - 14, POINTS[..., 1] + 30) < 10


def phantom(*painted, marrow_hu=140):
    """Three boxes of bone in fat, and then each (voxels, HU)."""
    voxels = np.full(GRID.voxels_kji.shape, -90.0)
    for height_mm in HEIGHTS_MM.values():
        offsets = np.abs(POINTS - (0, 0, height_mm))
        voxels[(offsets < (21, 16, 13)).all(axis=-1)] = 600
        voxels[(offsets < (19.5, 14.5, 11.5)).all(axis=-1)] = marrow_hu
    for where, hu in painted:
        voxels[where] = hu
    return Volume(voxels + NOISE, GRID.ijk_to_lps)


def densities(ct):
    return measured(*(vertebra(level, (0, 0, z)) for level, z in HEIGHTS_MM.items()), image=ct)


@pytest.mark.parametrize("hu", [700, 350, 20])
def test_a_small_focus_or_vein_is_left_out(hu):
    assert densities(phantom((ball((4, 0, 1), 3.5), hu))).value("L1", "density") == pytest.approx(140, abs=5)


@pytest.mark.parametrize(
    ("painted", "why", "finding"),
    [
        (lambda: (ball((3, -2, 0), 7), 1500), "density-cement", ["cement"]),
        (lambda: (ball((0, -1, 0), 8), 400), "density-uneven", []),
        (lambda: ((np.abs(POINTS) < (20, 15, 12)).all(axis=-1), 420), "density-outlier", ["dense-body"]),
        (lambda: (np.hypot(POINTS[..., 0] - 12, POINTS[..., 2] - 4) < 3, 3071), "density-metal", ["metal"]),
        (lambda: (ball((55, 30, 0), 6), 3071), "density-streaks", []),
    ],
)
def test_an_unsound_body_has_a_reason_and_no_value_and_the_next_stands_in(painted, why, finding):
    result = densities(phantom(painted()))
    assert result.value("L1", "density") is None
    assert why in [remark.kind for remark in result.withheld["L1"]]
    assert [remark.kind for remark in result.findings["L1"]] == finding
    assert (result.summary()["density_level"], result.summary()["density_hu"]) == ("T12", pytest.approx(140, abs=3))


def test_the_patient_has_one_value_with_its_voltage_and_low_density_is_a_finding():
    result = densities(replace(phantom(marrow_hu=80), tube_voltage_kv=100.0))
    summary = result.summary()
    assert (summary["density_level"], summary["tube_voltage_kv"]) == ("L1", 100)
    assert summary["density_hu"] == pytest.approx(80, abs=3)
    assert [remark.kind for remark in result.findings["spine"]] == ["low-density"]


@pytest.mark.parametrize(("blood_hu", "answer"), [(45, "no"), (160, "yes"), (-90, "unknown")])
def test_contrast_shows_in_the_aorta(blood_hu, answer):
    assert densities(phantom((aorta(), blood_hu))).summary()["contrast"] == answer
