"""Landmarks and masks go where their voxels go."""

from dataclasses import replace

import numpy as np
import pytest

from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra
from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.learning.simulation.kinds import KINDS

BEAD_MM, BEAD_HU = 2.5, 1e6
MOVING = ("wedge", "biconcave", "crush", "scoliosis", "kyphosis", "slip", "fused-disc", "collapsed-disc", "small")
RECOUNTING = ("extra-lumbar", "missing-lumbar", "extra-thoracic", "missing-thoracic", "missing-cervical")


def points_of(patient):
    return np.array([point for vertebra in patient.vertebrae for point in vertebra.points_lps.values()])


def with_beads(patient):
    """Air with a bright bead at each landmark. The beads dwarf whatever a kind paints."""
    volume = patient.volume
    low = volume.bounds_lps[0]
    x, y, z = (
        np.exp(-0.5 * ((low[n] + volume.spacing_mm[n] * np.arange(size) - points_of(patient)[:, [n]]) / BEAD_MM) ** 2)
        for n, size in enumerate(volume.size_ijk)
    )
    voxels = np.einsum("nk,nj,ni->kji", z, y, x, optimize=True)
    return replace(patient, volume=Volume(BEAD_HU * voxels, volume.ijk_to_lps), mask=None)


@pytest.mark.parametrize("kind", [kind for kind in (*MOVING, *RECOUNTING) if kind != "fused-disc"])
def test_a_bead_is_found_at_each_carried_point(kind, patient_for):
    before = with_beads(patient_for(kind))
    after = KINDS[kind](before, np.random.default_rng(1))
    offsets_mm = np.indices((7, 7, 7)).reshape(3, -1).T - 3.0
    brightness = sample(after.volume, points_of(after))
    brightest = sample(after.volume, points_of(after)[:, None] + offsets_mm).max(axis=1)
    assert brightest.min() > 0.5 * BEAD_HU
    # A bead is this bright only within a voxel of its middle.
    assert (brightness / brightest).min() > 0.83
    assert len(brightness) >= len(points_of(before)) - 8


@pytest.mark.parametrize("kind", ["wedge", "crush", "scoliosis", "kyphosis", "slip", "small"])
def test_voxels_that_hold_their_own_position_show_the_old_one_at_each_point(kind, lumbar):
    far = Vertebra("", (Landmark("kidney", (62.0, -20.0, -90.0)),))
    before, volume, gain = replace(lumbar, vertebrae=(*lumbar.vertebrae, far)), lumbar.volume, 1e4
    positions = volume.to_lps(np.moveaxis(np.indices(volume.voxels_kji.shape)[::-1], 0, -1))
    shown = []
    for axis in range(3):
        ramp = Volume(gain * (positions[..., axis] + 500), volume.ijk_to_lps)
        after = KINDS[kind](replace(before, volume=ramp, mask=None), np.random.default_rng(2))
        shown.append(sample(after.volume, points_of(after)) / gain - 500)
    errors_mm = np.linalg.norm(np.transpose(shown) - points_of(before), axis=1)
    assert np.median(errors_mm) < 0.2
    # At a broken corner the map has a kink, which the voxels are too coarse to show.
    assert errors_mm.max() < 2


@pytest.mark.parametrize("kind", [*MOVING, *RECOUNTING, "thick-slices"])
def test_the_mask_has_each_vertebra_under_its_new_name(kind, patient_for):
    after = KINDS[kind](patient_for(kind), np.random.default_rng(3))
    assert np.allclose(after.mask.ijk_to_lps, after.volume.ijk_to_lps)
    assert set(np.unique(after.mask.voxels_kji)) == {0, *(VERSE_IDS[v.level] for v in after.vertebrae)}
    for vertebra in after.vertebrae:
        if "mine" in vertebra.points_lps:
            i, j, k = np.rint(after.mask.to_ijk(vertebra.points_lps["mine"])).astype(int)
            assert after.mask.voxels_kji[k, j, i] == VERSE_IDS[vertebra.level]
