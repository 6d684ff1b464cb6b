import numpy as np
import pytest

from support.box_spines import measured, vertebra
from vertebra_mrf.geometry.volume import Volume, from_matvec

# Front, middle and back in millimetres, as in a sound spine.
SOUND = {
    "T11": (21.5, 23.5, 23.6),
    "T12": (23.1, 25.0, 25.3),
    "L1": (24.9, 26.2, 26.7),
    "L2": (26.2, 26.7, 27.3),
    "L3": (26.8, 27.2, 27.2),
}


def spine(image=None, middles=True, levels=SOUND, **losses):
    """Each loss is three shares of the heights, and is taken from the upper endplate."""
    vertebrae = []
    for level in levels:
        points = {}
        for place, y, height, loss in zip("AMP", (-15, 0, 15), SOUND[level], losses.get(level, (0, 0, 0)), strict=True):
            if middles or place != "M":
                points |= {f"{place}S": (0, y, height * (0.5 - loss)), f"{place}I": (0, y, -height / 2)}
        vertebrae.append(vertebra(level, (0, 0, 64 - 32 * list(SOUND).index(level)), **points))
    result = measured(*vertebrae, image=image)
    return result, {row["level"]: row for row in result.rows()}


def scan(slice_mm, top_mm=100):
    voxels = np.full((int((top_mm + 100) / slice_mm) + 1, 50, 50), 120.0)
    voxels[:, :8] = -1000
    return Volume(voxels, from_matvec(np.diag([2, 2, -slice_mm]), np.array([-50, -50, top_mm])))


def test_a_sound_spine_has_no_finding_although_its_bodies_are_wedged():
    result, rows = spine()
    assert [(rows[level]["genant_grade"], rows[level]["fracture_shape"]) for level in SOUND] == [(0, "none")] * 5
    assert max(rows[level]["height_loss"] for level in SOUND) < 0.03
    assert (result.summary()["worst_grade"], result.summary()["findings"]) == (0, "")


@pytest.mark.parametrize(
    ("losses", "grade", "shape"),
    [
        ((0.23, 0.11, 0), 1, "wedge"),
        ((0.33, 0.17, 0), 2, "wedge"),
        ((0.6, 0.35, 0.1), 3, "wedge"),
        ((0.03, 0.25, 0), 2, "biconcave"),
        ((0.1, 0.5, 0.05), 3, "biconcave"),
        ((0.3, 0.3, 0.3), 2, "crush"),
    ],
)
def test_a_fracture_has_its_loss_grade_and_shape_and_is_no_doubt(losses, grade, shape):
    result, rows = spine(scan(1), L1=losses)
    assert rows["L1"]["height_loss"] == pytest.approx(max(losses), abs=0.02)
    assert (rows["L1"]["genant_grade"], rows["L1"]["fracture_shape"]) == (grade, shape)
    assert [remark.kind for remark in result.findings["L1"]] == [f"fracture-{shape}"]
    assert not rows["L1"]["needs_review"]
    assert [rows[level]["genant_grade"] for level in ("T12", "L2")] == [0, 0]
    summary = result.summary()
    assert (summary["fractures"], summary["worst_grade"], summary["worst_grade_level"]) == (1, grade, "L1")
    assert (rows["L1"]["density_hu"], summary["density_level"], summary["density_hu"]) == (None, "T12", 120)


def test_two_crushed_neighbours_do_not_excuse_each_other():
    _, rows = spine(T12=(0.35,) * 3, L1=(0.35,) * 3)
    assert [rows[level]["height_loss"] for level in ("T12", "L1")] == pytest.approx([0.35, 0.35], abs=0.03)


def test_a_lone_vertebra_is_judged_by_its_own_back_wall():
    assert spine(levels=["L1"], L1=(0.5, 0.25, 0))[1]["L1"]["genant_grade"] == 3


def test_thick_slices_support_a_severe_grade_but_not_a_mild_one():
    thin, thick = (spine(scan(mm), T12=(0.22, 0.1, 0), L2=(0.55, 0.3, 0))[1] for mm in (1, 6))
    assert thick["T12"]["height_loss_error"] > 1.5 * thin["T12"]["height_loss_error"]
    assert [rows[level]["genant_grade"] for rows in (thin, thick) for level in ("T12", "L2")] == [1, 3, None, 3]
    assert thick["T12"]["genant_range"] == "0 to 2"
    assert "cannot tell" in thick["T12"]["withheld"]


def test_corners_alone_show_a_wedge_but_cannot_call_a_body_sound():
    _, rows = spine(middles=False, L1=(0.45, 0, 0))
    assert [rows[level]["genant_grade"] for level in ("L1", "L2")] == [3, None]


def test_a_body_that_the_scan_cuts_is_no_fracture():
    _, rows = spine(scan(1, top_mm=66), T11=(0.42, 0.42, 0.42))
    assert (rows["T11"]["genant_grade"], rows["T11"]["height_loss"]) == (None, None)
    assert "does not show the whole body" in rows["T11"]["withheld"]


def test_cement_does_not_pass_for_a_sunken_endplate_but_a_cemented_wedge_is_graded():
    cemented = scan(1)
    cemented.crop(np.zeros(3), 4).voxels_kji[...] = 1500
    rows = [spine(cemented, L1=losses)[1]["L1"] for losses in ((0, 0.25, 0), (0.5, 0.25, 0))]
    assert [(row["genant_grade"], "Cement" in row["findings"]) for row in rows] == [(None, True), (3, True)]
