import pytest

import vertebra_mrf
from support.small_scans import patient


@pytest.fixture(scope="session")
def ct(demo_volume):
    return patient(demo_volume)


@pytest.fixture(scope="session")
def found(ct):
    return vertebra_mrf.localize(ct)


@pytest.fixture(scope="session")
def one(found):
    """A whole vertebra by itself."""
    return vertebra_mrf.Localization(found.vertebrae[1:2])
