"""What the extension ships, and what it may import. These need neither Slicer nor Qt."""

import ast
import json
import sys

from support.shipped_files import MODULE, listed, on_disk
from vertebra_mrf.anatomy.levels import LEVELS
from vertebra_mrf.anatomy.parts import PART_TABLE
from vertebra_mrf.segmentation.terminology import CONTEXT, terminology_entry

BUNDLED = {"numpy", "scipy", "SimpleITK", "PIL", "pydicom"}  # by Slicer 5.10 and 5.12 alike
ONLY_WHEN_USED = {"nibabel", "tqdm", "matplotlib", "dask", "distributed", "highdicom"}
LAYERS = ["worker", "scene", "logic", "panels"]
APPLICATION = {"worker": set(), "scene": {"slicer", "vtk"}, "logic": set(), "panels": {"slicer", "vtk", "qt", "ctk"}}


def imports(node, *, at_use):
    """Dotted names. Imports inside functions and type-checking blocks count only with `at_use`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            yield from (f"{child.module}.{alias.name}" for alias in child.names)
        elif at_use or not isinstance(child, ast.FunctionDef | ast.If):
            yield from imports(child, at_use=at_use)


def foreign(path, *, at_use):
    names = {name.split(".")[0] for name in imports(ast.parse(path.read_bytes()), at_use=at_use)}
    return names - sys.stdlib_module_names - BUNDLED - {"vertebra_mrf"}


def test_the_cmake_lists_match_the_disk():
    assert listed() == on_disk(), "run python Testing/support/shipped_files.py"


def test_slicer_finds_exactly_one_module():
    assert [path.name for path in MODULE.glob("*.py")] == ["VertebraMRFLocalizer.py"]


def test_the_slicer_side_imports_only_what_slicer_bundles_and_only_downwards():
    assert foreign(MODULE / "VertebraMRFLocalizer.py", at_use=True) == {"slicer", "VertebraMRFLocalizerLib"}
    for path in (MODULE / "VertebraMRFLocalizerLib").glob("*/*.py"):
        layer = path.parent.name
        assert foreign(path, at_use=True) <= APPLICATION[layer] | {"VertebraMRFLocalizerLib"}, path
        ours = [
            n for n in imports(ast.parse(path.read_bytes()), at_use=True) if n.startswith("VertebraMRFLocalizerLib")
        ]
        assert all(LAYERS.index(name.split(".")[1]) <= LAYERS.index(layer) for name in ours), path


def test_what_the_slicer_side_says_is_marked_for_translation():
    speakers = {"InputError", "OverwriteError", "Report", "say", "warn", "start", "button", "entry", "QCheckBox"}
    for path in (path for layer in LAYERS[1:] for path in (MODULE / "VertebraMRFLocalizerLib" / layer).glob("*.py")):
        for call in (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)):
            name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
            bare = [a for a in call.args if isinstance(a, ast.JoinedStr) or isinstance(getattr(a, "value", 0), str)]
            assert name not in speakers or not any(getattr(a, "value", 1) for a in bare), f"{path}:{call.lineno}"
            assert name != "_" or isinstance(call.args[0], ast.Constant), f"{path}:{call.lineno}"


def test_the_engine_loads_with_only_what_slicer_bundles():
    for path in (MODULE / "vertebra_mrf").rglob("*.py"):
        assert not foreign(path, at_use=False), path
        assert foreign(path, at_use=True) <= ONLY_WHEN_USED, path


def test_the_terminology_file_has_every_level_and_part():
    document = json.loads((MODULE / "Resources" / "Vertebrae.term.json").read_bytes())
    (category,) = document["SegmentationCodes"]["Category"]
    assert document["SegmentationCategoryTypeContextName"] == CONTEXT
    listed = {
        tuple(f"SCT^{term['CodeValue']}^{term['CodeMeaning']}" if term else "^^" for term in (kind, modifier))
        for kind in category["Type"]
        for modifier in kind.get("Modifier", [None])
    }
    entries = [terminology_entry(level, part) for level in LEVELS for part in (None, *PART_TABLE)]
    assert listed == {tuple(entry.split("~")[2:4]) for entry in entries}
