"""The files and names that the manual mentions exist."""

import re
from pathlib import Path

import pytest

import vertebra_mrf

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULE = ROOT / "VertebraMRFLocalizer"
HOMES = (ROOT, ROOT / "Testing", MODULE, MODULE / "vertebra_mrf", MODULE / "VertebraMRFLocalizerLib")
CODE_PATH = re.compile(r"(?<![\w/.*-])[\w*/]+\.py\b")


def named_in(pattern):
    return [(page.name, found) for page in PAGES for found in re.findall(pattern, page.read_text("utf-8"))]


@pytest.mark.parametrize("page", [p for p in PAGES if CODE_PATH.search(p.read_text("utf-8"))], ids=lambda p: p.name)
def test_every_code_path_exists(page):
    paths = CODE_PATH.findall(page.read_text("utf-8"))
    assert [path for path in paths if not any(any(home.glob(path)) for home in HOMES)] == []


def test_every_constant_that_is_named_with_its_file_is_defined_there():
    pairs = [found for _, found in named_in(r"`(_?[A-Z][A-Z_]+)` in `([\w/]+\.py)`")]
    assert pairs
    for name, path in pairs:
        source = next(home / path for home in HOMES if (home / path).exists()).read_text("utf-8")
        assert re.search(rf"^{name}\b", source, re.MULTILINE), f"{path} has no {name}"


@pytest.mark.parametrize("pattern", [r"vertebra_mrf\.(\w+)\(", r"from vertebra_mrf[\w.]* import ([\w, ]+)"])
def test_what_the_examples_use_is_exported(pattern):
    used = {name for _, names in named_in(pattern) for name in names.split(", ")}
    assert used
    assert used <= set(dir(vertebra_mrf))


def test_links_to_headings_find_them():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (page.parent / to if to else page, anchor)
        for page in PAGES
        for to, anchor in re.findall(r"\]\(([\w/.-]*)#([^)]+)\)", page.read_text("utf-8"))
    ]
    assert links
    assert [(page.name, anchor) for page, anchor in links if anchor not in anchors(page)] == []
