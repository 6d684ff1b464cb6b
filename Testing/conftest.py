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
