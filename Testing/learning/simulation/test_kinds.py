"""What holds for every kind, and for their mix."""

from dataclasses import replace

import numpy as np
import pytest

from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.learning.simulation.kinds import KINDS, simulate
from vertebra_mrf.learning.simulation.patient import Patient


def reordered(volume):
    """Sagittal slices, with the rows from head to foot."""
    steps = np.array([[0, 0, 1.0], [1, 0, 0], [0, -1, 0]])
    new_to_old = from_matvec(steps, np.array([0, 0, volume.size_ijk[2] - 1]))
    return Volume(volume.voxels_kji[::-1].transpose(2, 0, 1), volume.ijk_to_lps @ new_to_old)


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_gives_one_result_in_any_voxel_order_and_leaves_the_input_alone(kind, patient_for):
    patient = patient_for(kind).prepared()
    voxels, labels = patient.volume.voxels_kji.copy(), patient.mask.voxels_kji.copy()
    first = KINDS[kind](patient, np.random.default_rng(0))
    assert np.array_equal(patient.volume.voxels_kji, voxels)
    assert np.array_equal(patient.mask.voxels_kji, labels)
    assert first.levels_with(kind, "lumbar-ribs")
    assert first.volume.voxels_kji.dtype == np.float32
    assert not np.array_equal(first.volume.voxels_kji, voxels)

    other = replace(patient, volume=reordered(patient.volume), mask=reordered(patient.mask))
    second = KINDS[kind](other, np.random.default_rng(0))
    assert np.allclose(second.volume.voxels_kji, first.volume.voxels_kji, atol=0.5)
    assert np.array_equal(second.mask.voxels_kji, first.mask.voxels_kji)
    assert [f.level for f in second.findings] == [f.level for f in first.findings]


def test_only_the_kinds_of_scan_apply_to_a_patient_without_standard_landmarks(lumbar):
    own = Vertebra("L3", (Landmark("mine", (0.0, 10.0, -100.0)), Landmark("PS", None)))
    patient = Patient(lumbar.volume, (own,))
    possible = {kind for kind, change in KINDS.items() if change(patient, np.random.default_rng(0))}
    assert possible == {"small", "cone-beam", "noise", "thick-slices"}
    assert simulate(patient, np.random.default_rng(0)).findings


def test_a_kind_needs_its_region_in_view(lumbar, cervical):
    rng = np.random.default_rng(0)
    assert KINDS["cervical-ribs"](lumbar, rng) is None
    assert [KINDS[kind](cervical, rng) for kind in ("sacralised", "stump-ribs", "extra-lumbar")] == [None] * 3


def test_the_kinds_compose(demo_patient):
    rng, patient = np.random.default_rng(0), demo_patient.around(["L1", "L5"])
    kinds = ("extra-lumbar", "small", "wedge", "cement", "scoliosis", "laminectomy", "screws", "thick-slices", "noise")
    for kind in kinds:
        patient = KINDS[kind](patient, rng)
    assert {finding.kind for finding in patient.findings} >= set(kinds)
    assert "L6" in [vertebra.level for vertebra in patient.vertebrae]
    assert np.isfinite(patient.volume.voxels_kji).all()


def test_the_mix_has_a_few_kinds_and_keeps_its_points_in_view(demo_patient):
    crop = demo_patient.around(["T12", "L4"])
    for seed in range(6):
        patient = simulate(crop, np.random.default_rng(seed))
        assert 2 <= len({finding.kind for finding in patient.findings}) <= 7
        assert patient.volume.contains(np.array([p for v in patient.vertebrae for p in v.points_lps.values()])).all()
