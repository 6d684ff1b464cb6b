"""Runs each page's `sh` and `python` blocks in order, and follows its links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.demo_cases import save_demo_case
from support.slicer_host.cases import write_case
from vertebra_mrf.files.images import write_volume

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def files(demo_volume, demo_result, tmp_path_factory):
    """What the examples speak of: a CT with its landmarks, a folder of scans and a small data set."""
    folder = tmp_path_factory.mktemp("examples")
    write_case(folder, "ct", demo_volume, demo_result, ("T10", "T11", "T12", "L1", "L2"))
    for name, levels in (("a", ("T11", "T12")), ("b", ("L1", "L2")), ("c", ("L3", "L4"))):
        case = save_demo_case(folder / "dataset", name, demo_volume, demo_result, levels)
        if name != "c":
            write_volume(folder / "scans" / f"{name}.nii.gz", case.read_volume())
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name)
def test_the_examples_run(page, files, tmp_path):
    folder = shutil.copytree(files, tmp_path / "user")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_no_example_that_runs_trains_the_default_preset():
    lines = [
        line for page in PAGES for _, code in EXAMPLE.findall(page.read_text("utf-8")) for line in code.split("\n")
    ]
    training = [line for line in lines if re.search(r"\b(train|folds|reproduce)\b", line)]
    assert training
    assert [line for line in training if not re.search(r"gvf|thesis|--no-default", line)] == []


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")) for page in PAGES}
    assert [(page.name, to) for page, found in links.items() for to in found if not (page.parent / to).exists()] == []
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links[PAGES[0]])
