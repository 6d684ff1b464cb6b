"""The API reference, made from the docstrings. Run this script to rewrite docs/api.md."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import vertebra_mrf

PAGE = Path(__file__).parents[2] / "docs" / "api.md"

_TOPICS = {
    "Localising": "localize localize_centroids refit rename rename_levels Localization Vertebra Landmark Doubt",
    "Segmenting": "segment make_seeds Segmentation SegmentedVertebra Seeds VertebraSeed",
    "Measuring": "measure Measurements",
    "Slices": "axial_slice straighten AxialSlice",
    "Files": "save read_volume write_volume read_label_map read_landmarks write_landmarks synthetic_spine Volume "
    "InputError",
    "Models": "train evaluate load_model read_dataset inspect_dataset Model Evaluation Case CaseSummary",
    "Cohorts": "run_batch BatchResult",
    "Solvers": "solve Problem Solution",
}
_HEAD = """\
<!-- Made from the docstrings by Testing/manual/api_reference.py. Edit those, and run it. -->
# API reference

Every name here is an attribute of `vertebra_mrf`. Positions are LPS millimetres unless their name ends in `_ras`, and
bad input raises `InputError`. The examples run on a synthetic spine, and write into the current folder."""
_SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_TABLES = {"Parameters": "Parameter", "Attributes": "Attribute"}


def reference():
    topics = {title: names.split() for title, names in _TOPICS.items()}
    if others := sorted(set(vertebra_mrf.__all__).difference(*topics.values())):
        topics["Other"] = others
    links = [(title, ", ".join(f"[`{name}`](#{name.lower()})" for name in names)) for title, names in topics.items()]
    blocks = [_HEAD, _table(("Topic", "Names"), links)]
    for title, names in topics.items():
        entries = [entry for name in names for entry in entries_of(name).items()]
        blocks += [f"## {title}", *(block for entry in entries for block in _entry(*entry))]
    return "\n\n".join(blocks) + "\n"


def sections_of(thing):
    """A docstring's sections by title. The summary's is empty."""
    parts = ["", *_SECTION.split(inspect.getdoc(thing))]
    return {title: text.strip("\n") for title, text in zip(parts[::2], parts[1::2], strict=True)}


def items_of(section):
    """Each unindented line, with the indented text below it."""
    return re.findall(r"^(\S.*)\n((?: .*\n?)*)", section + "\n", re.MULTILINE)


def entries_of(name):
    """A public name's object, and those of its members that need more than a line, by their headings."""
    thing = getattr(vertebra_mrf, name)
    return {name: thing} | {f"{name}.{own}": m for own, m in _members(thing).items() if len(sections_of(m)) > 1}


def _entry(name, thing):
    yield f"### {name}"
    if inspect.isfunction(thing):
        yield f"`{name}{_signature(thing)}`"
    for title, text in sections_of(thing).items():
        if title == "Examples":
            yield f"```pycon\n{text}\n```"
        elif title in _TABLES:
            rows = [(*head.partition(" : ")[::2], meaning) for head, meaning in items_of(text)]
            yield _table((_TABLES[title], "Type", "Meaning"), [(f"`{first}`", *rest) for first, *rest in rows])
        elif title in ("Returns", "Raises"):
            yield from (f"**{title}** `{kind}`. {_line(meaning)}" for kind, meaning in items_of(text))
        else:
            yield text.replace("``", "`")
    if members := _members(thing):
        calls = (f"`{own}{_signature(m) if inspect.isfunction(m) else ''}`" for own, m in members.items())
        yield _table(("Member", "Meaning"), zip(calls, (sections_of(m)[""] for m in members.values()), strict=True))


def _members(thing):
    """A class's documented methods and properties."""
    owners = [base for base in getattr(thing, "__mro__", ()) if base.__module__.startswith("vertebra_mrf")]
    return {
        name: member
        for owner in owners
        for name, member in vars(owner).items()
        if inspect.isfunction(member) or isinstance(member, property | cached_property)
        if member.__doc__ and not name.startswith("_")
    }


def _signature(function):
    """Without annotations, whose text differs between versions of Python and numpy."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    bare = inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(bare))


def _table(headings, rows):
    lines = [f"| {' | '.join(map(_line, row))} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def _line(text):
    return " ".join(text.split()).replace("``", "`").replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8", newline="\n")
