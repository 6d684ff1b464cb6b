import pytest

from vertebra_mrf.errors import InputError
from vertebra_mrf.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.renaming import NAME_DOUBT, rename


def spine(levels):
    reasons = (f"{NAME_DOUBT}: no rib in view.", "A point is doubtful.")
    return Localization(
        tuple(
            Vertebra(level, (Landmark("PS", (0.0, 0.0, -30.0 * n)),), 0.9, 0.6, "T5", reasons)
            for n, level in enumerate(levels.split())
        )
    )


@pytest.mark.parametrize(
    ("before", "index", "level", "after"),
    [
        ("T11 T12 L1 L2", 2, " l2", "T12 L1 L2 L3"),
        ("T10 T11 L1", 0, "T9", "T9 T10 T12"),
        ("T12 L1 L2", 1, "T13", "T12 T13 L1"),
        ("T12 T13 L1", 1, "L1", "T12 L1 L2"),
        ("T11 T12 T13 L1", 0, "T12", "T12 T13 L1 L2"),
        ("L3 L4 L5 S1", 0, "L4", "L4 L5 L6 S1"),
        ("L4 L5 L6 S1", 0, "L3", "L3 L4 L5 S1"),
        ("L4 L5", 0, "L5", "L5 L6"),
        ("L4 L5 S1", 2, "L5", "L3 L4 L5"),
        ("L1 L2 L2 L3", 0, "L1", "L1 L2 L3 L4"),
    ],
)
def test_the_others_follow(before, index, level, after):
    result = rename(spine(before), index, level)
    assert [v.level for v in result.vertebrae] == after.split()
    assert [v.landmarks for v in result.vertebrae] == [v.landmarks for v in spine(before).vertebrae]


def test_doubt_about_names_ends_at_a_gap_and_other_doubt_stays():
    first, second, beyond = rename(spine("T10 T11 L1"), 0, "T9").vertebrae
    assert first.review_reasons == second.review_reasons == ("A point is doubtful.",)
    assert (second.level_confidence, beyond.level_confidence) == (1.0, 0.6)
    assert len(beyond.review_reasons) == 2


@pytest.mark.parametrize(("index", "level", "side"), [(0, "L5", "below"), (3, "C2", "above")])
def test_running_out_of_names_is_explained(index, level, side):
    with pytest.raises(InputError, match=f"not enough names for the vertebrae {side}"):
        rename(spine("L1 L2 L3 L4"), index, level)
