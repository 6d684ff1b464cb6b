"""The engine's imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import vertebra_mrf

PACKAGE = Path(vertebra_mrf.__file__).parent

# Folders and top-level modules. Each may import only from those below it.
LAYERS = (
    "__main__",
    "cli",
    "demo",
    "cohort",
    "segmenting",
    "api",
    "evaluation",
    "methods",
    "segmentation",
    "measurements",
    "matching",
    "detection",
    "descriptors",
    "learning",
    "features",
    "mrf",
    "files",
    "anatomy",
    "geometry",
    "workers",
    "saveable",
    "threads",
    "matrix_threads",
    "progress",
    "errors",
    "__init__",
)
MODULES = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}


def imported_names(path):
    """In full, also from inside functions."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def own_imports(path):
    """The package's public names are not among them: taking one from `__init__` would hide its layer."""
    if path == PACKAGE / "__init__.py":  # it names them for type checkers only
        return set()
    names = [name.removeprefix("vertebra_mrf.") for name in imported_names(path) if name.startswith("vertebra_mrf.")]
    return {name if name in MODULES else name.rpartition(".")[0] for name in names if name != "__version__"}


def depth(module):
    return LAYERS.index(module.split(".")[0])


def test_every_folder_and_module_is_listed():
    assert sorted(LAYERS) == sorted({module.split(".")[0] for module in MODULES})


def test_imports_run_only_down_the_list():
    pairs = [(module, used) for module, path in MODULES.items() for used in own_imports(path)]
    assert len(pairs) > len(MODULES)
    assert [(module, used) for module, used in pairs if depth(used) < depth(module)] == []


def test_the_files_of_a_folder_form_no_cycle_either():
    order = TopologicalSorter({module: own_imports(path) for module, path in MODULES.items()}).static_order()
    assert set(order) == set(MODULES)


def test_the_engine_needs_nothing_of_slicer():
    libraries = {name.split(".")[0] for path in MODULES.values() for name in imported_names(path)}
    assert not libraries & {"slicer", "qt", "ctk", "vtk", "vtkmodules", "VertebraMRFLocalizerLib"}
