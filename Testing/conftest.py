import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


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
