"""A folder of scans: running the batch, then going through its doubtful scans."""

import json
from typing import Any

from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from VertebraMRFLocalizerLib.logic.jobs import Job, OverwriteError, Steps, blocking, fullPath
from VertebraMRFLocalizerLib.logic.reporting import Reporting
from VertebraMRFLocalizerLib.logic.reviewing import Reviewing
from VertebraMRFLocalizerLib.scene import findings, results, segments, views
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.nodes import Node, isInScene, removeScan
from VertebraMRFLocalizerLib.scene.volumes import addVolume, scanOf
from VertebraMRFLocalizerLib.worker.cohorts import Batch, Decide, Decision, DoubtfulScan, ListDoubtful, OpenScan
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import Report

_PLACE = "VertebraMRF.batch"
_SAVED = "VertebraMRF.batchLandmarks"


class Cohorts(Reporting, Reviewing):
    def runBatchJob(
        self, folder: PathLike, output: PathLike, *, segment: bool = False, series: str | None = None
    ) -> Job[Report]:
        """Process every scan in a folder, as `vertebra-mrf batch` does. Running it again resumes."""

        def finish(row: dict[str, Any]) -> Report:
            text = _("Scans: {scans}. With landmarks: {done}. No vertebra found: {empty}. Failed: {failed}.")
            causes = [_("The overview and the table have the causes.")] if row["failed"] else []
            return Report(" ".join([text.format(**row), *causes]), (row,))

        return Job(
            Order(Batch(fullPath(folder), fullPath(output), self._modelPath(), segment, series)), finish, isLong=True
        )

    runBatch = blocking(runBatchJob)

    def listDoubtfulScansJob(self, output: PathLike) -> Job[list[DoubtfulScan]]:
        """A batch's doubtful scans that nobody has decided on, the least confident first."""
        return Job(Order(ListDoubtful(fullPath(output))), list)

    listDoubtfulScans = blocking(listDoubtfulScansJob)

    def openBatchScanJob(self, folder: PathLike, output: PathLike, scan: DoubtfulScan) -> Job[Node]:
        """Load one of them, which is returned, with its landmarks."""

        def finish(opened: Any) -> Steps:
            volumeNode = addVolume(opened[0], scan.stem.replace("/", " "), boneWindow=views.BONE_WINDOW_HU)
            yield False
            results.writeLocalization(volumeNode, opened[1])
            volumeNode.SetAttribute(_PLACE, json.dumps([fullPath(output), scan.stem]))
            volumeNode.SetAttribute(_SAVED, findings.basisOf(self._begun(volumeNode)))
            return volumeNode

        return Job(Order(OpenScan(fullPath(folder), fullPath(output), scan.stem)), finish)

    openBatchScan = blocking(openBatchScanJob)

    def getBatchStem(self, volumeNode: Node) -> str:
        """What a scan's results are named after in its batch; empty if it was not opened from one."""
        return json.loads(text)[1] if isInScene(volumeNode) and (text := volumeNode.GetAttribute(_PLACE)) else ""

    def decideJob(self, volumeNode: Node, decision: Decision) -> Job[None]:
        """Accept or reject such a scan, and save its corrections. The next run of the batch puts both in its table."""
        if not self.getBatchStem(volumeNode):
            raise InputError(_("This scan was not opened from a batch; use Export to save its results."))
        output, stem = json.loads(volumeNode.GetAttribute(_PLACE))
        landmarks = self._begun(volumeNode)
        if decision == "accepted" and not landmarks.vertebrae:
            raise InputError(_("This scan has no landmarks; localise or annotate it, or reject it."))
        corrected = landmarks if landmarks.vertebrae and self._hasUnsavedLandmarks(volumeNode) else None
        edited = self._segmentsFor(volumeNode) if self._hasEditedSegments(volumeNode) else None

        def finish(nothing: None) -> None:
            volumeNode.SetAttribute(_SAVED, findings.basisOf(landmarks))

        return Job(Order(Decide(output, stem, decision, corrected, edited), scanOf(volumeNode)), finish)

    decide = blocking(decideJob)

    def requireSaved(self, volumeNode: Node) -> None:
        """Raise `OverwriteError` if closing a batch's scan would lose corrections."""
        if self._hasUnsavedLandmarks(volumeNode) or self._hasEditedSegments(volumeNode):
            raise OverwriteError(_("This drops your corrections of '{scan}'").format(scan=volumeNode.GetName()))

    def closeScan(self, volumeNode: Node) -> None:
        """Remove a scan and all its results from the scene."""
        if isInScene(volumeNode):
            removeScan(volumeNode)

    def _hasUnsavedLandmarks(self, volumeNode: Node) -> bool:
        return bool(findings.changedLevels(volumeNode.GetAttribute(_SAVED), self._begun(volumeNode)))

    def _hasEditedSegments(self, volumeNode: Node) -> bool:
        return (node := self.getSegmentation(volumeNode)) is not None and not segments.isAsMade(node)
