import os
from pathlib import Path

import pytest
from hypothesis import settings

from support.demo_cases import save_demo_case
from support.slicer_host.needs import missing_for

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"


class ModuleWithNeeds(pytest.Module):
    """A file of tests that this machine cannot run is skipped before it is imported. CI skips none."""

    def collect(self):
        if reason := missing_for(self.path):
            if os.environ.get("CI"):
                raise self.CollectError(reason)
            pytest.skip(reason, allow_module_level=True)
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return ModuleWithNeeds.from_parent(parent, path=module_path)


@pytest.fixture(scope="session")
def spine_ct():
    """The folder of real scans. A user without it skips these tests; CI never does."""
    folder = os.environ.get("VERTEBRA_MRF_DATA", "")
    if folder and Path(folder).is_dir():
        return Path(folder).resolve()
    if os.environ.get("CI"):
        pytest.fail("VERTEBRA_MRF_DATA must name the real scans in CI")
    pytest.skip("set VERTEBRA_MRF_DATA to the folder of real scans")


@pytest.fixture(scope="session")
def demo_volume():
    """The demo's synthetic spine, T9 to S1. Its voxels are read-only, as every test shares them."""
    from vertebra_mrf.demo import synthetic_spine

    volume = synthetic_spine()
    volume.voxels_kji.flags.writeable = False
    return volume


@pytest.fixture(scope="session")
def demo_result(demo_volume):
    from vertebra_mrf import localize

    return localize(demo_volume)


@pytest.fixture(scope="session")
def demo_scan(demo_volume, tmp_path_factory):
    """The demo's spine as a .nii.gz file."""
    from vertebra_mrf.files.images import write_volume

    path = tmp_path_factory.mktemp("demo") / "ct.nii.gz"
    write_volume(path, demo_volume)
    return path


@pytest.fixture(scope="session")
def demo_case(demo_volume, demo_result, tmp_path_factory):
    """The demo's spine as a case of a data set, labelled with the bundled model's points."""
    return save_demo_case(tmp_path_factory.mktemp("demo case"), "demo", demo_volume, demo_result, margin_mm=1000)
