from pathlib import Path

import numpy as np
import pytest

from vertebra_mrf.anatomy.checks import annotation_warnings
from vertebra_mrf.anatomy.codes import STANDARD_CODES
from vertebra_mrf.files.markups import read_landmarks


@pytest.fixture(scope="module")
def reference():
    """The training landmarks, which need no scan."""
    folder = Path(__file__).parents[2] / "Resources" / "Landmarks"
    return [(v.level, v.points_lps) for path in folder.glob("*.mrk.json") for v in read_landmarks(path).vertebrae]


def test_no_false_alarm_at_any_step_of_annotating_even_with_a_turned_header(reference):
    assert len(reference) > 280
    for level, points in reference:
        for placed in range(1, 8):
            for turn in ((1, 1, 1), (-1, -1, 1)):
                some = {code: points[code] * turn for code in STANDARD_CODES[:placed] if code in points}
                assert annotation_warnings(level, some) == ()


@pytest.mark.parametrize(
    ("swaps", "words"),
    [
        ({"LT": "RT"}, "sides look swapped"),
        ({"PS": "PI", "AS": "AI"}, "Top and bottom"),
        ({"PS": "PI"}, "Top and bottom"),
        ({"PS": "AS"}, "Front and back"),
        ({"PS": "AS", "PI": "AI"}, "Front and back"),
    ],
)
def test_each_swap_is_caught_on_every_whole_vertebra(reference, swaps, words):
    other = swaps | {b: a for a, b in swaps.items()}
    for level, points in reference:
        if len(points) == 7:
            swapped = {other.get(code, code): point for code, point in points.items()}
            assert words in " ".join(annotation_warnings(level, swapped))


def test_a_click_on_the_wrong_vertebra_gives_the_distance():
    points = {"PS": np.zeros(3), "PI": np.array([0.0, 0.0, -60.0])}
    assert annotation_warnings("L3", points) == ("PS and PI are 60 mm apart; expect 9 to 42 mm at L3.",)
    assert annotation_warnings("", points) == ()
