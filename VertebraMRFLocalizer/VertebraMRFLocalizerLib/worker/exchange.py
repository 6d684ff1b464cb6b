"""The files through which Slicer and its worker talk, in a folder of their own."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vertebra_mrf.files.archive import read_archive, write_archive
from vertebra_mrf.progress import Progress
from vertebra_mrf.volume.grid import Volume
from VertebraMRFLocalizerLib.worker.scans import Scan
from VertebraMRFLocalizerLib.worker.tasks import FolderTask, Result, ScanTask

_VERSION = 1


@dataclass(frozen=True, eq=False)
class Order:
    """A task, and its scan if it needs one."""

    task: ScanTask | FolderTask
    scan: Scan | None = None

    def run(self, progress: Progress) -> Result:
        if isinstance(self.task, FolderTask):
            return self.task.run(progress)
        assert self.scan is not None
        return self.task.run(self.scan.in_world(), progress)

    def with_voxels(self, voxels_kji: np.ndarray) -> "Order":
        assert self.scan is not None
        return replace(self, scan=replace(self.scan, stored=Volume(voxels_kji, self.scan.stored.ijk_to_lps)))


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result, or else what was wrong with the input."""

    result: Result | None = None
    refusal: str = ""
    needs_nibabel: bool = False


def write_order(folder: Path, order: Order) -> None:
    if order.scan is not None:  # the voxels go apart, since compressing them would hold up the window
        np.save(folder / "voxels.npy", order.scan.stored.voxels_kji)
        order = order.with_voxels(np.empty(0))
    write_archive(folder / "order.zip", order, _VERSION)


def read_order(folder: Path) -> Order:
    order = read_archive(folder / "order.zip", Order, _VERSION)
    return order if order.scan is None else order.with_voxels(np.load(folder / "voxels.npy"))


def write_outcome(folder: Path, outcome: Outcome) -> None:
    write_archive(folder / "outcome.zip", outcome, _VERSION)


def read_outcome(folder: Path) -> Outcome | None:
    """None if the worker never got that far."""
    path = folder / "outcome.zip"
    return read_archive(path, Outcome, _VERSION) if path.exists() else None


def write_progress(folder: Path, share: float, message: str) -> None:
    with (folder / "progress.jsonl").open("a", encoding="utf-8") as stream:
        stream.write(json.dumps([float(share), message]) + "\n")


def read_progress(folder: Path) -> tuple[float, str]:
    """The last report that was written in full."""
    path = folder / "progress.jsonl"
    lines = path.read_bytes().rsplit(b"\n", 2)[:-1] if path.exists() else []
    share, message = json.loads(lines[-1]) if lines else (0.0, "")
    return share, message
