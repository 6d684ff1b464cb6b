import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vertebra_mrf.geometry.frames import rotations
from vertebra_mrf.geometry.mesh import isosurface, joined
from vertebra_mrf.geometry.sections import RAYS, area_and_centroid, extents, radii_mm, section, sections
from vertebra_mrf.geometry.volume import Volume, from_matvec

SEMI_AXES_MM = np.array([14.0, 9.0, 6.0])
_k, _j, _i = np.mgrid[-16:16.1:0.5, -16:16.1:0.5, -16:16.1:0.5]
ELLIPSOID = isosurface(
    Volume(1 - np.linalg.norm(np.stack([_i, _j, _k], -1) / SEMI_AXES_MM, axis=-1), from_matvec(np.eye(3) / 2, -16)), 0
)
X, Y, Z = np.eye(3)


@given(st.tuples(*[st.floats(-3, 3)] * 3), st.floats(-4, 4))
def test_a_section_of_an_ellipsoid_has_its_analytic_area_however_it_lies(turn, height_mm):
    axes = rotations(np.array([turn]))[0]
    surface = (ELLIPSOID[0] @ axes.T, ELLIPSOID[1])
    area, centroid = area_and_centroid(radii_mm(section(surface, axes @ (1, -1, height_mm), *axes.T[:2])))
    assert area == pytest.approx(np.pi * 14 * 9 * (1 - (height_mm / 6) ** 2), rel=0.02)
    assert centroid == pytest.approx([-1, 1], abs=0.05)


def test_a_line_spans_all_pieces_and_a_ray_stops_at_the_first():
    two = joined([ELLIPSOID, (ELLIPSOID[0] + 40 * X, ELLIPSOID[1])])
    segments = section(two, np.zeros(3), X, Y)
    low, high = extents(segments, np.array([[0, 0.1], [0, 20]]), RAYS[0])
    assert [low[0], high[0]] == pytest.approx([-14, 54], abs=0.05)
    assert np.isnan([low[1], high[1]]).all()
    assert radii_mm(segments, (20, 0.1))[[0, 12, 24]] == pytest.approx([6, np.inf, 6], abs=0.05)
    assert np.isinf(radii_mm(section(two, 30 * Z, X, Y))).all()


def test_parallel_sections_have_their_analytic_areas_and_one_beyond_is_empty():
    *cuts, beyond = sections(ELLIPSOID, -Z, X, Y, np.array([4.0, -2.5, 1.1, 9.0]))
    areas = [area_and_centroid(radii_mm(cut))[0] for cut in cuts]
    assert areas == pytest.approx(np.pi * 14 * 9 * (1 - (np.array([3.0, -3.5, 0.1]) / 6) ** 2), rel=0.02)
    assert beyond.shape == (0, 2, 2)
