"""Release 0.1.0, taken from the git history, to make the files that its users still have."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

_COMMIT = "c763f5e"
_ROOT = Path(__file__).parents[2]


def unpack_release(folder):
    """Its package and its manual. A copy without the git history skips these tests; CI never does."""
    command = ["git", "-C", _ROOT, "archive", _COMMIT, "VertebraMRFLocalizer", "docs", "README.md"]
    done = subprocess.run(command, capture_output=True) if shutil.which("git") else None
    if done is None or done.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs git and the history back to {_COMMIT}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data") if hasattr(tarfile, "data_filter") else archive.extractall(folder)
    return folder


def run_release(release, folder, code, *arguments):
    """Run Python code in `folder`, with the release's package in place of today's."""
    package = release / "VertebraMRFLocalizer"
    check = f"import vertebra_mrf\nassert vertebra_mrf.__file__.startswith({str(package)!r})\n"
    command, environment = [sys.executable, "-c", check + code, *arguments], os.environ | {"PYTHONPATH": str(package)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
