"""Runs each page's `sh` and `python` blocks in order, and follows its links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from vertebra_mrf.files.dataset import read_case, save_case
from vertebra_mrf.landmarks import Localization

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def files(spine_ct, tmp_path_factory):
    """What the examples speak of: a CT with its landmarks, a folder of scans and a small data set."""
    folder = tmp_path_factory.mktemp("examples")
    (folder / "scans").mkdir()
    for end in (".nii.gz", ".mrk.json"):
        shutil.copyfile(spine_ct / f"hcc-015{end}", folder / f"ct{end}")
    for name in ("verse005", "crlm-1004"):
        shutil.copyfile(spine_ct / f"{name}.nii.gz", folder / "scans" / f"{name}.nii.gz")
    for name in ("hcc-002", "hcc-009", "verse005"):
        case = read_case(spine_ct, name)
        chosen = Localization(tuple(v for v in case.vertebrae if v.level in ("L1", "L2")))
        save_case(folder / "dataset", name, case.read_volume().crop(list(chosen.points_lps.values()), 25), chosen)
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name)
def test_the_examples_run(page, files, tmp_path):
    folder = shutil.copytree(files, tmp_path / "user")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")) for page in PAGES}
    assert [(page.name, to) for page, found in links.items() for to in found if not (page.parent / to).exists()] == []
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links[PAGES[0]])
