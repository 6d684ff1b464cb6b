"""Segments, parts and findings, which follow the landmarks; seeds for other tools."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.errors import InputError
from VertebraMRFLocalizerLib.logic.base import LogicBase
from VertebraMRFLocalizerLib.logic.jobs import Job, Steps, blocking
from VertebraMRFLocalizerLib.logic.localizing import protectEdits
from VertebraMRFLocalizerLib.scene import findings, results, seeds, segments
from VertebraMRFLocalizerLib.scene.language import _
from VertebraMRFLocalizerLib.scene.nodes import Node, hide, isInScene
from VertebraMRFLocalizerLib.scene.segments import PARTS, SEED_SEGMENTS, SEGMENTATION
from VertebraMRFLocalizerLib.scene.volumes import isWarped, scanOf
from VertebraMRFLocalizerLib.worker.analysis import Analyse, Analysis, FitAhead, MakeSeeds
from VertebraMRFLocalizerLib.worker.given import GivenMasks
from VertebraMRFLocalizerLib.worker.orders import Order

if TYPE_CHECKING:
    from vertebra_mrf.measurements.results import Measurements

T = TypeVar("T")


class Analysing(LogicBase):
    def segmentJob(self, volumeNode: Node) -> Job[Node]:
        """A new segmentation node, from the volume's landmarks as corrected. A bare CT is localised first."""
        return self._analysis(volumeNode, lambda done: self.getSegmentation(volumeNode), new=[SEGMENTATION], must=True)

    segment = blocking(segmentJob)

    def segmentPartsJob(self, volumeNode: Node) -> Job[Node]:
        """As `segment`, with a segment for each level's body, arch, disc and canal."""
        return self._analysis(volumeNode, lambda done: self.getParts(volumeNode), new=[PARTS], must=True)

    segmentParts = blocking(segmentPartsJob)

    def measureJob(self, volumeNode: Node) -> Job["Measurements"]:
        """Every measurement and finding, from the landmarks as they now are. It also fills the volume's table node."""
        return self._analysis(volumeNode, _measurementsOf, measurements=True)

    measure = blocking(measureJob)

    def updateJob(self, volumeNode: Node, *, segment: bool = False, parts: bool = False) -> Job[None]:
        """Bring the findings, and the segments that nobody has edited, up to date with the landmarks.

        With `segment` or `parts`, such a node is made unless there is one that follows the landmarks.
        """
        wanted = [kind for kind, asked in ((SEGMENTATION, segment), (PARTS, parts)) if asked]
        new = [kind for kind in wanted if not segments.isAsMade(segments.latest(volumeNode, kind))]
        return self._analysis(volumeNode, lambda done: None, new=new, shown=wanted)

    update = blocking(updateJob)

    def fitAheadJob(self, volumeNode: Node, landmarks: Localization) -> Job[None]:
        """Let the worker start on landmarks that are still on their way into the scene. `updateJob` finds that done."""
        return Job(Order(FitAhead(self._modelPath(), landmarks), scanOf(volumeNode)), lambda nothing: None, volumeNode)

    def measureSegmentationJob(self, volumeNode: Node, masksNode: Node, *, overwrite: bool = False) -> Job[list[Node]]:
        """Take the landmarks and findings from a segmentation or a label map in the scene, which stays as it is.

        It gives the point lists. From then on, `measure` and `update` measure those masks.
        """
        scan, before = scanOf(volumeNode), self.getLocalization(volumeNode)
        task = Analyse(self._modelPath(), None, _masksOf(masksNode))
        protectEdits(volumeNode, overwrite)

        def finish(done: Analysis) -> list[Node]:
            if not done.landmarks.vertebrae:
                raise InputError(
                    _("'{name}' shows no vertebra well enough to measure.").format(name=masksNode.GetName())
                )
            protectEdits(volumeNode, overwrite and self.getLocalization(volumeNode) == before)
            results.writeLocalization(volumeNode, done.landmarks)
            for own in {self.getSegmentation(volumeNode), self.getParts(volumeNode)} - {None, masksNode}:
                hide(own)
            findings.writeFindings(volumeNode, done.findings, self._begun(volumeNode), masksNode)
            return self.getLandmarkNodes(volumeNode)

        return Job(Order(task, scan), finish, volumeNode)

    measureSegmentation = blocking(measureSegmentationJob)

    def makeSeedsJob(self, volumeNode: Node) -> Job[Node]:
        """Seed segments for Grow from seeds, which are returned, and each vertebra's transform, ROI and surface."""
        scan, landmarks = scanOf(volumeNode), self._begun(volumeNode)

        def finish(done: Any) -> Steps:
            found, shapes, masks = done
            _requireVertebrae(shapes)
            self._adopt(volumeNode, found)
            seeds.removeShapes(volumeNode)
            for seed in shapes:
                seeds.addShapes(volumeNode, seed)
                yield False
            return segments.addSegments(volumeNode, SEED_SEGMENTS, masks)

        task = MakeSeeds(self._modelPath(), landmarks if landmarks.vertebrae else None)
        return Job(Order(task, scan), finish, volumeNode)

    makeSeeds = blocking(makeSeedsJob)

    def getSegmentation(self, volumeNode: Node) -> Node:
        """The latest of the volume's segmentations, or None."""
        return segments.latest(volumeNode, SEGMENTATION)

    def getParts(self, volumeNode: Node) -> Node:
        """The latest of the volume's segmentations into parts, or None."""
        return segments.latest(volumeNode, PARTS)

    def getSeedSegments(self, volumeNode: Node) -> Node:
        """The latest of the volume's seed segmentations, or None."""
        return segments.latest(volumeNode, SEED_SEGMENTS)

    def getMeasurementsTable(self, volumeNode: Node) -> Node:
        """None until the volume has been measured or segmented."""
        return findings.tableOf(volumeNode)

    def getOutdatedLevels(self, volumeNode: Node) -> set[str]:
        """The levels whose landmarks have changed since the last findings, or that have none yet."""
        return findings.outdatedLevels(volumeNode, self._begun(volumeNode))

    def _analysis(
        self,
        volumeNode: Node,
        result: Callable[[Analysis], T],
        *,
        new: list[str] | None = None,
        shown: list[str] | None = None,
        must: bool = False,
        measurements: bool = False,
    ) -> Job[T]:
        """The `new` kinds of segmentation are added. `must` makes it an error if there is nothing to segment."""
        scan, landmarks, added = scanOf(volumeNode), self._begun(volumeNode), new or []
        masksNode = None if must else findings.measuredMasks(volumeNode)
        nodes = {kind: segments.latest(volumeNode, kind) for kind in (SEGMENTATION, PARTS)}
        wanted = {kind: kind in added or segments.isAsMade(node) for kind, node in nodes.items()}
        task = Analyse(
            self._modelPath(),
            landmarks if landmarks.vertebrae or not must else None,
            None if must else self._measuredMasks(volumeNode),
            segments=wanted[SEGMENTATION],
            parts=wanted[PARTS],
            measurements=measurements,
            mustSegment=must,
        )

        def finish(done: Analysis) -> Steps:
            made = {SEGMENTATION: done.segments, PARTS: done.parts}
            if must:
                _requireVertebrae([mask for kind in added for mask in getattr(made[kind], "masks", ())])
                self._adopt(volumeNode, done.landmarks)
            for kind, masks in made.items():
                if masks is not None and masks.masks and kind in added:
                    segments.addSegments(volumeNode, kind, masks)
                elif masks is not None and isInScene(nodes[kind]) and segments.isAsMade(nodes[kind]):
                    segments.writeSegments(nodes[kind], volumeNode, masks)
                    if kind in (shown or ()):
                        nodes[kind].SetDisplayVisibility(True)
                yield False
            findings.writeFindings(volumeNode, done.findings, done.landmarks, masksNode)
            return result(done)

        return Job(Order(task, scan), finish, volumeNode)

    def _measuredMasks(self, volumeNode: Node) -> GivenMasks | None:
        return (node := findings.measuredMasks(volumeNode)) and _masksOf(node)

    def _adopt(self, volumeNode: Node, found: Localization) -> None:
        """The landmarks of a scan that was localised on the way."""
        if not self.getLocalization(volumeNode).points_lps:
            results.writeLocalization(volumeNode, found)


def _measurementsOf(done: Analysis) -> "Measurements":
    assert done.whole is not None
    return done.whole[0]


def _requireVertebrae(found: Any) -> None:
    if not found:
        raise InputError(_("No vertebra was found to segment; check that the scan shows the spine."))


def _masksOf(node: Node) -> GivenMasks:
    if isInScene(node) and node.IsA("vtkMRMLSegmentationNode"):
        labels = segments.readLabels(node)[0]
        if labels is None:
            text = _("'{name}' has no segment that is named after a level; name them as in L3.")
            raise InputError(text.format(name=node.GetName()))
        return GivenMasks(labels, hasVerseIds=True)
    if isInScene(node) and isWarped(node):
        raise InputError(_("The segmentation is under a non-linear transform; harden it in the Data module first."))
    return GivenMasks(scanOf(node).stored, hasVerseIds=False)
