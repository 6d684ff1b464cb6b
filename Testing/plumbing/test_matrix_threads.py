import sys

import pytest

from vertebra_mrf.matrix_threads import _openblas, one_matrix_thread


@pytest.mark.skipif(sys.platform == "darwin", reason="numpy may use Apple's library there")
def test_the_users_count_returns_after_the_last_of_overlapping_callers():
    count, set_count = _openblas()
    with one_matrix_thread():  # puts the tests' own count back
        set_count(3)
        first, second = one_matrix_thread(), one_matrix_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert count() == 1
        second.__exit__(None, None, None)
        assert count() == 3
