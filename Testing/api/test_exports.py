import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import vertebra_mrf

PROMISED_PATHS = (
    *("errors.InputError", "demo.synthetic_spine", "segmenting.make_seeds", "cohort.run.run_batch"),
    *("files.images.read_volume", "files.images.write_volume", "files.dataset.inspect_dataset"),
    *("files.markups.read_landmarks", "files.markups.write_landmarks", "mrf.problem.Problem", "mrf.solvers.solve"),
)


def test_type_checkers_see_the_names_that_exist_at_run_time():
    tree = ast.parse(Path(vertebra_mrf.__file__).read_bytes())
    (branch,) = (node for node in tree.body if isinstance(node, ast.If))
    seen = {alias.asname: node.module for node in branch.body for alias in node.names}  # only `X as X` re-exports
    assert seen == {name: getattr(vertebra_mrf, name).__module__ for name in vertebra_mrf.__all__}
    assert set(dir(vertebra_mrf)) == {*seen, "__version__"}


@pytest.mark.parametrize("path", PROMISED_PATHS)
def test_the_first_releases_import_paths_are_the_real_homes(path):
    module, name = f"vertebra_mrf.{path}".rsplit(".", 1)
    assert getattr(import_module(module), name) is getattr(vertebra_mrf, name)
    assert getattr(vertebra_mrf, name).__module__ == module


def test_listing_the_names_loads_no_numerical_library():
    code = "import sys, vertebra_mrf; dir(vertebra_mrf); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(vertebra_mrf, "localise")
