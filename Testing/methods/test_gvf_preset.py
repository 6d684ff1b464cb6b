from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from support.gvf_cases import CHAIN, free_points, sagittal_slice, true_centres, turned
from vertebra_mrf.anatomy.codes import THESIS_CODES
from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.levels import region_of
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.archive import read_archive, write_archive
from vertebra_mrf.files.dataset import read_dataset, save_case
from vertebra_mrf.files.markups import write_landmarks
from vertebra_mrf.geometry.volume import Volume, box_corners, from_matvec
from vertebra_mrf.methods.gvf.method import GVF
from vertebra_mrf.methods.gvf.training import train_gvf
from vertebra_mrf.methods.protocol import Request
from vertebra_mrf.methods.thesis.crops import CROP_LPS, is_complete

POINTS = {"knuckle": [60, 70, 0], "tip of the thumb": [100, 62, 0], "wrist": [84, 105, 0], "scar": [117, 98, 0]}
TEXTURE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(170, 180)), 3) * 250 + 128
SHIFT = np.array([9, -6, 0])
FEW = {"candidates": 30}


def image_of(pixels):
    return Volume(pixels[None].astype(np.float32), np.eye(4))


def other_image():
    """The texture moved, with other grey values and noise."""
    moved = np.roll(TEXTURE, SHIFT[1::-1], axis=(0, 1))
    return image_of(12 * moved - 700 + np.random.default_rng(1).normal(0, 20, moved.shape))


def errors(found, expected):
    return [np.linalg.norm(found.points_lps[name] - point) for name, point in zip(POINTS, expected, strict=True)]


MOVED = np.array(list(POINTS.values())) + SHIFT


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """One PNG with freely named landmarks that lie on no interest point."""
    folder = tmp_path_factory.mktemp("png")
    Image.fromarray(TEXTURE.clip(0, 255).astype(np.uint8)).save(folder / "hand.png")
    write_landmarks(folder / "hand.mrk.json", free_points(POINTS))
    return read_dataset(folder)


@pytest.fixture(scope="module")
def localizer(cases):
    return train_gvf(cases, FEW)


@pytest.mark.parametrize(
    "settings", [{}, {"interest_points": "harris"}, {"interest_points": "both", "solver": "dag", "prune": True}]
)
def test_one_example_finds_free_names_in_other_grey_values(cases, settings):
    found = train_gvf(cases, FEW | settings).localize(other_image(), Request())
    assert max(errors(found, MOVED)) < 1
    assert (found.vertebrae[0].level, found.vertebrae[0].review_reasons) == ("", (Doubt("uncalibrated"),))


@pytest.mark.parametrize(
    ("settings", "degrees"), [({}, -14), ({"max_tilt_degrees": 36}, 35), ({"patch_frame": "oriented"}, 110)]
)
def test_a_turned_image_is_matched(cases, settings, degrees):
    image, turn = turned(other_image(), degrees)
    found = train_gvf(cases, FEW | settings).localize(image, Request())
    assert max(errors(found, MOVED @ turn.T)) < 3
    assert np.linalg.norm(found.stages[0].candidates_lps["scar"] - found.points_lps["scar"], axis=1).min() < 1e-6


@pytest.mark.parametrize("copy", [0, 1])
@pytest.mark.parametrize("hint", ["near", "pin", "interest points"])
def test_hints_choose_between_two_copies(localizer, copy, hint):
    expected = np.array(list(POINTS.values()), float) + np.array([180 * copy, 0, 0])
    request = {
        "near": Request(near_lps=expected.mean(axis=0) + np.array([3, -3, 0])),
        "pin": Request(pins_lps={"wrist": expected[2]}),
        "interest points": Request(interest_points_lps=expected[:, :2] + 1.5),
    }[hint]
    found = localizer.localize(image_of(np.tile(TEXTURE, 2)), request)
    assert max(errors(found, expected)) < 2
    assert [mark.pinned for mark in found.vertebrae[0].landmarks] == [False, False, hint == "pin", False]


def test_a_sagittal_slice_keeps_its_place_in_the_patient(tmp_path):
    sagittal = np.array([[0, 0, 1.0], [1, 0, 0], [0, 1, 0]])
    example = Volume(TEXTURE[None].astype(np.float32), from_matvec(sagittal, np.array([30, -20, 400])))
    save_case(tmp_path, "slice", example, free_points({name: example.to_lps(p) for name, p in POINTS.items()}))
    # Stored as a volume that is one voxel wide, and a little oblique.
    turn = turned(example, 5)[1]
    image = Volume(other_image().voxels_kji[0][:, :, None], from_matvec(turn, np.array([-7, 50, 90])))
    expected = image.to_lps(MOVED @ sagittal.T)
    found = train_gvf(read_dataset(tmp_path), FEW).localize(image, Request(near_lps=expected.mean(axis=0)))
    assert max(errors(found, expected)) < 1


