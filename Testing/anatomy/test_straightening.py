import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.scan_files import ramp, ramp_at
from vertebra_mrf import InputError, Landmark, Localization, Vertebra
from vertebra_mrf.anatomy.levels import parse_levels
from vertebra_mrf.anatomy.straightening import column_of
from vertebra_mrf.geometry.volume import from_matvec

SHAPE = {"PS": (0, 15, 10), "AS": (0, -15, 10), "PI": (0, 15, -10), "AI": (0, -15, -10)}
SHAPE |= {"LT": (40, 35, 0), "RT": (-40, 35, 0), "SP": (0, 60, 0)}
RADIUS_MM, STEP_MM = 250.0, 30.0


def scoliosis(levels="T6-T12"):
    """Vertebrae on a circle in the coronal plane, each twisted 3 degrees more than the one below."""
    vertebrae = []
    for n, level in enumerate(parse_levels(levels)[::-1]):
        bend = Rotation.from_rotvec([0, (n - 3) * STEP_MM / RADIUS_MM, 0])
        turn, centre = bend * Rotation.from_euler("z", 3 * n, degrees=True), bend.apply([-RADIUS_MM, 0, 0])
        marks = tuple(Landmark(code, tuple(turn.apply(p) + centre + (RADIUS_MM, 0, 0))) for code, p in SHAPE.items())
        vertebrae.append(Vertebra(level, marks))
    return Localization(tuple(vertebrae[::-1]))


def test_a_bent_and_twisted_spine_becomes_a_stack_of_equal_vertebrae():
    straight = column_of(scoliosis()).straightened(scoliosis())
    for n, vertebra in enumerate(straight.vertebrae[::-1][1:-1], 1):
        for code, point in vertebra.points_lps.items():
            np.testing.assert_allclose(point, np.add(SHAPE[code], (0, 0, n * STEP_MM)), atol=1.2)


def test_points_come_back_from_as_far_as_the_ribs_and_beyond_the_ends():
    column = column_of(scoliosis())
    points = np.random.default_rng(0).uniform((-100, -50, -80), (100, 90, 260), (200, 3))
    np.testing.assert_allclose(column.to_straight(column.to_lps(points)), points, atol=0.05)


@pytest.mark.parametrize(("nearest", "tolerance"), [(False, 0.6), (True, 63)])
def test_each_voxel_shows_the_place_that_it_stands_for(nearest, tolerance):
    volume = ramp(from_matvec(4 * np.eye(3), np.full(3, -200.0)), (100, 100, 100))
    column = column_of(scoliosis())
    straight = column.resample(volume, 10.0, nearest=nearest)
    places = column.to_lps(straight.to_lps(np.indices(straight.size_ijk).T))
    np.testing.assert_allclose(straight.voxels_kji, ramp_at(places), atol=tolerance)


def test_one_vertebra_is_enough_and_none_is_refused():
    one = scoliosis("L3")
    np.testing.assert_allclose(column_of(one).to_straight(one.points_lps["L3-SP"]), SHAPE["SP"], atol=0.1)
    with pytest.raises(InputError, match="no vertebra"):
        column_of(Localization((Vertebra("", (Landmark("mine", (0, 0, 0)),)),)))
