from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from vertebra_mrf import InputError, segment
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra, as_point
from vertebra_mrf.api.fitting import fit_scan
from vertebra_mrf.cli.main import main
from vertebra_mrf.evaluation.overlap import compare_labels
from vertebra_mrf.files.dataset import read_case
from vertebra_mrf.files.images import read_volume, write_volume
from vertebra_mrf.geometry.sampling import sample
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.segmentation.labelling import dice, label_map
from vertebra_mrf.segmentation.training import train_appearance


def mean_dice(case, labels):
    return np.mean([score.dice for score in compare_labels(case, case.read_mask(), labels)])


def moved(vertebra, shift):
    marks = [replace(m, position_lps=m.position_lps and as_point(m.position_lps + shift)) for m in vertebra.landmarks]
    return replace(vertebra, landmarks=tuple(marks))


def test_each_stage_improves_on_an_unseen_patient(fitted, unseen):
    def after(stage):
        surfaces = {23 + n: (stage(fit).vertices_lps, fit.triangles) for n, fit in enumerate(fitted.fits)}
        return mean_dice(unseen, label_map(fitted.volume, surfaces))

    seed, search, edges = after(lambda fit: fit.seed), after(lambda fit: fit.searched), after(lambda fit: fit)
    assert 0.7 < seed < search - 0.02 < edges - 0.04
    assert edges > 0.91


def test_segments_have_verse_ids_and_volumes_and_leave_the_sacrum_out(fitted, unseen):
    result, mask = fitted.segmentation(), unseen.read_mask().voxels_kji
    assert [(v.level, v.label, v.needs_review) for v in result.vertebrae] == [("L4", 23, False), ("L5", 24, False)]
    assert [v.volume_ml for v in result.vertebrae] == pytest.approx([(mask == n).sum() * 0.003 for n in (23, 24)], 0.15)
    voxels_ijk = np.column_stack(np.nonzero(result.labels.voxels_kji)[::-1])
    lowest_corner = unseen.vertebrae[1].points_lps["AI"]
    assert result.labels.to_lps(voxels_ijk)[:, 2].min() > lowest_corner[2] - 6
    assert np.mean(mask[(result.labels.voxels_kji > 0) & (fitted.volume.voxels_kji > 200)] > 0) > 0.95


def test_ribs_stay_out(spine_ct):
    case = read_case(spine_ct, "verse007")
    volume, mask = case.read_volume(), case.read_mask()
    labels = segment(volume, Localization(case.vertebrae[:3])).labels.voxels_kji
    ribs = (volume.voxels_kji > 250) & (mask.voxels_kji == 0) & labels.any(axis=(1, 2), keepdims=True)
    ribs[:, :, 9:-9] = False
    assert ribs.sum() > 300
    assert np.mean(labels[ribs] > 0) < 0.05


def test_the_voxel_order_does_not_matter(phantom_fitted, phantom):
    volume = phantom_fitted.volume
    turn = from_matvec(np.array([[0, 0, -1.0], [0, 1, 0], [1, 0, 0]]), np.array([volume.size_ijk[0] - 1, 0, 0]))
    other = Volume(volume.voxels_kji[:, :, ::-1].T, volume.ijk_to_lps @ turn)
    labels = segment(other, phantom.landmarks_path).labels.voxels_kji
    assert np.mean(labels.T[:, :, ::-1] != phantom_fitted.labels.voxels_kji) < 2e-3


def test_missing_tips_do_little_harm(unseen, small_model):
    corners = tuple(replace(vertebra, landmarks=vertebra.landmarks[:4]) for vertebra in unseen.vertebrae)
    assert mean_dice(unseen, segment(unseen.volume_path, Localization(corners), small_model).labels) > 0.88


def test_the_seed_follows_a_corrected_landmark(phantom_fitted, phantom):
    vertebra, shift = phantom.vertebrae[0], np.array([0, 0, 6.0])
    marks = [
        new if new.code == "LT" else old
        for old, new in zip(vertebra.landmarks, moved(vertebra, shift).landmarks, strict=True)
    ]
    fit = fit_scan(phantom_fitted.volume, Localization((replace(vertebra, landmarks=tuple(marks)),))).fits[0]
    assert (fit.seed.landmarks_lps["LT"] - phantom_fitted.fits[0].seed.landmarks_lps["LT"])[2] > 3


def test_a_fit_that_went_wrong_is_marked(unseen, small_model):
    astray = (unseen.vertebrae[0], moved(unseen.vertebrae[1], np.array([0, 12.0, 10])))
    result = segment(
        unseen.volume_path,
        Localization((astray[0], replace(astray[1], landmarks=astray[1].landmarks[:4]))),
        small_model,
    )
    assert dice(result.labels.voxels_kji == 24, unseen.read_mask().voxels_kji == 24) < 0.8
    assert [vertebra.needs_review for vertebra in result.vertebrae] == [False, True]


def test_metal_cuts_and_the_localisers_doubts_are_marked(spine_ct):
    case = read_case(spine_ct, "4dlung-113")
    by_level = {vertebra.level: vertebra for vertebra in case.vertebrae}
    chosen = (by_level["T1"], replace(by_level["T2"], review_reasons=("Unsure.",)), by_level["T4"], by_level["T8"])
    cut, doubted, sound, implant = segment(case.volume_path, Localization(chosen)).vertebrae
    assert cut.review_reasons == ("The scan cuts this vertebra off.",)
    assert doubted.review_reasons == ("Unsure.",)
    assert not sound.needs_review
    assert "Metal or cement hides the bone's edge." in implant.review_reasons


