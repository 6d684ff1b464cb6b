import numpy as np
import pytest

from vertebra_mrf.anatomy.levels import LEVELS, USUAL_LEVELS, parse_levels, region_of, usual_index
from vertebra_mrf.methods.spine.counting import count_of, names_of
from vertebra_mrf.methods.spine.naming import ATTACHMENTS
from vertebra_mrf.methods.spine.numbering import Evidence, number

USUAL = {"cervical": "none", "thoracic": "full", "lumbar": "none", "sacral": "wing"}


def usual(span):
    return [level for level in parse_levels(span) if level in USUAL_LEVELS]


def counted(looks, *, attached=None, steps=None, given=None):
    """The names and the count of vertebrae that clearly look like the given levels."""
    steps = steps or [1] * (len(looks) - 1)
    log_looks = -4.0 * np.abs(np.subtract.outer(list(map(usual_index, looks)), np.arange(len(USUAL_LEVELS)))).clip(
        max=2
    )
    sides = [(attached or {}).get(n, USUAL[region_of(look)]) for n, look in enumerate(looks)]
    attachments = 0.01 + 0.96 * (np.array(sides)[:, None] == ATTACHMENTS)
    numbering = number(log_looks, attachments, steps, np.zeros(2), Evidence(), given)
    np.testing.assert_allclose(numbering.probabilities.sum(axis=1), 1)
    count = count_of(numbering, attachments, range(len(looks)))
    return names_of(numbering, count, steps), count


def levels(names):
    return [name.level for name in names]


def test_one_odd_looking_vertebra_takes_the_name_that_fits_the_count():
    names, _ = counted(["T9", "T10", "T10", "T12", "L1", "L2"])
    assert levels(names) == usual("T9-L2")


@pytest.mark.parametrize("missing", ["T3", "T7", "T12"])
def test_eleven_thoracic_vertebrae_are_counted_from_the_first_rib_and_all_marked(missing):
    names, count = counted([level for level in usual("C6-L2") if level != missing])
    assert levels(names) == usual("C6-T11,L1-L2")
    assert (count.thoracic, count.lumbar, count.variants) == (11, None, ("11 thoracic vertebrae",))
    assert (count.counted_from, len(count.other_levels)) == (("first rib", "last rib"), len(names))
    assert [name.level for name in names if name.doubts][:11] == usual("T1-T11")


@pytest.mark.parametrize(
    ("looks", "expected"),
    [("C7-T6 T6-L1", "C7-L1"), ("T11-L3 L3-S1", "T11,T12,L1-S1"), ("T11-L2 L4-S1", "T11,T12,L1-L4,S1")],
)
def test_a_vertebra_more_or_less_shifts_no_name_of_another_region(looks, expected):
    names, _ = counted([level for span in looks.split() for level in usual(span)])
    assert levels(names) == list(parse_levels(expected))


def test_names_are_only_as_sure_as_what_they_were_counted_from():
    spans = ("T5-T8", "L2-S1", "T9-L2", "T11-S1", "C6-L1")
    surest = [max(name.confidence for name in counted(usual(span))[0]) for span in spans]
    assert surest[0] < surest[1] < 0.9 < surest[2] < surest[3] < surest[4]
    for name in counted(usual("T5-T8"))[0]:
        assert name.doubts[0].kind == "level-unanchored"
        assert abs(LEVELS.index(name.runner_up) - LEVELS.index(name.level)) == 1


def test_stump_ribs_are_a_finding_and_mark_the_names_unless_the_first_rib_is_in_view():
    names, count = counted(usual("T10-L3"), attached={2: "stump"})
    assert count.variants == ("stump ribs at T12",)
    assert all(name.doubts for name in names)
    names, count = counted(usual("C7-L3"), attached={12: "stump"})
    assert count.variants == ("stump ribs at T12",)
    assert not any(name.doubts for name in names)


def test_hidden_vertebrae_are_counted_and_their_neighbours_marked():
    names, _ = counted(usual("T9-L1,L3-L4"), steps=[1, 1, 1, 1, 2, 1])
    assert levels(names) == usual("T9-L1,L3-L4")
    assert [name.level for name in names if name.doubts] == ["L1", "L3"]


def test_a_given_name_enters_the_count():
    assert levels(counted(usual("T5-T8"), given=(1, "T8"))[0]) == usual("T7-T10")