def test_a_landmark_beyond_the_border_is_missing(localizer):
    found = localizer.localize(image_of(TEXTURE[:, :107]), Request())
    assert set(found.points_lps) == set(POINTS) - {"scar"}
    assert len(found.vertebrae[0].review_reasons) > 1


def test_a_blank_gives_nothing_and_noise_nothing_unflagged(localizer):
    blank = localizer.localize(image_of(np.zeros((90, 90))), Request())
    assert not blank.vertebrae
    assert "Nothing" in blank.notes[0]
    noise = localizer.localize(image_of(np.random.default_rng(2).random((90, 90))), Request())
    assert [v for v in noise.vertebrae if v.review_reasons == (Doubt("uncalibrated"),)] == []


def test_a_single_landmark_is_enough(cases):
    single = replace(cases[0], vertebrae=free_points({"wrist": POINTS["wrist"]}).vertebrae)
    found = train_gvf([single], FEW).localize(other_image(), Request())
    np.testing.assert_allclose(found.points_lps["wrist"], MOVED[2], atol=1)


def test_a_saved_model_gives_the_same_points(localizer, tmp_path):
    write_archive(tmp_path / "model.zip", localizer, GVF.part)
    loaded = read_archive(tmp_path / "model.zip", GVF.part)
    assert loaded.localize(other_image(), Request()) == localizer.localize(other_image(), Request())


@pytest.mark.parametrize(
    ("image", "request_", "message"),
    [
        (Volume(np.zeros((9, 9, 9)), np.eye(4)), Request(), "needs a 2D image"),
        (Volume(np.zeros((1, 90, 90)), from_matvec(np.eye(3) * 500, np.zeros(3))), Request(), "too large"),
        (Volume(np.zeros((1, 90, 90)), from_matvec(np.eye(3) / 500, np.zeros(3))), Request(), "check its spacing"),
        (image_of(TEXTURE), Request(interest_points_lps=np.zeros(3)), "shape"),
        (image_of(TEXTURE), Request(interest_points_lps=np.full((4, 3), -99)), "No interest point"),
        (image_of(TEXTURE), Request(pins_lps={"elbow": np.ones(3)}), "no landmark 'elbow'"),
    ],
)
def test_bad_requests_are_refused(localizer, image, request_, message):
    with pytest.raises(InputError, match=message):
        localizer.localize(image, request_)


def test_bad_training_sets_are_refused(cases, tmp_path):
    save_case(tmp_path, "cube", Volume(np.zeros((9, 9, 9), np.int16), np.eye(4)), free_points({"a": [4, 4, 4]}))
    astray = replace(cases[0], vertebrae=free_points({"a": [-60, -70, 0]}).vertebrae)
    for bad, message in [
        (cases + read_dataset(tmp_path), "mix 2D with 3D"),
        ([astray], "outside"),
        ([], "no landmarks"),
    ]:
        with pytest.raises(InputError, match=message):
            train_gvf(bad)


@pytest.fixture(scope="module")
def patients(spine_ct):
    """Four to learn from, and an unseen one."""
    by_name = {case.name: case for case in read_dataset(spine_ct)}
    return [by_name[name] for name in ("hcc-002", "hcc-006", "pancreas-cb-001", "qin-lsc-0003")], by_name["hcc-007"]


def test_vertebral_centres_on_a_slice_of_an_unseen_patient(patients, tmp_path):
    for case in patients[0]:
        image, places = sagittal_slice(case.read_volume(), true_centres(case))
        save_case(tmp_path, case.name, image, free_points({f"centre {level}": places[level] for level in CHAIN}))
    image, places = sagittal_slice(patients[1].read_volume(), true_centres(patients[1]))
    found = train_gvf(read_dataset(tmp_path)).localize(image, Request()).points_lps
    nearest = np.linalg.norm(np.array(list(found.values()))[:, None] - list(places.values()), axis=2)
    assert np.diff(nearest.argmin(axis=1)).tolist() == [1, 1, 1, 1]
    assert np.median(nearest.min(axis=1)) <= 3


def test_six_landmarks_in_a_crop_of_an_unseen_patient(patients):
    lumbar = [
        replace(c, vertebrae=[v for v in c.vertebrae if is_complete(v) and region_of(v.level) == "lumbar"])
        for c in patients[0]
    ]
    localizer, truth = train_gvf(lumbar, FEW), next(v for v in patients[1].vertebrae if v.level == "L2")
    crop = patients[1].read_volume().crop(box_corners(*(truth.centre_lps + CROP_LPS)), 0)
    (found,) = localizer.localize(crop, Request(level="L2")).vertebrae
    assert np.mean([np.linalg.norm(found.points_lps[code] - truth.points_lps[code]) for code in THESIS_CODES]) <= 8
    assert (found.level, found.level_confidence) == ("L2", 1)
    (guessed,) = localizer.localize(crop, Request()).vertebrae
    assert "level is uncertain" in guessed.review_reasons[-1]
    assert guessed.level_confidence <= 0.5
