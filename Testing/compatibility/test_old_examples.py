"""The `sh` and `python` examples in the manual of release 0.1.0 run on today's code."""

import re
import shlex
import shutil

import pytest

from vertebra_mrf.cli.main import main

EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = ["README", "cohorts", "commands", "formats", "gvf", "measurements", "segmentation", "solvers", "thesis"]
TRAINS_THE_DEFAULT_PRESET = "vertebra-mrf train dataset -o mine.vmrf"


def examples_of(release):
    pages = {path.stem: EXAMPLE.findall(path.read_text("utf-8")) for path in release.rglob("*.md")}
    return {name: examples for name, examples in pages.items() if examples}


def test_every_page_with_an_example_is_listed(release):
    assert sorted(examples_of(release)) == PAGES


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, release, old_files, tmp_path, monkeypatch):
    """In this process, as starting one for each line would take longer than the examples do."""
    monkeypatch.chdir(shutil.copytree(old_files, tmp_path / "user"))
    for language, code in examples_of(release)[page]:
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else ():
            if line == TRAINS_THE_DEFAULT_PRESET:
                shutil.copyfile(release / "VertebraMRFLocalizer/vertebra_mrf/models/spine.vmrf", "mine.vmrf")
            else:
                program, *arguments = shlex.split(line)
                assert (program, main(arguments)) == ("vertebra-mrf", 0), line
