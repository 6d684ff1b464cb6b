"""The docstrings of the public names, and the page that is made from them."""

import doctest
import inspect

import pytest

import vertebra_mrf
from manual.api_reference import PAGE, entries_of, items_of, reference, sections_of

FUNCTIONS = [name for name in vertebra_mrf.__all__ if inspect.isfunction(getattr(vertebra_mrf, name))]
ENTRIES = {heading: thing for name in vertebra_mrf.__all__ for heading, thing in entries_of(name).items()}
WITH_EXAMPLES = [heading for heading, thing in ENTRIES.items() if "Examples" in sections_of(thing)]


def test_the_page_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run python Testing/manual/api_reference.py"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_and_result_and_has_an_example(name):
    function = getattr(vertebra_mrf, name)
    sections, signature = sections_of(function), inspect.signature(function)
    heads = [head.partition(" : ")[0] for head, _ in items_of(sections.get("Parameters", ""))]
    assert sorted(word for head in heads for word in head.split(", ")) == sorted(signature.parameters)
    assert ("Returns" in sections) == (signature.return_annotation is not None)
    assert name in WITH_EXAMPLES


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(ENTRIES[name]), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert (failed, attempted > 1) == (0, True)
