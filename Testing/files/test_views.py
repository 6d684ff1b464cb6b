"""The views are cut from volumes whose value is a coordinate, so each pixel tells where it was taken."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vertebra_mrf.anatomy.landmarks import Landmark, Vertebra, as_point
from vertebra_mrf.files.dataset import read_dataset
from vertebra_mrf.files.views import views_of
from vertebra_mrf.geometry.volume import Volume, from_matvec

SHAPE = {
    "PS": (0, 15, 11),
    "AS": (0, -15, 11),
    "PI": (0, 15, -11),
    "AI": (0, -15, -11),
    "LT": (35, 35, 5),
    "RT": (-35, 35, 5),
    "SP": (0, 60, -10),
}
CENTRES = {
    level: np.array([15 * np.sin(n * 0.7), 12 * np.cos(n * 0.5), 105 - 30 * n])
    for n, level in enumerate(("T10", "T11", "T12", "L1", "L2", "L3", "L4", "L5"))
}
HU_PER_MM = 5.0


def spine(shape=SHAPE, turn=lambda point: point):
    """A scoliosis: each vertebra leans to follow the curve."""

    def point(centre, offset):
        lean = 15 * np.sin((105 - centre[2] - offset[2]) / 30 * 0.7) - centre[0]
        return as_point(turn(centre + offset + (lean, 0, 0)))

    return [
        Vertebra(level, tuple(Landmark(code, point(centre, offset)) for code, offset in shape.items()))
        for level, centre in CENTRES.items()
    ]


def ruler(axis):
    """With air above the spine, by which a CT is known."""
    coordinates = np.indices((61, 61, 61))[2 - axis] * 8.0 - 240
    voxels = 400 + HU_PER_MM * coordinates
    voxels[47:] = -1000
    return Volume(voxels, from_matvec(8 * np.eye(3), np.full(3, -240.0)))


def depths_mm(vertebrae, axis):
    """The view across an axis, and that coordinate at each of its pixels."""
    view = views_of(ruler(axis), vertebrae, 150)[axis]
    return view, ((view.pixels + 0.5) / 255 * 1300 - 250 - 400) / HU_PER_MM


def shifted(vertebra, codes, shift):
    marks = (replace(m, position_lps=as_point(np.add(m.position_lps, shift))) for m in vertebra.landmarks)
    pairs = zip(vertebra.landmarks, marks, strict=True)
    return replace(vertebra, landmarks=tuple(new if old.code in codes else old for old, new in pairs))


def test_the_views_follow_a_scoliosis():
    sagittal, coronal = views_of(ruler(0), spine(), 150)
    assert set(sagittal.shown) == {("PS", "AS", "PI", "AI", "SP")}
    assert set(coronal.shown) == {("LT", "RT")}


def test_pedicles_change_nothing_and_are_not_drawn():
    pedicles = {"LPED": (13, 22, 5), "RPED": (-13, 22, 5)}
    for axis in (0, 1):
        plain, more = (views_of(ruler(axis), spine(shape), 150)[axis] for shape in (SHAPE, SHAPE | pedicles))
        np.testing.assert_array_equal(more.pixels, plain.pixels)
        assert more.shown == plain.shown


def test_an_own_point_on_the_midline_is_drawn():
    assert all("MS" in codes for codes in views_of(ruler(0), spine(SHAPE | {"MS": (0, 0, 10)}), 150)[0].shown)


@pytest.mark.parametrize("codes", [("PS",), ("SP",), ("LT",), tuple(SHAPE)])
def test_the_views_pass_by_what_is_misplaced(codes):
    vertebrae = spine()
    vertebrae[3] = shifted(vertebrae[3], codes, (25, -22, 0))
    for axis in (0, 1):
        view, depths = depths_mm(vertebrae, axis)
        for code in SHAPE:
            if (code in ("LT", "RT")) == axis:
                true_lps = spine()[3].points_lps[code]
                x, y = view.to_pixels(true_lps).astype(int)
                assert abs(depths[y, x] - true_lps[axis]) < 4
                assert (code in view.shown[3]) == (code not in codes)


@given(st.integers(0, 1000), st.integers(1, 8), st.sampled_from([0, 1]))
def test_whatever_the_points_rows_are_straight_and_drawn_points_lie_in_the_view(seed, count, axis):
    rng = np.random.default_rng(seed)
    vertebrae = [
        shifted(v, rng.choice(list(SHAPE), 2), rng.uniform(-25, (25, 25, 0)))
        for v in spine(SHAPE | {f"X{n}": rng.uniform(-25, (25, 25, 10)) for n in range(3)})[:count]
    ]
    view, depths = depths_mm(vertebrae, axis)
    rows = depths[int(view.to_pixels(np.array([0, 0, 125.0]))[1]) :]
    rows = rows[(np.abs(rows) < 120).all(axis=1)]
    assert np.abs(rows - np.linspace(rows[:, 0], rows[:, -1], rows.shape[1]).T).max() < 1.5
    for vertebra, codes in zip(vertebrae, view.shown, strict=True):
        for point in (vertebra.points_lps[code] for code in codes):
            x, y = view.to_pixels(point).astype(int)
            assert abs(depths[y, x] - point[axis]) < 4 + 2 * view.pixel_mm


@pytest.mark.parametrize("side", [1, -1])
def test_a_patient_on_the_side_gets_the_same_views(side):
    vertebrae = spine(turn=lambda point: np.array([side * point[1], -side * point[0], point[2]]))
    for turned, upright in zip(views_of(ruler(0), vertebrae, 150), views_of(ruler(0), spine(), 150), strict=True):
        assert turned.shown == upright.shown
        places = [view.to_pixels(row[0].points_lps["AS"]) for view, row in ((turned, vertebrae), (upright, spine()))]
        np.testing.assert_allclose(*places, atol=0.01)


def test_real_spines_have_nearly_all_their_points_in_view(spine_ct):
    placed, drawn = 0, 0
    for case in read_dataset(spine_ct):
        sagittal, coronal = views_of(ruler(0), case.vertebrae, 20)
        placed += sum(len(vertebra.points_lps) for vertebra in case.vertebrae)
        drawn += sum(len({*a, *b}) for a, b in zip(sagittal.shown, coronal.shown, strict=True))
    assert drawn > 0.95 * placed
