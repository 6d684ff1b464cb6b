import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vertebra_mrf.threads import even_slices, run_together, thread_map


def endless(report):
    while True:
        report(0.5, "working")
        time.sleep(0.01)


def test_results_keep_their_order_and_progress_stays_on_the_calling_thread():
    reports = []
    jobs = [(1, lambda report, n=n: thread_map(abs, [-n, n])) for n in range(4)]
    results = run_together(jobs, lambda share, _: reports.append((share, threading.current_thread())))
    assert results == [[n, n] for n in range(4)]
    assert reports[-1] == (1, threading.current_thread())


def test_a_failing_job_stops_the_others():
    with pytest.raises(ZeroDivisionError):
        run_together([(1, lambda report: 1 / 0), (1, endless)], lambda *_: None)


def test_raising_in_progress_cancels_every_job():
    def cancel(share, message):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_together([(1, endless)] * 5, cancel)


def test_a_map_runs_side_by_side_and_a_nested_one_on_its_own_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    both = threading.Barrier(2, timeout=10)

    def threads_of(_):
        both.wait()
        return {threading.get_ident(), *thread_map(lambda _: threading.get_ident(), range(20))}

    for _ in range(2):  # the caller's thread is free again afterwards
        first, second = thread_map(threads_of, range(2))
        assert (len(first), len(second), len(first | second)) == (1, 1, 2)


def test_a_map_raises_its_first_error_even_an_index_error_and_starts_nothing_more(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    begun = []

    def work(n):
        begun.append(n)
        time.sleep(0.02 * (n == 4))
        if n >= 4:
            raise IndexError(n)

    with pytest.raises(IndexError, match="4"):
        thread_map(work, range(100))
    assert len(begun) <= 7


@given(st.integers(0, 500), st.integers(1, 60))
def test_batches_hold_every_item_once(count, most):
    batches = [range(count)[batch] for batch in even_slices(count, most)]
    assert [n for batch in batches for n in batch] == list(range(count))
    assert max(map(len, batches)) <= most
