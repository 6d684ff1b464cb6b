"""Real MRML from slicer-core, and the unchanged widget on PySide6. Without them these tests skip, except in CI."""

import os
import sys
from importlib.util import find_spec

import pytest

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"

SLICERS_OWN = "invalid orientation preset name: Reformat"  # on opening any scene with a turned slice view

if not os.environ.get("CI") and not (find_spec("slicer_core") and find_spec("PySide6")):
    collect_ignore_glob = ["test_logic_*.py", "test_panel_*.py", "test_journey.py"]


@pytest.fixture(scope="session")
def desktop(tmp_path_factory):
    from support.slicer_host.core import start_scene
    from support.slicer_host.desktop import Desktop

    return Desktop(start_scene(tmp_path_factory.mktemp("slicer")))


@pytest.fixture
def scene(desktop, monkeypatch):
    """An empty scene. What Slicer would only print fails the test: errors of VTK, of slots and of observers."""
    import slicer
    import vtk

    desktop.reset()
    raised, output = [], vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(output)
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, traceback: raised.append(error))
    yield slicer.mrmlScene
    if raised:
        raise raised[0]
    reports = output.GetOutput().split("ERROR")[1:]
    assert not [report for report in reports if SLICERS_OWN not in report]
    assert not desktop.answers, "a dialog that was expected did not appear"


@pytest.fixture
def logic(scene):
    from VertebraMRFLocalizerLib import VertebraMRFLocalizerLogic

    return VertebraMRFLocalizerLogic()


@pytest.fixture
def user(desktop, scene):
    from support.slicer_host.user import User

    user = User(desktop)
    yield user
    user.leave()


@pytest.fixture(scope="session")
def lumbar(spine_ct, tmp_path_factory):
    """A real lumbar spine, cut out to keep the tests quick: its file, its landmark file and its points by label."""
    from support.slicer_host.cases import cut_case

    return cut_case(spine_ct, "crlm-1004", tmp_path_factory.mktemp("lumbar"))


@pytest.fixture
def ct(scene, lumbar):
    from support.slicer_host.core import load_volume

    return load_volume(lumbar.volume_path)
