"""What the views show beside the landmarks, as the user has chosen."""

from VertebraMRFLocalizerLib.logic.module import VertebraMRFLocalizerLogic
from VertebraMRFLocalizerLib.scene import derived, findings, overlays
from VertebraMRFLocalizerLib.scene.guides import Guides
from VertebraMRFLocalizerLib.scene.nodes import Node, isShown
from VertebraMRFLocalizerLib.scene.volumes import toWorld


class Drawing:
    def __init__(self, logic: VertebraMRFLocalizerLogic) -> None:
        self.guides = Guides()
        self._logic, self._choices = logic, logic.choices
        self._regions: object = None
        self._parts: object = None

    def draw(self, chosen: Node, *, isReviewing: bool) -> None:
        """Findings are drawn only while they are on the panel too."""
        logic, choices, volumeNode = self._logic, self._choices, self._choices.volume
        nodes = logic.getLandmarkNodes(volumeNode)
        masks = [node for node in (logic.getSegmentation(volumeNode), findings.measuredMasks(volumeNode)) if node]
        doubtful = [node for node, doubts in logic.getDoubts(volumeNode).items() if doubts]
        if volumeNode is None:
            self.guides.remove()
        else:  # even with nothing to show, so that a result finds the guides' nodes made
            self.guides.show(nodes, chosen, doubtful, outlined=not any(map(isShown, masks)))
        layered = [node for node in ([chosen] if chosen in nodes else nodes) if isShown(node)]
        overlays.drawCandidates(layered if choices.showCandidates else [])
        overlays.drawEdges(layered if choices.showEdges else [])
        wanted = isReviewing and choices.showDerivedPoints and chosen in layered
        points_lps = logic.getDerivedPoints(chosen) if wanted else {}
        derived.draw({code: toWorld(volumeNode, point) for code, point in points_lps.items()})
        self._drawRegions(volumeNode if isReviewing else None)
        self._showParts(volumeNode)

    def remove(self) -> None:
        self.guides.remove()
        self._drawRegions(None)
        derived.draw({})
        overlays.drawCandidates([])
        overlays.drawEdges([])

    def _drawRegions(self, volumeNode: Node) -> None:
        found, outdated = findings.readFindings(volumeNode), self._logic.getOutdatedLevels(volumeNode)
        levels = [level for name, level in found.levels.items() if name not in outdated] if found else []
        regions = [region for level in levels for region in level.regions if self._choices.showDensityRegions]
        axes = [axis for level in levels for axis in level.pedicleAxes_lps if self._choices.showPedicleAxes]
        if self._regions != (volumeNode, regions, axes):
            self._regions = volumeNode, regions, axes
            overlays.drawDensityRegions(volumeNode, regions)
            overlays.drawPedicleAxes(volumeNode, axes)

    def _showParts(self, volumeNode: Node) -> None:
        """The parts take the vertebrae's place in the slices. Between changes, the Data module's eyes rule."""
        parts, whole = self._logic.getParts(volumeNode), self._logic.getSegmentation(volumeNode)
        shown = self._choices.showParts and not findings.measuredMasks(volumeNode)
        if parts is not None and self._parts != (parts, whole, shown):
            parts.SetDisplayVisibility(shown)
            if whole is not None:
                whole.GetDisplayNode().SetVisibility2D(not shown)
        self._parts = parts, whole, shown
