"""Each kind does to the anatomy what its findings say."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra
from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.anatomy.poses import pose_of
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import AIR_HU, Volume
from vertebra_mrf.learning.simulation.kinds import KINDS
from vertebra_mrf.learning.simulation.streaks import add_streaks

SEEDS = range(3)


def changed(kind, patient, seed=0):
    return KINDS[kind](patient, np.random.default_rng(seed))


def points(patient, level):
    return next(vertebra for vertebra in patient.vertebrae if vertebra.level == level).points_lps


def span_mm(patient, level, first, second):
    return np.linalg.norm(points(patient, level)[first] - points(patient, level)[second])


def strain_mm(before, after, level, codes):
    return max(abs(span_mm(after, level, *pair) - span_mm(before, level, *pair)) for pair in combinations(codes, 2))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["wedge", "crush"])
def test_the_corners_show_the_height_loss_and_the_arch_is_not_squashed(kind, seed, lumbar):
    after = changed(kind, lumbar, seed)
    for finding in after.findings:
        front, back = (1 - span_mm(after, finding.level, *wall) / 25 for wall in (("AS", "AI"), ("PS", "PI")))
        assert finding.value == pytest.approx(front, abs=1e-3)
        assert 0.15 < front < 0.83
        assert (back > front / 2) == (kind == "crush")
        assert strain_mm(lumbar, after, finding.level, ("LT", "RT", "SP")) < 2.5


@pytest.mark.parametrize("seed", SEEDS)
def test_the_mask_shows_the_hollow_of_a_biconcave_body(seed, lumbar):
    after = changed("biconcave", lumbar, seed)
    for finding in after.findings:
        pose = pose_of(points(after, finding.level))
        centre, axes = pose.centre_lps, pose.axes
        body = Volume((after.mask.voxels_kji == VERSE_IDS[finding.level]).astype(np.float32), after.mask.ijk_to_lps)
        middle_mm = sample(body, centre + np.outer(np.arange(-20, 20, 0.1), axes[:, 2])).sum() * 0.1
        assert middle_mm == pytest.approx(25 * (1 - finding.value), abs=2.5)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_tips_show_the_cobb_angle_and_vertebrae_stay_nearly_rigid(seed, thoracic):
    after = changed("scoliosis", thoracic, seed)
    lefts = np.array([v.points_lps["LT"] - v.points_lps["RT"] for v in after.vertebrae])
    tilts_deg = np.degrees(np.arctan2(lefts[:, 2], lefts[:, 0]))
    assert after.findings[0].value == pytest.approx(np.ptp(tilts_deg), abs=4)
    assert after.findings[0].value > 10
    for vertebra in after.vertebrae:
        assert strain_mm(thoracic, after, vertebra.level, ("PS", "AS", "PI", "AI", "LT", "RT", "SP")) < 3

    # The front of the apical body points to the convex side.
    apex = points(after, after.findings[0].level)
    assert np.sign(apex["AS"][0] - apex["PS"][0]) == np.sign(tilts_deg[0] - tilts_deg[-1])


def test_kyphosis_bends_forward_by_its_angle(thoracic):
    after = changed("kyphosis", thoracic)
    top, foot = points(after, "T8"), points(after, "L1")
    upper, lower = top["PS"] - top["AS"], foot["PI"] - foot["AI"]
    assert upper[2] > 0 > lower[2]
    angle_deg = np.degrees(np.arccos(upper @ lower / np.linalg.norm(upper) / np.linalg.norm(lower)))
    assert after.findings[0].value == pytest.approx(angle_deg, abs=0.5)


def test_a_slip_shifts_one_body_on_the_next(lumbar):
    after = changed("slip", lumbar)
    (finding,) = after.findings
    n = [vertebra.level for vertebra in after.vertebrae].index(finding.level)
    offset = after.vertebrae[n].points_lps["PI"] - after.vertebrae[n + 1].points_lps["PS"]
    assert np.hypot(*offset[:2]) == pytest.approx(30 * abs(finding.value), abs=0.5)
    assert abs(finding.value) > 0.05


@pytest.mark.parametrize("kind", ["collapsed-disc", "fused-disc"])
def test_a_disc_loses_its_height_and_a_fused_one_fills_with_bone(kind, lumbar):
    after = changed(kind, lumbar)
    for finding in after.findings:
        n = [vertebra.level for vertebra in after.vertebrae].index(finding.level)
        upper, lower = after.vertebrae[n].points_lps["AI"], after.vertebrae[n + 1].points_lps["AS"]
        assert np.linalg.norm(upper - lower) == pytest.approx(9 * (1 - finding.value), abs=0.7)
        midline = (upper + lower) / 2 + np.outer(np.arange(1, 29), (0, 1, 0))
        assert kind != "fused-disc" or sample(after.volume, midline).max() > 120


@pytest.mark.parametrize(
    ("kind", "levels"),
    [
        ("extra-lumbar", "T12 L1 L2 L3 L4 L5 L6 S1"),
        ("missing-lumbar", "T12 L1 L2 L3 L4 S1"),
        ("extra-thoracic", "T8 T9 T10 T11 T12 T13 L1"),
        ("missing-thoracic", "T8 T9 T10 T11 L1"),
        ("missing-cervical", "C3 C4 C5 C6 T1"),
    ],
)
def test_a_vertebra_more_or_less_renames_the_rest_of_its_region_once(kind, levels, patient_for):
    after = changed(kind, patient_for(kind))
    assert [vertebra.level for vertebra in after.vertebrae] == levels.split()
    assert np.diff([vertebra.points_lps["PS"][2] for vertebra in after.vertebrae]) == pytest.approx(-34, abs=0.5)
    assert changed(kind, after) is None


def test_earlier_findings_are_renamed(lumbar):
    after = changed("extra-lumbar", changed("sacralised", lumbar))
    assert after.levels_with("sacralised") == {"L6"}


def test_a_laminectomy_takes_the_spinous_process_and_its_point(lumbar):
    after = changed("laminectomy", lumbar)
    for old, new in zip(lumbar.vertebrae[:-1], after.vertebrae, strict=False):
        is_gone, inside = old.level in after.levels_with("laminectomy"), old.points_lps["SP"] - (0, 8, 0)
        assert set(old.points_lps) - set(new.points_lps) == ({"SP"} if is_gone else set())
        assert (sample(after.volume, inside) < 100) == (sample(after.mask, inside) == 0) == is_gone


@pytest.mark.parametrize("kind", ["screws", "cement"])
def test_the_bodies_with_a_finding_are_those_with_something_dense_in_them(kind, lumbar):
    after = changed(kind, lumbar)
    voxels, labels = after.volume.voxels_kji, after.mask.voxels_kji
    dense = {v.level for v in after.vertebrae if (voxels[labels == VERSE_IDS[v.level]] > 800).sum() > 30}
    assert dense == after.levels_with(kind)


def test_streaks_are_dark_between_two_rods_and_stay_in_their_slices():
    volume, metal = Volume(np.zeros((3, 100, 100), np.float32), np.diag([1, 1, 3.0, 1])), np.zeros((3, 100, 100))
    metal[1, 45:55, 25:35] = metal[1, 45:55, 65:75] = 1
    add_streaks(volume, metal.astype(np.float32), np.random.default_rng(0))
    assert volume.voxels_kji[1, 48:52, 40:60].mean() < min(-50, volume.voxels_kji[1, 20:30, 40:60].mean())
    assert not volume.voxels_kji[[0, 2]].any()


def test_stump_ribs_are_the_last_ones_and_end_near_the_spine(thoracic):
    crop = thoracic.around(["T9", "T12"])
    after = changed("stump-ribs", crop)

    def sides_with_a_rib(level):
        z_mm = points(thoracic, level)["mine"][2] - 12
        return (sample(after.volume, np.array([(70, 48, z_mm), (-70, 48, z_mm)])) > 150).sum()

    assert after.levels_with("stump-ribs") == {"T12"}
    assert (sides_with_a_rib("T11"), sides_with_a_rib("T12")) == (2, 2 - len(after.findings))
    assert after.vertebrae == crop.vertebrae


def test_a_lumbar_rib_moves_the_transverse_tip_in_to_its_joint(lumbar):
    whole = replace(lumbar, vertebrae=lumbar.vertebrae[1:])
    after = changed("stump-ribs", whole)
    assert after.levels_with("lumbar-ribs") == {"L1"}
    assert sum(abs(points(after, "L1")[code][0]) < 34 for code in ("LT", "RT")) == len(after.findings)


def test_cervical_ribs_and_sacralised_wings_add_bone_at_their_level(cervical, lumbar):
    ribbed = changed("cervical-ribs", cervical)
    added = ribbed.volume.to_lps(np.argwhere(ribbed.volume.voxels_kji > cervical.volume.voxels_kji + 100)[:, ::-1])
    assert np.median(added[:, 2]) == pytest.approx(points(cervical, "C7")["mine"][2], abs=12)

    fused = changed("sacralised", lumbar)
    assert len({"LT", "RT"} - set(points(fused, "L5"))) == fused.findings[0].value
    assert (fused.mask.voxels_kji == VERSE_IDS["L5"]).sum() > 1.2 * (lumbar.mask.voxels_kji == VERSE_IDS["L5"]).sum()


def test_size_noise_and_thickness_are_as_recorded(lumbar):
    small, noisy, thick = (changed(kind, lumbar) for kind in ("small", "noise", "thick-slices"))
    assert span_mm(small, "L3", "LT", "RT") == pytest.approx(80 * small.findings[0].value)
    assert (noisy.volume.voxels_kji - lumbar.volume.voxels_kji).std() == pytest.approx(noisy.findings[0].value, rel=0.1)
    assert thick.volume.spacing_mm[2] == pytest.approx(thick.findings[0].value)

    def mean_height_mm(volume):
        mass = (volume.voxels_kji - lumbar.volume.voxels_kji.min()).sum(axis=(1, 2))
        return volume.to_lps(np.array([0, 0, np.average(np.arange(len(mass)), weights=mass)]))[2]

    assert mean_height_mm(thick.volume) == pytest.approx(mean_height_mm(lumbar.volume), abs=0.3)


def test_points_outside_a_cone_beams_field_are_missing(lumbar):
    marks = tuple(Landmark(f"{x} {y}", (x, y, -100.0)) for x in range(-75, 76, 25) for y in range(-40, 81, 20))
    before, lost = replace(lumbar, vertebrae=(*lumbar.vertebrae, Vertebra("", marks))), 0
    for seed in SEEDS:
        after = changed("cone-beam", before, seed)
        for mark in marks:
            is_seen = mark.code in points(after, "")
            around = sample(after.volume, mark.position_lps + 3 * np.vstack([np.eye(3), -np.eye(3)]))
            assert around.max() > AIR_HU / 2 if is_seen else around.min() < AIR_HU / 2
            lost += not is_seen
    assert lost


def test_a_region_that_lacks_a_vertebra_can_regain_one(thoracic):
    short = changed("missing-thoracic", thoracic)
    for seed in SEEDS:
        after = changed("extra-thoracic", short, seed)
        assert [vertebra.level for vertebra in after.vertebrae] == [vertebra.level for vertebra in thoracic.vertebrae]
