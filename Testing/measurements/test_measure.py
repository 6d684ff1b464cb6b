import argparse
import csv
import doctest
import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.box_spines import BOX, measured, vertebra
from support.scan_files import voxel_centres
from vertebra_mrf import measure
from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.levels import VERSE_IDS
from vertebra_mrf.cli import measure as command
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.dataset import read_case
from vertebra_mrf.geometry.volume import Volume, from_matvec
from vertebra_mrf.measurements import results
from vertebra_mrf.measurements.geometry import Body, Segment, Spine
from vertebra_mrf.measurements.results import COLUMNS
from vertebra_mrf.measurements.table import MEASUREMENT_TABLE, Quantity
from vertebra_mrf.measurements.text import table_text


def test_a_wedged_body():
    result = measured(vertebra("L1", turn=(20, 5, 9), AS=(0, -15, 12 - 16)))
    found = [result.value("L1", name) for name in ("anterior_height", "posterior_height", "wedge_ratio", "body_depth")]
    assert found == pytest.approx([8, 24, 1 / 3, (34 + 30) / 2])


@pytest.mark.parametrize("world", [(0, 0, 0), (25, -15, 140)])
def test_a_forward_slip_is_positive_and_does_not_add_to_the_disc(world):
    result = measured(vertebra("L4", (0, -6, 33), world=world), vertebra("L5", world=world))
    found = [result.value("L4-L5", name) for name in ("anterior_disc_height", "posterior_disc_height", "slip")]
    assert found == pytest.approx([9, 9, 6])


@pytest.mark.parametrize("world", [(0, 0, 0), (25, -15, 140)])
def test_curves_have_their_clinical_signs_however_the_patient_lies(world):
    turns = {"T4": 20, "T12": -15, "L1": -12, "L5": 18}
    spine = [vertebra(level, (0, 0, -40 * n), (turn, 0, 0), world) for n, (level, turn) in enumerate(turns.items())]
    sacrum = vertebra("S1", (0, 10, -155), (38, 0, 0), world, PI=None, AI=None, LT=None, RT=None)
    result = measured(*spine, sacrum)
    assert result.value("spine", "kyphosis_t4_t12") == pytest.approx(35)
    assert result.value("spine", "lordosis_l1_s1") == pytest.approx(50)
    assert [result.value("L5-S1", name) for name in ("disc_angle", "segment_angle")] == pytest.approx([20, 20])
    assert result.value("L5-S1", "anterior_disc_height") > result.value("L5-S1", "posterior_disc_height") + 10
    assert {item.where for item in result.items if "-" in item.where} == {"T12-L1", "L5-S1"}


def test_cobb_angle_and_rotation():
    tilts = {"T5": 4, "T6": 17, "T9": 0, "L1": -13, "L2": -5}
    result = measured(*(vertebra(level, turn=(10, tilt, 0)) for level, tilt in tilts.items()))
    assert (result.value("spine", "cobb_angle"), result.cobb_levels) == (pytest.approx(30), "T6-L1")
    assert result.value("L1", "coronal_tilt") == pytest.approx(13)  # its left tip is the higher
    turned = vertebra("L1", turn=(10, 0, 14))
    assert turned.points_lps["AS"][0] > turned.points_lps["PS"][0]  # its front points to the left
    assert measured(turned).value("L1", "axial_rotation") == pytest.approx(14)


def test_only_what_needs_a_missing_point_is_empty():
    result = measured(vertebra("L1", (0, 0, 33), AS=None), vertebra("L2", LT=None))
    assert {(item.where, item.name) for item in result.items if item.value is not None} == {
        ("L1", "posterior_height"),
        *(("L2", name) for name in ("anterior_height", "posterior_height", "wedge_ratio", "body_depth")),
        *(("L2", name) for name in ("height_loss", "height_loss_error", "apparent_height_loss")),
        *(("L1-L2", name) for name in ("anterior_disc_height", "posterior_disc_height", "slip", "disc_angle")),
    }
    assert [(row["level"], tuple(row)) for row in result.rows()] == [
        (level, COLUMNS) for level in ("L1", "L2", "spine")
    ]


def test_points_in_one_place_give_no_ratio_or_angle():
    flat = dict.fromkeys(BOX, (0, 0, 1))
    result = measured(vertebra("L1", **flat), vertebra("L2", **flat))
    assert result.value("L1", "wedge_ratio") is result.value("L1-L2", "disc_angle") is None
    assert measured().rows() == []


def test_a_place_may_be_spelled_loosely_and_may_be_absent():
    result = measured(vertebra("L3"), vertebra("L4", (0, 0, -30)))
    assert result.value(" l3", "anterior_height") == pytest.approx(24)
    assert result.value("l3 - l4", "anterior_disc_height") == pytest.approx(6)
    assert result.value("Spine", "cobb_angle") == pytest.approx(0)
    assert result.value("T13", "body_depth") is result.value("L5-S1", "slip") is None
    assert measured().value("L3", "density") is None


