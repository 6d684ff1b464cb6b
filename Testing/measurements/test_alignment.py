from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.box_spines import measured, vertebra
from vertebra_mrf.anatomy.levels import USUAL_LEVELS
from vertebra_mrf.measurements.curves import curves_of

EDGES = {"LS": (16, 0, 12), "RS": (-16, 0, 12), "LI": (16, 0, -12), "RI": (-16, 0, -12)}
TRUNK = USUAL_LEVELS[7:24]


def test_an_s_curve_is_two_curves_with_their_own_ends_and_sides():
    raised_left = [0, -4, -9, -14, -10, -3, 4, 11, 17, 20, 12, 3, -5, -10, -12, -12, -11]
    result = measured(
        *(vertebra(level, turn=(0, -tilt, 0), **EDGES) for level, tilt in zip(TRUNK, raised_left, strict=True))
    )
    found = [(c.upper, c.lower, c.convex_to, round(c.angle_deg)) for c in result.curves]
    assert found == [("T1", "T4", "left", 14), ("T4", "T10", "right", 34), ("T10", "L3", "left", 32)]
    assert (result.cobb_levels, result.rows()[-1]["curves"].count(";")) == ("T4-T10", 2)
    assert [remark.kind for remark in result.findings["spine"]] == ["curve-left", "curve-right", "curve-left"]


def test_a_curve_bulges_to_the_side_on_which_its_end_vertebrae_open():
    angles = np.radians([15, 0, -15])
    centres = np.column_stack([200 * np.cos(angles), np.zeros(3), 200 * np.sin(angles)])  # an arc towards the left
    arc = [
        vertebra(level, at, (0, -np.degrees(a), 0), **EDGES)
        for level, at, a in zip(TRUNK[5::2], centres, angles, strict=False)
    ]
    assert [(curve.convex_to, round(curve.angle_deg)) for curve in measured(*arc).curves] == [("left", 30)]


def test_the_endplates_count_and_not_the_tips():
    askew = [vertebra(level, LT=(35, 35, 5 + rise), **EDGES) for level, rise in (("T5", 8), ("T8", 0), ("L1", -8))]
    assert measured(*askew).value("spine", "cobb_angle") == pytest.approx(0)


@given(st.lists(st.integers(-30, 30), min_size=2, max_size=17))
def test_curves_follow_each_other_and_the_largest_spans_the_extremes(tilts):
    curves = curves_of({level: (tilt, tilt) for level, tilt in zip(TRUNK, tilts, strict=False)})
    ends = [TRUNK.index(level) for curve in curves for level in (curve.upper, curve.lower)]
    assert ends == sorted(ends)
    assert all(a.convex_to != b.convex_to for a, b in pairwise(curves))
    assert max(curve.angle_deg for curve in curves) <= np.ptp(tilts)
    assert sum(curve.angle_deg for curve in curves) >= np.ptp(tilts)


@pytest.mark.parametrize(("world", "pitch"), [((0, 0, 0), 0), ((0, 0, 130), 0), ((9, 0, 0), 9)])
def test_pelvic_incidence_is_the_patients_and_slope_and_tilt_are_the_postures(world, pitch):
    # The heads lie 110 mm below the endplate's middle, turned 52 degrees forwards from its normal.
    y, z = -110 * np.sin(np.radians(52)), 12 - 110 * np.cos(np.radians(52))
    rest = dict.fromkeys(("PI", "AI", "LT", "RT"))
    result = measured(vertebra("S1", turn=(38, 0, 0), world=world, LFH=(85, y, z), RFH=(-85, y, z), **rest))
    found = [result.value("spine", name) for name in ("pelvic_incidence", "sacral_slope", "pelvic_tilt")]
    assert found == pytest.approx([52, 38 + pitch, 14 - pitch])


def test_without_the_femoral_heads_there_is_only_the_slope():
    result = measured(vertebra("L5", (0, -15, 30), (20, 0, 0)), vertebra("S1", turn=(38, 0, 0), PI=None, AI=None))
    assert [result.value("spine", name) for name in ("sacral_slope", "pelvic_tilt")] == [pytest.approx(38), None]
