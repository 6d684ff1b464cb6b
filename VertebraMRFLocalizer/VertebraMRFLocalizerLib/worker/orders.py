"""What Slicer hands to its worker."""

from dataclasses import dataclass

from vertebra_mrf.progress import Progress
from VertebraMRFLocalizerLib.worker.scans import SceneScan
from VertebraMRFLocalizerLib.worker.tasks import FolderTask, Result, ScanTask


@dataclass(frozen=True, eq=False)
class Order:
    """A task, and its scan if it needs one."""

    task: ScanTask | FolderTask
    scan: SceneScan | None = None

    def run(self, progress: Progress) -> Result:
        if isinstance(self.task, FolderTask):
            return self.task.run(progress)
        assert self.scan is not None
        return self.task.run(self.scan.in_world(), progress)
