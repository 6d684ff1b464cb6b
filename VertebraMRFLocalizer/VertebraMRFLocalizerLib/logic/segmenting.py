"""Segmentations, and seeds for other tools."""

from vertebra_mrf.errors import InputError
from vertebra_mrf.segmentation.results import Seeds
from VertebraMRFLocalizerLib.logic.base import LogicBase
from VertebraMRFLocalizerLib.logic.jobs import Job, blocking
from VertebraMRFLocalizerLib.scene import results, segments
from VertebraMRFLocalizerLib.scene.nodes import Node, nodesOf
from VertebraMRFLocalizerLib.scene.volumes import scanOf
from VertebraMRFLocalizerLib.worker.orders import Order
from VertebraMRFLocalizerLib.worker.tasks import Segment, Segmented


class Segmenting(LogicBase):
    def segmentJob(self, volumeNode: Node) -> Job[Node]:
        """A new segmentation node, from the volume's landmarks as corrected. A bare CT is localised first."""
        return self._segmentJob(volumeNode, seeds=False)

    segment = blocking(segmentJob)

    def makeSeedsJob(self, volumeNode: Node) -> Job[Node]:
        """Seed segments for Grow from seeds, which are returned, and each vertebra's transform, ROI and surface."""
        return self._segmentJob(volumeNode, seeds=True)

    makeSeeds = blocking(makeSeedsJob)

    def getSegmentation(self, volumeNode: Node) -> Node:
        """The latest of the volume's segmentations, or None."""
        return next(reversed(nodesOf(volumeNode, segments.SEGMENTATION)), None)

    def getSeedSegments(self, volumeNode: Node) -> Node:
        """The latest of the volume's seed segmentations, or None."""
        return next(reversed(nodesOf(volumeNode, segments.SEED_SEGMENTS)), None)

    def _segmentJob(self, volumeNode: Node, *, seeds: bool) -> Job[Node]:
        scan = scanOf(volumeNode)

        def finish(done: Segmented) -> Node:
            if not done.result.vertebrae:
                raise InputError("No vertebra was found to segment; check that the scan shows the spine.")
            if not self.getLocalization(volumeNode).points_lps:
                results.writeLocalization(volumeNode, done.landmarks)
            if isinstance(done.result, Seeds):
                return segments.addSeeds(volumeNode, done.result)
            return segments.addSegmentation(volumeNode, done.result)

        return Job(Order(Segment(self._modelPath(), self._begun(volumeNode), seeds), scan), finish, volumeNode)
