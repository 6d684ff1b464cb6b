"""What Slicer hands to its worker."""

from dataclasses import dataclass
from typing import Any

from vertebra_mrf.progress import Progress
from VertebraMRFLocalizerLib.worker.memory import MEMORY
from VertebraMRFLocalizerLib.worker.scans import SceneScan


@dataclass(frozen=True, eq=False)
class Order:
    """A task with `run(volume, progress)` and its scan, or one with `run(progress)` and no scan."""

    task: Any
    scan: SceneScan | None = None

    def run(self, progress: Progress) -> Any:
        """In the caller's process, which keeps nothing."""
        if self.scan is None:
            return self.task.run(progress)
        return self.task.run(self.scan.in_world(), progress)

    def serve(self, progress: Progress) -> Any:
        """In a worker, which keeps a whole scan for the orders that follow."""
        if self.scan is None or not self.scan.key:
            return self.run(progress)
        MEMORY.hold(None)  # so that two scans are never held at once
        MEMORY.hold(self.scan.in_world())
        return self.serveHeld(progress)

    def serveHeld(self, progress: Progress) -> Any:
        return self.task.run(MEMORY.volume, progress)
