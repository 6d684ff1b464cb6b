"""Whatever happens to a running job, there is a clear message, no stray process and no lost work."""

import pickle
import signal
import subprocess
import sys
import time

import psutil
import pytest
import slicer

from support.slicer_host.cases import mean_error_mm
from support.slicer_host.desktop import MODULE_FOLDER
from VertebraMRFLocalizerLib.logic.lanes import SHARED
from VertebraMRFLocalizerLib.scene.nodes import removeNodes


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (lambda user, ct, worker: user.click("Cancel"), "Cancelled."),
        (lambda user, ct, worker: worker.process.kill(), "ended unexpectedly"),
        (lambda user, ct, worker: removeNodes([ct]), "scan was removed"),
    ],
    ids=["cancel", "crash", "volume deleted"],
)
def test_an_interrupted_job_leaves_the_landmarks(scene, ct, user, lumbar, event, message):
    user.wait()
    (worker := SHARED.worker).process.send_signal(signal.SIGSTOP)  # or it would be done too soon
    user.click("Localise")
    nodes = user.logic.importLandmarks(ct, lumbar.landmarks_path)
    assert user.button("Localise").toolTip().startswith("Wait for")
    event(user, ct, worker)
    user.wait_for_job()
    assert message in user.text
    assert not psutil.pid_exists(worker.process.pid)
    assert not worker.folder.exists()
    assert all(scene.IsNodePresent(node) and node.GetNumberOfDefinedControlPoints() == 7 for node in nodes)


def test_closing_the_scene_stops_localising_but_not_saving(scene, ct, user, lumbar, tmp_path):
    user.wait()
    (worker := SHARED.worker).process.send_signal(signal.SIGSTOP)
    user.click("Localise")
    scene.Clear(0)
    user.wait()
    assert "scene was closed" in user.text
    assert not psutil.pid_exists(worker.process.pid)

    user.logic.openCase(lumbar.volume_path.parent, "lumbar")
    user.open_panel("Annotate")
    user.type("Data set:", tmp_path)
    user.type("Case name:", "kept")
    user.click("Add to data set")
    scene.Clear(0)
    user.wait()
    reopened = user.logic.openCase(tmp_path, "kept")
    assert mean_error_mm(user.logic.getLocalization(reopened).points_lps, lumbar.points_lps) < 0.001


def test_cancel_also_stops_the_process_behind_slicers_launcher(cold, logic, ct, tmp_path, monkeypatch):
    launcher = tmp_path / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    (job := logic.localizeJob(ct)).start()
    parent = psutil.Process(job.worker.process.pid)
    while not (children := parent.children()):
        time.sleep(0.01)
    job.cancel()
    assert has_ended(children[0])


def test_a_warm_worker_gets_a_scan_once_and_again_when_it_changes(ct, user, monkeypatch):
    user.wait()
    worker, sizes = SHARED.worker, []
    submit = worker.submit
    monkeypatch.setattr(worker, "submit", lambda task: (sizes.append(len(pickle.dumps(task))), submit(task)))
    user.run("Localise")
    assert SHARED.worker is worker
    assert len(sizes) == 3
    assert max(sizes) < slicer.util.arrayFromVolume(ct).nbytes / 10

    slicer.util.arrayFromVolume(ct)[:] = -1000  # without telling Slicer
    user.run("Localise")
    assert "No vertebra was found" in user.text


def test_the_worker_ends_when_slicer_crashes(lumbar, tmp_path):
    script = (
        "import os, sys; from vertebra_mrf.workers.process import Worker;"
        "from VertebraMRFLocalizerLib.worker import tasks;"
        "worker = Worker(sys.executable, own_group=True); worker.submit(tasks.Train(sys.argv[1], {}, sys.argv[2]).run);"
        "print(worker.process.pid, flush=True); sys.stdin.read(); os._exit(1)"
    )
    command = [sys.executable, "-c", script, lumbar.volume_path.parent, tmp_path / "model.vmrf"]
    with subprocess.Popen(command, cwd=MODULE_FOLDER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as crashing:
        worker = psutil.Process(int(crashing.stdout.readline()))
    assert has_ended(worker)


def has_ended(process):
    for _try in range(200):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    process.kill()
    return False
