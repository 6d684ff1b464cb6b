import threading
import time

import pytest

from vertebra_mrf.threads import run_together, thread_map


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
