import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

from support.small_scans import air, contents, patient, read_table
from vertebra_mrf.api.localizing import localize
from vertebra_mrf.cohort.run import run_batch
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.images import read_volume, write_volume
from vertebra_mrf.files.markups import read_landmarks, write_landmarks

DYING_WORKER = """
import os, runpy, sys
from vertebra_mrf.cohort import work
process = work.process
work.process = lambda job: os._exit(9) if job.name.startswith("a/") else process(job)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@pytest.fixture(scope="module")
def scans(demo_volume, demo_scan, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    for number, name in enumerate(("a", "b ü")):
        write_volume(folder / name / "ct.nii.gz", patient(demo_volume, number))
    (folder / "=cut.nii.gz").write_bytes(demo_scan.read_bytes()[:99999])
    write_volume(folder / "z air.nrrd", air())
    return folder


@pytest.fixture(scope="module")
def finished(scans, tmp_path_factory):
    output = tmp_path_factory.mktemp("results")
    run_batch(scans, output, workers=2)
    return output


def test_every_scan_has_a_result_or_a_reason(scans, finished):
    rows = read_table(finished / "results.csv")
    statuses = {row["scan"]: row["status"] for row in rows}
    assert statuses == {"'=cut.nii.gz": "failed", "a/ct.nii.gz": "done", "b ü/ct.nii.gz": "done", "z air.nrrd": "empty"}
    assert "truncated" in rows[0]["message"]
    expected = localize(scans / "a" / "ct.nii.gz")
    written = read_landmarks(finished / "a" / "ct.mrk.json").points_lps
    np.testing.assert_allclose(list(written.values()), list(expected.points_lps.values()), atol=0.01)
    own = [row for row in rows if row["scan"] == "a/ct.nii.gz"]
    assert [row["level"] for row in own] == [*(vertebra.level for vertebra in expected.vertebrae), "spine"]
    assert 15 < float(own[2]["posterior_height_mm"]) < 35


def test_a_killed_run_resumes_to_the_same_bytes(scans, finished, tmp_path):
    script = (
        "import os, sys; from vertebra_mrf.cohort.run import run_batch;"
        "run_batch(*sys.argv[1:], workers=1, progress=lambda share, _: share >= 0.5 and os.killpg(0, 9))"
    )
    subprocess.run([sys.executable, "-c", script, scans, tmp_path], start_new_session=True, check=False)
    assert not (tmp_path / "results.csv").exists()
    date = (tmp_path / "a" / "ct.mrk.json").stat().st_mtime_ns
    (tmp_path / "a" / ".unfinished-0123456789abcdef").write_text("{")
    assert run_batch(scans, tmp_path, workers=1).resumed >= 1
    assert (tmp_path / "a" / "ct.mrk.json").stat().st_mtime_ns == date
    assert contents(tmp_path) == contents(finished)


def test_a_scan_that_kills_its_worker_fails_alone(scans, tmp_path):
    python = tmp_path / "python"
    (tmp_path / "worker.py").write_text(DYING_WORKER)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{tmp_path / "worker.py"}" "$@"\n')
    python.chmod(0o755)
    result = run_batch(scans, tmp_path / "out", workers=1, python=python, findings=False)
    assert [record.status for record in result.records] == ["failed", "failed", "done", "empty"]
    assert "worker died" in result.records[1].message


def test_cancelling_leaves_no_worker(scans, tmp_path):
    before = set(psutil.Process().children())

    def cancel(share, message):
        if share > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_batch(scans, tmp_path, workers=1, progress=cancel)
    assert set(psutil.Process().children()) <= before


def test_corrections_are_kept_and_measured_and_changed_scans_are_redone(scans, finished, tmp_path):
    scans, output = shutil.copytree(scans, tmp_path / "in"), shutil.copytree(finished, tmp_path / "out")
    path = output / "a" / "ct.mrk.json"
    found = read_landmarks(path)
    write_landmarks(path, replace(found, vertebrae=found.vertebrae[2:3]))
    corrected = path.read_bytes()
    os.truncate(scans / "b ü" / "ct.nii.gz", 5000)
    assert run_batch(scans, output, workers=1).resumed == 1
    run_batch(scans, output, workers=1, segment=True)
    assert path.read_bytes() == corrected
    assert [row["edited"] for row in read_table(output / "results.csv") if row["scan"] == "a/ct.nii.gz"] == ["True"] * 2
    assert len(np.unique(read_volume(output / "a" / "ct.seg.nrrd").voxels_kji)) == 2


def test_bad_requests_are_refused_before_any_work(scans, tmp_path):
    for folder, options, message in (
        (tmp_path, {}, "holds no"),
        (tmp_path / "absent", {}, "not a folder"),
        (scans, {"workers": 0}, "1 or more"),
        (scans, {"model": scans / "z air.nrrd"}, "not a model"),
    ):
        with pytest.raises(InputError, match=message):
            run_batch(folder, tmp_path / "out", **options)
    with pytest.raises(InputError, match="another output folder"):
        run_batch(scans, scans)
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="Dask"):
        run_batch(scans, tmp_path / "out", scheduler="no-such-protocol://")
    with pytest.raises(InputError, match="Cannot start a worker"):
        run_batch(scans, tmp_path / "out", python=tmp_path / "no-python")


def test_a_cluster_gives_the_same_bytes_though_a_worker_is_killed(scans, finished, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=0, **loopback) as cluster, distributed.Client(cluster) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads=1"]
        command += ["--host=127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        workers = {name: subprocess.Popen([*command, f"--name={name}"], cwd=tmp_path) for name in ("one", "two")}
        killed = []

        def kill_a_busy_worker(share, message):
            busy = [state.name for state in list(cluster.scheduler.workers.values()) if state.processing]
            if busy and not killed:
                workers[busy[0]].kill()
                killed.append(busy[0])

        try:
            client.wait_for_workers(2, timeout=120)
            run_batch(scans, tmp_path / "out", scheduler=cluster.scheduler_address, progress=kill_a_busy_worker)
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()
    assert killed
    assert contents(tmp_path / "out") == contents(finished)


def test_a_cluster_that_lacks_the_package_is_named_as_the_cause(scans, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", **loopback) as cluster:
        with distributed.Client(cluster) as client:
            client.run(exec, "import sys; sys.modules['vertebra_mrf'] = None", {})
        with pytest.raises(InputError, match="install it on every worker"):
            run_batch(scans, tmp_path, scheduler=cluster.scheduler_address)
