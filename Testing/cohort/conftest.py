import pytest

from vertebra_mrf.cohort import run, work


@pytest.fixture(scope="module")
def in_process():
    """Batches run their jobs in the test's own process, where it can watch and disturb them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "run_locally", lambda jobs, *_: (work.process(job) for job in jobs))
        yield patch
