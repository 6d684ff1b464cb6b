"""The files that the extension ships. Run this script to rewrite the module's CMake lists from the disk."""

import re
from pathlib import Path

MODULE = Path(__file__).parents[2] / "VertebraMRFLocalizer"
CMAKE_FILE = MODULE / "CMakeLists.txt"


def on_disk():
    packages = [path for name in ("VertebraMRFLocalizerLib", "vertebra_mrf") for path in (MODULE / name).rglob("*.py")]
    folders = ("Resources", "vertebra_mrf/models", "vertebra_mrf/cohort/web")
    resources = [path for name in folders for path in (MODULE / name).rglob("*.*")]
    lists = {"MODULE_PYTHON_SCRIPTS": [*MODULE.glob("*.py"), *packages], "MODULE_PYTHON_RESOURCES": resources}
    return {
        name: sorted(path.relative_to(MODULE).as_posix() for path in paths if not path.name.startswith("."))
        for name, paths in lists.items()
    }


def listed():
    return {
        name: files.split() for name, files in re.findall(r"set\((MODULE_PYTHON_\w+)([^)]*)\)", CMAKE_FILE.read_text())
    }


if __name__ == "__main__":
    text = CMAKE_FILE.read_text()
    for name, files in on_disk().items():
        text = re.sub(rf"set\({name}[^)]*\)", "\n  ".join([f"set({name}", *files, ")"]), text)
    CMAKE_FILE.write_text(text)
