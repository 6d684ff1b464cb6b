import numpy as np
import pytest

from vertebra_mrf import InputError, Landmark, Vertebra, localize, refit
from vertebra_mrf.geometry.volume import Volume

AIR = Volume(np.full((30, 30, 30), -1000, np.int16), np.diag([2.0, 2, 2, 1]))
POINT = (30.0, 30.0, 30.0)


@pytest.mark.parametrize(("level", "words"), [("", "with a level"), ("C1", "no body")])
def test_points_without_a_usable_level_cannot_be_refitted(level, words):
    with pytest.raises(InputError, match=words):
        refit(AIR, Vertebra(level, (Landmark("PS", POINT),)))


def test_a_pin_is_kept_even_if_the_level_has_no_such_landmark():
    (found,) = localize(AIR, pins_lps={"LT": POINT}, level="S1").vertebrae
    assert tuple(found.points_lps["LT"]) == POINT
