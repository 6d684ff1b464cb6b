"""Real MRML from slicer-core, and the unchanged widget on PySide6. Without them these tests skip, except in CI."""

import sys

import pytest

SLICERS_OWN = "invalid orientation preset name: Reformat"  # on opening any scene with a turned slice view


@pytest.fixture(scope="session")
def desktop(tmp_path_factory):
    from support.slicer_host.core import start_scene
    from support.slicer_host.desktop import Desktop

    desktop = Desktop(start_scene(tmp_path_factory.mktemp("slicer")))
    yield desktop
    from VertebraMRFLocalizerLib.logic.lanes import SHARED

    SHARED.cool()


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
    assert desktop.calls.count(("pauseRender",)) == desktop.calls.count(("resumeRender",))
    assert not desktop.answers, "a dialog that was expected did not appear"


@pytest.fixture
def logic(scene):
    from VertebraMRFLocalizerLib import VertebraMRFLocalizerLogic

    return VertebraMRFLocalizerLogic()


@pytest.fixture
def user(desktop, scene, monkeypatch):
    """The warm worker goes on from test to test, as it does from patient to patient."""
    from support.slicer_host.user import User
    from VertebraMRFLocalizerLib.logic.lanes import SHARED

    user = User(desktop)
    yield user
    user.wait()
    with monkeypatch.context() as patch:
        patch.setattr(SHARED, "cool", lambda: None)
        user.leave()


@pytest.fixture
def cold():
    """No worker is left from earlier tests, whose environment it would have."""
    from VertebraMRFLocalizerLib.logic.lanes import SHARED

    SHARED.cool()
    yield
    SHARED.cool()


@pytest.fixture(scope="session")
def lumbar(demo_volume, demo_result, tmp_path_factory):
    """T12 to L3 of the demo, cut out to keep the tests quick: its file, its landmark file and its points by label."""
    from support.slicer_host.cases import write_case

    return write_case(tmp_path_factory.mktemp("lumbar"), "lumbar", demo_volume, demo_result)


@pytest.fixture
def ct(scene, lumbar):
    from support.slicer_host.core import load_volume

    return load_volume(lumbar.volume_path)
