"""The Analyse panel's last row: what is shown, the full table, export, and the rarer jobs."""

from functools import partial

import slicer
from slicer.i18n import tr as _

from VertebraMRFLocalizerLib.panels import controls, desktop
from VertebraMRFLocalizerLib.panels.following import Follower
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.result import ScanResult
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.scene import findings, segments, views
from VertebraMRFLocalizerLib.scene.nodes import Node


class Extras(Panel):
    def __init__(self, session: Session, follower: Follower) -> None:
        super().__init__(session, margin=0)
        self._follower = follower
        self._listed: list[tuple[Node, str]] = []

        layers = controls.Menu(_("Show"), _("What else the views show."))
        show = partial(self.toggle, layers.menu)
        self._parts = show("showParts", _("Parts"), _("Each level's body, arch, disc and canal, as segments."))
        show("showDensityRegions", _("Density regions"), _("Where density is measured: an ellipsoid in each body."))
        show("showPedicleAxes", _("Pedicle axes"), _("From the back of the arch to the front of the body."))
        show("showDerivedPoints", _("Derived points"), _("Those of the chosen vertebra. Drag one to correct it."))
        layers.menu.addSeparator()
        show("showCandidates", _("Candidate clouds"), _("The points among which the MRF chose."))
        show("showEdges", _("Graph edges"), _("The pairs of landmarks that the MRF ties together."))

        self._table = self.button(
            _("All values"),
            _("Every measurement in a table view, to copy or save. It follows your edits."),
            lambda: desktop.showTable(self.logic.getMeasurementsTable(self.choices.volume)),
        )
        self._export = self.button(_("Export…"), _("Save all of this scan's results to a folder."), self._onExport)

        more = controls.Menu(_("More"), _("Import, existing segmentations, Segment Editor, seeds and the self-test."))
        add = partial(self.entry, more.menu)
        self._import = add(_("Import landmarks…"), _("Take this scan's landmarks from a file."), self._onImport)
        self._masksMenu = more.menu.addMenu(_("Measure a segmentation"))
        self._masks = controls.Command(self._masksMenu.menuAction(), _("Take the landmarks and findings from it."))
        self._update = add(_("Update findings"), _("Measure from the landmarks as they now are."), follower.retry)
        more.menu.addSeparator()
        self._edit = add(
            _("Edit segments"),
            _("Correct them in Segment Editor. They then no longer follow the points."),
            lambda: self._openEditor(self.logic.getSegmentation(self.choices.volume)),
        )
        self._again = add(_("Segment again"), _("The earlier segments are hidden and kept."), self._onSegment)
        self._seeds = add(
            _("Make seeds"),
            _("For each vertebra: a transform, an oriented ROI, the mean shape, and a seed inside the bone."),
            self._onSeeds,
        )
        self._grow = add(
            _("Edit seed segments"),
            _("Open them in Segment Editor, ready for Grow from seeds."),
            lambda: self._openEditor(self.logic.getSeedSegments(self.choices.volume)),
        )
        more.menu.addSeparator()
        self.toggle(more.menu, "pinOnDrag", _("Pin a point when it is dragged"), _("The other points follow it."))
        self._test = add(_("Run the self-test"), _("Check this installation. It closes the scene."), self._onSelfTest)
        self.stack(controls.row(layers, self._table, self._export, more))

    def show(self, result: ScanResult) -> None:
        self.refresh()
        self._listMasks()
        volumeNode, scan, idle = self.choices.volume, self.needsScan(), self.needsIdle()
        settled = not self._follower.isWorking, _("Wait for the segments and findings.")
        localised = result.localization.points_lps, _("Localise first.")
        self._table.require((self.logic.getMeasurementsTable(volumeNode), _("Localise first.")))
        self._export.require(scan, localised, idle, settled)
        self._parts.require((not findings.measuredMasks(volumeNode), _("Parts need More > Segment again.")))
        self._masks.require(scan, (self._listed, _("Load a segmentation or a label map first.")), idle)
        self._update.require((result.outdated, _("The findings are up to date.")), settled)
        for command in (self._import, self._again, self._seeds):
            command.require(scan, idle)
        self._edit.require((self.logic.getSegmentation(volumeNode), _("Localise first.")))
        self._grow.require((self.logic.getSeedSegments(volumeNode), _("Make seeds first.")))
        self._test.require(idle)

    def _listMasks(self) -> None:
        listed = [(node, node.GetName()) for node in segments.measurable(self.choices.volume)]
        if listed != self._listed:
            self._listed = listed
            self._masksMenu.clear()
            for node, name in listed:
                self.entry(self._masksMenu, name.replace("&", "&&"), "", partial(self._onMeasure, node))

    def _showResult(self, volumeNode: Node) -> None:
        if volumeNode is self.choices.volume:
            views.showResult(volumeNode, self.logic.getLocalization(volumeNode).vertebrae)

    def _onImport(self) -> None:
        if path := desktop.chooseFile(_("Import landmarks"), _("Point lists") + " (*.mrk.json *.fcsv)"):
            volumeNode = self.choices.volume

            def done(nodes: list[Node]) -> None:
                self._follower.segment(volumeNode)
                self._showResult(volumeNode)

            self.session.start(
                _("Importing…"),
                lambda overwrite: self.logic.importLandmarksJob(volumeNode, path, overwrite=overwrite),
                done,
            )

    def _onMeasure(self, masksNode: Node) -> None:
        volumeNode = self.choices.volume
        self.session.start(
            _("Measuring…"),
            lambda overwrite: self.logic.measureSegmentationJob(volumeNode, masksNode, overwrite=overwrite),
            lambda measurements: self._showResult(volumeNode),
        )

    def _onSegment(self) -> None:
        volumeNode = self.choices.volume
        self.session.start(_("Segmenting…"), lambda overwrite: self.logic.segmentJob(volumeNode), bool)

    def _onSeeds(self) -> None:
        volumeNode = self.choices.volume
        self.session.start(
            _("Making seeds…"),
            lambda overwrite: self.logic.makeSeedsJob(volumeNode),
            lambda node: self._showResult(volumeNode),
        )

    def _onExport(self) -> None:
        if folder := desktop.chooseFolder(_("Export to a folder")):
            volumeNode = self.choices.volume
            self.session.start(
                _("Exporting…"),
                lambda overwrite: self.logic.exportJob(volumeNode, folder, overwrite=overwrite),
                lambda report: self.session.say(report.text),
            )

    def _onSelfTest(self) -> None:
        if slicer.util.confirmYesNoDisplay(_("The self-test closes the scene without saving it. Go ahead?")):
            slicer.selfTests["VertebraMRFLocalizer"]()
            self.session.say(_("The self-test passed."))

    def _openEditor(self, segmentationNode: Node) -> None:
        desktop.openSegmentEditor(segmentationNode, self.choices.volume)
