import copy
import pickle
from string import Formatter

import pytest

from vertebra_mrf.anatomy.doubts import WORDING, Doubt, parse_doubt


@pytest.mark.parametrize("kind", WORDING)
def test_a_doubt_keeps_its_kind_and_parameters_however_it_travels(kind):
    doubt = Doubt(
        kind, **{name: f"L{n}, x" for n, (_, name, *_) in enumerate(Formatter().parse(WORDING[kind])) if name}
    )
    for again in (
        parse_doubt(doubt.stored()),
        parse_doubt(str(doubt)),
        pickle.loads(pickle.dumps(doubt)),
        copy.deepcopy(doubt),
    ):
        assert (again, again.kind, again.parameters) == (doubt, kind, doubt.parameters)


def test_a_stored_doubt_is_read_by_its_kind_and_not_by_its_words():
    doubt = parse_doubt("[level-variant|other=L6] Die Höhe ist unsicher.")
    assert (doubt.is_about_level, doubt.parameters) == (True, {"other": "L6"})
    assert doubt.worded(lambda template: "Vielleicht {other}.") == "Vielleicht L6."


def test_a_users_own_words_and_a_later_releases_kinds_are_kept():
    assert parse_doubt("Ask {Anna}.").stored() == "Ask {Anna}."
    assert parse_doubt("[new-kind|a=1] Something new.") == "Something new."
