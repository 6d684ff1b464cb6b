import pytest

from support.cohorts import remembered
from vertebra_mrf.cohort import run, work


@pytest.fixture(scope="module")
def in_process():
    """Batches run their jobs in the test's own process, where it can watch and disturb them. No step runs twice."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "run_locally", lambda jobs, *_: (work.process(job) for job in jobs))
        patch.setattr(work, "localize", remembered(work.localize))
        patch.setattr(work, "fit_landmarks", remembered(work.fit_landmarks, lambda found, _: found))
        yield patch
