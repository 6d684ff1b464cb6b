import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from support.scan_files import voxel_centres
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.anatomy.levels import level_colour
from vertebra_mrf.files.picture import encode_picture
from vertebra_mrf.files.report import encode_report
from vertebra_mrf.files.tables import encode_csv
from vertebra_mrf.files.views import views_of
from vertebra_mrf.geometry.volume import Volume

SHAPE = {
    "PS": (0, 50, 30),
    "AS": (0, 20, 30),
    "PI": (0, 50, 10),
    "AI": (0, 20, 10),
    "LT": (25, 70, 22),
    "RT": (-25, 60, 18),
}
CURVED = tuple(
    Vertebra(level, tuple(Landmark(code, (x + side, y, z + up)) for code, (x, y, z) in SHAPE.items()))
    for level, side, up in (("L1", 35, 60), ("L2", 38, 30), ("L3", 40, 0))
)


@pytest.fixture(scope="module")
def beads():
    """Air with a small bright ball at each landmark of a curved spine."""
    volume = Volume(np.full((100, 80, 90), -1000, np.int16), np.eye(4))
    centres = voxel_centres(volume)
    for point in Localization(CURVED).points_lps.values():
        volume.voxels_kji[((centres - point) ** 2).sum(axis=-1) <= 5] = 1500
    return volume


def test_text_stays_text_in_a_table():
    text = encode_csv("abcd", [{"a": "=1+1", "b": -1.5, "c": 'x,"y"\nü'}]).data.decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text)))[1] == ["'=1+1", "-1.5", 'x,"y"\nü', ""]


def test_the_report_has_the_public_fields():
    doubtful = replace(CURVED[2], confidence=np.float32(0.25), level_confidence=0.5, review_reasons=("Why.",))
    (entry,) = json.loads(encode_report(Localization((doubtful,))).data)["vertebrae"]
    assert [entry[key] for key in ("level", "confidence", "level_confidence", "needs_review")] == [
        "L3",
        0.25,
        0.5,
        True,
    ]
    assert (entry["centre_lps"], entry["landmarks"][0]["position_lps"]) == ([40, 35, 20], [40, 50, 30])


def test_both_views_pass_through_the_points_they_show(beads):
    views = views_of(beads, CURVED, 300)
    assert [len(view.shown[0]) for view in views] == [4, 2]
    for view in views:
        for vertebra, codes in zip(CURVED, view.shown, strict=True):
            for code in codes:
                x, y = view.to_pixels(vertebra.points_lps[code]).astype(int)
                assert view.pixels[y, x] == 255
    front, back = (views[0].to_pixels(CURVED[0].points_lps[code]) for code in ("AS", "PI"))
    assert (front < back).all()  # the front is on the left and the head at the top


def test_a_doubtful_vertebra_is_drawn_hollow(beads, tmp_path):
    vertebrae = (CURVED[0], replace(CURVED[1], review_reasons=("Why.",)))
    (tmp_path / "p.png").write_bytes(encode_picture("p.png", beads, Localization(vertebrae)).data)
    view, picture = views_of(beads, vertebrae, 900)[0], np.asarray(Image.open(tmp_path / "p.png"))
    (x, y), (doubtful_x, doubtful_y) = (view.to_pixels(v.points_lps["AS"]).astype(int) for v in vertebrae)
    np.testing.assert_allclose(picture[y, x], np.multiply(level_colour("L1"), 255), atol=1)
    assert (picture[doubtful_y - 2, doubtful_x - 2] == 255).all()


def test_a_2d_image_is_shown_as_it_is():
    pixels = np.zeros((1, 40, 50), np.uint8)
    pixels[0, 5:15, 30:45] = 200
    (view,) = views_of(Volume(pixels, np.eye(4)), [Vertebra("", (Landmark("spot", (35, 10, 0)),))], 40)
    assert ((view.pixels > 127) == (pixels[0] > 0)).all()
    np.testing.assert_allclose(view.to_pixels(np.array([35, 10, 0])), [35.5, 10.5])


@pytest.mark.parametrize(
    "vertebrae", [(), (Vertebra("L1", (Landmark("PS", None),)),), (Vertebra("", CURVED[0].landmarks),)]
)
def test_scant_results_still_give_a_picture(beads, tmp_path, vertebrae):
    (tmp_path / "p.JPG").write_bytes(
        encode_picture("p.JPG", beads, Localization(vertebrae), "Caption", height=200).data
    )
    assert 100 < Image.open(tmp_path / "p.JPG").height < 300
