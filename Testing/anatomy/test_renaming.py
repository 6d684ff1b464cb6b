import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vertebra_mrf.anatomy.doubts import Doubt
from vertebra_mrf.anatomy.landmarks import Landmark, Localization, Vertebra
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.anatomy.renaming import rename
from vertebra_mrf.errors import InputError


def spine(levels):
    reasons = (Doubt("level-unanchored", other="L2"), "A point is doubtful.")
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


def whole_count(thoracic=12, lumbar=5):
    return [f"{r}{n}" for r, size in zip("CTLS", (7, thoracic, lumbar, 1), strict=True) for n in range(1, size + 1)][1:]


def sure(levels):
    """Bodies of 22 mm with discs of 8 mm, and no doubt."""
    corners = {"PS": 0.0, "PI": -22.0}
    return Localization(
        tuple(
            Vertebra(level, tuple(Landmark(code, (0.0, 0.0, z - 30 * n), "predicted") for code, z in corners.items()))
            for n, level in enumerate(levels)
        )
    )


def spelled(localization):
    return " ".join(v.level + "?" * v.needs_review for v in localization.vertebrae)


def test_one_lumbar_vertebra_fewer_in_a_whole_spine_is_a_thirteenth_thoracic_one():
    levels = whole_count(lumbar=6)
    result = rename(sure(levels), levels.index("L6"), "L5")
    assert spelled(result) == " ".join(whole_count(thoracic=13)).replace("T13", "T13?")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("T5 T6 T7", "T6", "T7", "T6 T7 T8"),
        ("L2 L3 L4", "L2", "L1", "L1 L2 L3"),
        ("C3 C4 C5", "C5", "C4", "C2 C3 C4"),
        ("T10 T11 T12 L1 L2", "T10", "T9", "T9 T10 T11? L1? L2"),
        ("T10 T11 T12 L1 L2", "T10", "T11", "T11 T12 T13? L1 L2"),
        ("T11 T12 L1 L2 L3", "L3", "L2", "T11 T12 T13? L1 L2"),
        ("T10 T11 L1 L2", "T10", "T11", "T11 T12 L1 L2"),
        ("T11 T12 T13 L1", "T11", "T10", "T10 T11 T12 L1"),
        ("T11 T12 L1 L2", "L1", "T12", "T10 T11 T12 L1"),
        ("T11 T12 L1 L2", "T12", "L1", "T12 L1 L2 L3"),
        ("L3 L4 L5 S1", "L3", "L2", "L2 L3 L4? S1?"),
        ("L3 L4 L5 S1", "L3", "L4", "L4 L5 L6? S1"),
        ("L3 L4 L5 S1", "L5", "L6", "L4 L5 L6 S1"),
        ("L2 L3 L4 S1", "L4", "L5", "L3 L4 L5 S1"),
        ("L2 L3 L4 S1", "L2", "L2", "L2 L3 L4 S1"),
        ("C2 C3 C4", "C2", "C3", "C3 C4 C5"),
    ],
)
def test_a_name_against_the_ribs_or_the_sacrum_is_a_marked_variant(before, old, new, after):
    assert spelled(rename(sure(before.split()), before.split().index(old), new)) == after


@pytest.mark.parametrize(
    ("before", "old", "new", "cause"),
    [
        ("C2 C3 C4", "C4", "C3", "C2, which has the dens, would be C1"),
        ("C2 C3 C4", "C4", "C5", "C2, which has the dens, would be C3"),
        ("C6 C7 T1 T2", "T2", "T3", "C7, which has no ribs, would be T1"),
        ("T10 T11 T12 L1 L2", "T10", "T7", "L1, which has no ribs, would be T10"),
        ("L3 L4 L5 S1", "L3", "L1", "S1, the sacrum, would be L4"),
    ],
)
def test_a_name_that_no_count_allows_is_refused_with_the_cause(before, old, new, cause):
    with pytest.raises(InputError, match=cause):
        rename(sure(before.split()), before.split().index(old), new)


def test_naming_the_marked_vertebra_settles_it_and_naming_another_does_not():
    marked = rename(sure(["L3", "L4", "L5", "S1"]), 0, "L4")
    assert spelled(rename(marked, 0, "L4")) == "L4 L5 L6? S1"
    assert spelled(rename(marked, 2, "L6")) == "L4 L5 L6 S1"


@settings(max_examples=1500)
@given(st.integers(11, 13), st.integers(4, 6), st.integers(0, 25), st.integers(0, 25), st.data())
def test_no_rename_contradicts_the_anatomy_in_silence(thoracic, lumbar, first, cut, data):
    levels = whole_count(thoracic, lumbar)
    old = levels[max(0, first - 8) : len(levels) - max(0, cut - 8)] or levels
    index = data.draw(st.integers(0, len(old) - 1))
    level = LEVELS[min(max(LEVELS.index(old[index]) + data.draw(st.integers(-3, 3)), 1), len(LEVELS) - 1)]
    before = sure(old)
    if level == old[index]:
        assert rename(before, index, level) == before
    try:
        after = rename(before, index, level).vertebrae
    except InputError:
        return
    names = [vertebra.level for vertebra in after]
    assert (names[index], after[index].needs_review) == (level, False)
    assert [v.landmarks for v in after] == [v.landmarks for v in before.vertebrae]
    assert any(f" {' '.join(names)} " in f" {' '.join(whole_count(t, n))} " for t in (11, 12, 13) for n in (4, 5, 6))
    for n, (was, vertebra) in enumerate(zip(old, after, strict=True)):
        if n == index or was == vertebra.level:
            continue
        assert was not in ("C2", "S1")
        if vertebra.level in ("T13", "L6", "S1") or names[n : n + 2] in (["T11", "L1"], ["L4", "S1"]):
            assert vertebra.needs_review
        regions = {was[0], vertebra.level[0]}
        if len(regions) == 2 and regions <= {name[0] for name in old} and level[0] == old[index][0]:
            assert regions != {"C", "T"}
            assert vertebra.needs_review