def test_landmarks_of_another_scan_are_refused(spine_ct, unseen):
    case = read_case(spine_ct, "msd-liver-0")
    volume = case.read_volume()
    with pytest.raises(InputError, match="outside the scan"):
        segment(volume, unseen.landmarks_path)
    in_the_belly = tuple(moved(vertebra, np.array([0, -70.0, 0])) for vertebra in case.vertebrae[1:4])
    with pytest.raises(InputError, match="shows no vertebra at"):
        segment(volume, Localization(in_the_belly))


def test_free_named_points_are_refused(phantom_fitted):
    point = Landmark("tip", as_point(phantom_fitted.volume.bounds_lps.mean(axis=0)))
    with pytest.raises(InputError, match="name no vertebra"):
        segment(phantom_fitted.volume, Localization((Vertebra("", (point,)),)))


def test_a_model_says_what_it_cannot_segment(unseen, small_model):
    as_cervical = Localization((replace(unseen.vertebrae[0], level="C5"), unseen.vertebrae[1]))
    result = segment(unseen.volume_path, as_cervical, small_model)
    assert [vertebra.level for vertebra in result.vertebrae] == ["L5"]
    assert "left out C5" in result.notes[0]


def test_a_model_without_masks_borrows_the_bundled_one(spine_ct, unseen, small_model):
    assert train_appearance([read_case(spine_ct, "msd-liver-0")]) is None
    result = segment(unseen.volume_path, unseen.landmarks_path, replace(small_model, appearance=None))
    assert [vertebra.level for vertebra in result.vertebrae] == ["L4", "L5", "S1"]
    assert "bundled" in result.notes[0]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda voxels, grid: (voxels[1:], grid), "not on the grid"),
        (lambda voxels, grid: (voxels, grid @ from_matvec(np.eye(3), np.ones(3))), "not on the grid"),
        (lambda voxels, grid: (voxels * 0, grid), "names no vertebra"),
        (lambda voxels, grid: (voxels * 0.7, grid), "not a label map"),
        (lambda voxels, grid: (voxels - (voxels > 0), grid), "does not have L4"),
    ],
)
def test_a_mask_that_does_not_fit_is_refused(phantom, tmp_path, spoil, message):
    mask = phantom.read_mask()
    write_volume(tmp_path / "mask.nii.gz", Volume(*spoil(mask.voxels_kji, mask.ijk_to_lps)))
    with pytest.raises(InputError, match=message):
        train_appearance([replace(phantom, mask_path=tmp_path / "mask.nii.gz")])


def test_the_command_segments_a_bare_ct(spine_ct, tmp_path, capsys):
    case = read_case(spine_ct, "verse005")
    assert main(["segment", str(case.volume_path), "-o", str(tmp_path / "out.nii.gz"), "--seeds", str(tmp_path)]) == 0
    written, scan = sitk.ReadImage(tmp_path / "out.nii.gz"), sitk.ReadImage(case.volume_path)
    assert written.IsSameImageGeometryAs(scan, 1e-4, 1e-4)
    labels = read_volume(written)
    assert mean_dice(case, labels) > 0.9
    assert sample(labels, case.vertebrae[2].centre_lps) == pytest.approx(22)
    assert {"L3.tfm", "L3.ply", "L3_roi.mrk.json", "seeds.seg.nrrd"} < {path.name for path in tmp_path.iterdir()}
    assert "L3" in capsys.readouterr().out


def test_the_commands_statuses_without_a_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    water = np.pad(np.random.default_rng(0).normal(30, 15, (60, 60, 60)), 5, constant_values=-1000).astype(np.int16)
    write_volume("water.nii.gz", Volume(water, from_matvec(2 * np.eye(3), np.zeros(3))))
    assert main(["segment", "water.nii.gz", "-o", "out.seg.nrrd"]) == 1
    for wrong in ([], ["-o", "out.png"], ["-o", "water.nii.gz"], ["--seeds", "water.nii.gz"]):
        assert main(["segment", "water.nii.gz", *wrong]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["water.nii.gz"]


def test_one_vertebra_with_only_its_corners_is_enough_to_train_and_save(unseen, small_model, tmp_path):
    mask, vertebra = unseen.read_mask(), unseen.vertebrae[0]
    write_volume(tmp_path / "mask.nii.gz", Volume(mask.voxels_kji * (mask.voxels_kji == 23), mask.ijk_to_lps))
    corners = (replace(vertebra, landmarks=vertebra.landmarks[:4]),)
    appearance = train_appearance([replace(unseen, mask_path=tmp_path / "mask.nii.gz", vertebrae=corners)])
    replace(small_model, appearance=appearance).save(tmp_path / "own.vmrf")
    result = segment(unseen.volume_path, unseen.landmarks_path, tmp_path / "own.vmrf")
    assert dice(result.labels.voxels_kji == 23, mask.voxels_kji == 23) > 0.85
    assert "The model has seen no mask of this level." in result.vertebrae[1].review_reasons