@pytest.mark.parametrize(
    ("where", "name", "cure"),
    [
        ("L3", "height", "choose from anterior_height"),
        ("L9", "density", "a level such as L3"),
        ("L3", "slip", "neighbouring levels"),
        ("L1-L3", "slip", "neighbouring levels"),
        ("L4-L3", "slip", "neighbouring levels"),
        ("L3", "cobb_angle", "'spine'"),
    ],
)
def test_an_unknown_place_or_measurement_raises(where, name, cure):
    with pytest.raises(InputError, match=f"^There is no .*{cure}") as raised:
        measured(vertebra("L3")).value(where, name)
    assert isinstance(raised.value, KeyError)


def test_a_new_measurement_is_one_row(monkeypatch):
    for quantity in (
        Quantity("span", "mm", Body, "span", "Span", lambda body: body.distance_mm("LT", "RT")),
        Quantity("drop", "mm", Segment, "drop", "Drop", lambda s: s.upper["PS"][2] - s.lower["PS"][2]),
        Quantity("count", "", Spine, "Vertebrae", "Vertebrae", lambda spine: len(spine.bodies)),
    ):
        monkeypatch.setitem(MEASUREMENT_TABLE, quantity.name, quantity)
    monkeypatch.setattr(results, "COLUMNS", (*COLUMNS, "span_mm", "drop_mm", "count"))  # as derived on import
    result = measured(vertebra("L3"), vertebra("L4", (0, 0, -30), LT=None))
    assert [result.value(level, "span") for level in ("L3", "L4")] == [pytest.approx(70), None]
    assert (result.rows()[0]["drop_mm"], result.rows()[-1]["count"]) == (30, 2)
    headings, _, l3, *rest = table_text(result.rows()).splitlines()
    assert {("span", "70.0"), ("drop", "30.0")} <= set(zip(re.split("  +", headings), l3.split(), strict=True))
    assert "Vertebrae: 2.00" in rest


def test_the_examples_in_the_docstrings_run():
    failed, attempted = doctest.testmod(results)
    assert (failed, attempted > 0) == (0, True)


def test_density_leaves_out_the_cortex():
    grid = Volume(np.empty((80, 100, 100)), from_matvec(np.eye(3), np.array([-50, -50, -40])))
    own = np.abs(Rotation.from_euler("x", 25, degrees=True).inv().apply(voxel_centres(grid).reshape(-1, 3)))
    voxels = np.select([(own < (17, 12, 9)).all(axis=1), (own < (20, 15, 12)).all(axis=1)], [140, 700], -80)
    ct, body = Volume(voxels.reshape(80, 100, 100), grid.ijk_to_lps), vertebra("L1", turn=(25, 0, 0))
    result = measured(body, image=ct)
    assert result.value("L1", "density") == pytest.approx(140)
    assert measured(body, image=Volume(ct.voxels_kji[:42], ct.ijk_to_lps)).value("L1", "density") is None
    assert measured(body, image=Volume(ct.voxels_kji + 80, ct.ijk_to_lps)).value("L1", "density") is None
    with pytest.raises(InputError, match="outside the scan"):
        measure(Localization((vertebra("L1", (0, 0, 200)),)), ct)


@pytest.mark.parametrize("name", ["verse005", "verse007", "ts-s0002"])
def test_density_regions_lie_inside_the_published_masks(spine_ct, name):
    case = read_case(spine_ct, name)
    mask, regions = case.read_mask(), measure(case.landmarks_path).regions
    assert len(regions) >= 3
    for region in regions:
        inside = np.linalg.norm((voxel_centres(mask) - region.centre_lps) @ region.axes / region.radii_mm, axis=-1) < 1
        assert np.mean(mask.voxels_kji[inside] == VERSE_IDS[region.level]) > 0.97


def test_the_command_prints_and_writes_the_table(spine_ct, tmp_path, capsys):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    paths = [spine_ct / "verse005.mrk.json", "--image", spine_ct / "verse005.nii.gz", "-o", tmp_path / "m.csv"]
    assert command.run(parser.parse_args(map(str, paths))) == 0
    first = next(csv.DictReader((tmp_path / "m.csv").read_text().splitlines()))
    assert float(first["posterior_height_mm"]) == pytest.approx(np.linalg.norm([0.91, 6.27, 23.77]), abs=0.01)
    assert 0 < float(first["density_hu"]) < 300
    assert "24.6" in capsys.readouterr().out


@pytest.mark.parametrize("lying", [90, 180, -90])
def test_tilt_and_rotation_do_not_depend_on_how_the_patient_lay(lying):
    turns = {"T9": (0, 12, 0), "T12": (0, 0, 9), "L2": (0, -8, 0)}
    result = measured(*(vertebra(level, turn=turn, world=(0, 0, lying)) for level, turn in turns.items()))
    assert (result.value("spine", "cobb_angle"), result.cobb_levels) == (pytest.approx(20), "T9-L2")
    assert (result.value("L2", "coronal_tilt"), result.value("T12", "axial_rotation")) == pytest.approx((8, 9))
