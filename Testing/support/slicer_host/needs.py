"""What the tests of the Slicer module need of a machine. It is tried in a child, as a missing library may crash it."""

import re
import subprocess
import sys
from fnmatch import fnmatch
from functools import cache
from importlib.util import find_spec

_SCENE = "import slicer; slicer.vtkMRMLScene()"
_VIEWS = (
    "import slicer, vtk; from PySide6 import QtTest, QtWidgets; application = QtWidgets.QApplication([]);"
    "window = vtk.vtkRenderWindow(); window.SetOffScreenRendering(1); window.Render(); assert window.SupportsOpenGL()"
)
_LIBRARIES = "libosmesa6 libegl1 libgl1 libxkbcommon0 libdbus-1-3 libfontconfig1 fonts-dejavu-core"


def missing_for(path):
    """Why a file of tests cannot run here, or an empty text."""
    if path.parent.name == "slicer_module" and path.name != "test_packaging.py":
        return _failure(_VIEWS, ("slicer_core", "PySide6"))
    return _failure(_SCENE, ("slicer_core",)) if fnmatch(path.name, "*_in_slicer.py") else ""


@cache
def _failure(script, packages):
    if absent := [package for package in packages if not find_spec(package)]:
        return f"needs {' and '.join(absent)} (the extra slicer-test), which pip has for only some systems and Pythons"
    tried = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, errors="replace")
    if tried.returncode == 0:
        return ""
    last_line = (tried.stderr.strip().splitlines() or [f"status {tried.returncode}"])[-1]
    cause = re.sub(r"\x1b\[\d+m|.*\| ", "", last_line)  # without the colours and the prefix of VTK's log
    return f"needs OSMesa and Qt's system libraries; on Debian, apt install {_LIBRARIES} ({cause})"
