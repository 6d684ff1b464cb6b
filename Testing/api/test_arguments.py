"""Points in both frames, series and levels."""

import inspect

import numpy as np
import pytest

import vertebra_mrf
from support.small_scans import air
from vertebra_mrf import InputError, Vertebra, Volume, localize
from vertebra_mrf.geometry.frames import flip_ras_lps


def with_vertebra_at(ct, one, place_lps):
    """The scan, moved so that the vertebra's centre lies at a place."""
    matrix = ct.ijk_to_lps.copy()
    matrix[:3, 3] += place_lps - one.vertebrae[0].centre_lps
    return Volume(ct.voxels_kji, matrix)


def test_a_results_own_centre_finds_that_vertebra_in_either_frame(ct, one):
    centre_lps = one.vertebrae[0].centre_lps
    result = localize(ct, near_lps=centre_lps)
    assert result == localize(ct, near_ras=flip_ras_lps(centre_lps))
    assert [np.linalg.norm(vertebra.centre_lps - centre_lps) < 2 for vertebra in result.vertebrae] == [True]


@pytest.mark.parametrize(("given", "sign", "meant"), [("near_ras", 1, "near_lps"), ("near_lps", -1, "near_ras")])
def test_a_point_in_the_wrong_frame_is_explained(ct, one, given, sign, meant):
    near, far = np.array([24.0, 8, 0]), np.array([200.0, 100, 0])
    result = localize(with_vertebra_at(ct, one, near), **{given: near * sign})
    assert result.vertebrae == ()
    assert f"pass it as {meant}" in result.notes[-1]
    with pytest.raises(InputError, match=f"outside the scan.*pass it as {meant}"):
        localize(with_vertebra_at(ct, one, far), **{given: far * sign})


def test_no_frame_is_blamed_where_there_is_nothing_in_either():
    assert localize(air(), near_ras=(0, 0, 60)) == vertebra_mrf.Localization(())


def test_a_point_cannot_be_given_twice():
    with pytest.raises(InputError, match="given twice"):
        localize(air(), near_ras=(0, 0, 0), near_lps=(0, 0, 0))


SERIES_CALLS = {
    "localize": lambda image, one, **series: localize(image, **series),
    "refit": lambda image, one, **series: vertebra_mrf.refit(image, one.vertebrae[0], **series),
    "segment": lambda image, one, **series: vertebra_mrf.segment(image, one, **series),
    "make_seeds": lambda image, one, **series: vertebra_mrf.make_seeds(image, one, **series),
    "measure": lambda image, one, **series: vertebra_mrf.measure(one, image, **series),
    "save": lambda image, one, **series: one.save(image / "table.csv", image=image, **series),
    "axial_slice": lambda image, one, **series: vertebra_mrf.axial_slice(image, **series),
    "straighten": lambda image, one, **series: vertebra_mrf.straighten(image, **series),
    "localize_centroids": lambda image, one, **series: vertebra_mrf.localize_centroids(image, "a.json", **series),
    "read_volume": lambda image, one, **series: vertebra_mrf.read_volume(image, **series),
}


def test_every_function_that_takes_an_image_is_tried_with_a_series():
    functions = filter(inspect.isfunction, (getattr(vertebra_mrf, name) for name in vertebra_mrf.__all__))
    taking = {f.__name__ for f in functions if {"image", "source"} & set(inspect.signature(f).parameters)}
    assert taking - {"read_label_map", "rename_levels"} == set(SERIES_CALLS)  # masks are never DICOM


@pytest.mark.parametrize("name", SERIES_CALLS)
def test_the_series_reaches_the_dicom_reader(name, one, tmp_path, monkeypatch):
    def read_dicom(folder, series):
        raise InputError(f"Asked for series {series}")

    monkeypatch.setattr("vertebra_mrf.files.images.read_dicom", read_dicom)
    with pytest.raises(InputError, match="Asked for series 7"):
        SERIES_CALLS[name](tmp_path, one, series="7")


@pytest.mark.parametrize(
    "call",
    [
        lambda one: localize(air(), near_lps=(60, 60, 60), level="L9"),
        lambda one: vertebra_mrf.rename(one, 0, "L9"),
        lambda one: vertebra_mrf.train((), levels="L1-L9"),
        lambda one: vertebra_mrf.evaluate((), levels="L9"),
        lambda one: Vertebra("L9", ()),
    ],
    ids=["localize", "rename", "train", "evaluate", "Vertebra"],
)
def test_an_unknown_level_is_refused(one, call):
    with pytest.raises(InputError, match="'L9' is not a level"):
        call(one)


def test_a_level_may_be_typed_loosely():
    assert Vertebra(" l3", ()).level == "L3"
