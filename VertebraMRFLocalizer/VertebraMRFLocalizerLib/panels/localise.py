"""The Localise panel: one click for the result, then review and correction."""

import qt
from slicer.i18n import tr as _

from vertebra_mrf.anatomy.landmarks import Vertebra
from vertebra_mrf.anatomy.levels import LEVELS
from VertebraMRFLocalizerLib.panels import controls, desktop
from VertebraMRFLocalizerLib.panels.controls import row, section
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.panels.wording import pointState, sentences
from VertebraMRFLocalizerLib.scene import views
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.placing import PointPicker


class LocalisePanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._nodes: list[Node] = []
        self._shown: Vertebra | None = None
        self._picker = PointPicker()

        self._localise = self.button(_("Localise"), _("Find and name every vertebra."), self._onLocalise, main=True)
        self._here = self.button(
            _("Only here"),
            _("Click a vertebra in a view to localise just that one, or to add a missed one."),
            self._onHere,
        )
        self._notes = controls.warningLabel()
        headers = [_("Level"), _("Points"), _("Confidence"), _("Level conf."), _("Review")]
        self._table = controls.Table(headers, self._onRow)
        self._reasons = controls.warningLabel()
        self._next = self.button(_("Next to review"), _("Show the next doubtful vertebra."), self._onNext, key="N")
        self._reviewed = self.button(
            _("Looks right"), _("Clear this vertebra's review mark."), lambda: self.logic.markReviewed(self._node)
        )
        self._delete = self.button(_("Delete"), _("Remove this false vertebra."), self._onDelete)
        self._level = qt.QComboBox()
        self._level.addItems(list(LEVELS))
        self._rename = self.button(
            _("Rename all to fit"), _("Give this vertebra that level; the others follow."), self._onRename
        )
        self._point = qt.QComboBox()
        self._point.minimumWidth = 140
        self._pin = self.button(
            _("Pin"),
            _("Fix this point and solve for the others again."),
            lambda: self.logic.pinPoint(self._node, self._code),
        )
        self._unpin = self.button(
            _("Unpin"),
            _("Let the model place this point again."),
            lambda: self.logic.unpinPoint(self._node, self._code),
        )
        self._export = self.button(
            _("Export…"), _("Save the landmarks, report, picture and any segmentation to a folder."), self._onExport
        )
        self._import = self.button(_("Import…"), _("Take this scan's landmarks from a file."), self._onImport)
        self.stack(
            row(self._localise, self._here),
            self._notes,
            self._table,
            self._reasons,
            row(self._next, self._reviewed, self._delete),
            controls.form(
                (_("This one is:"), row(self._level, self._rename)),
                (_("Point:"), row(self._point, self._pin, self._unpin)),
            ),
            self.checkBox(
                "pinOnDrag", _("Pin a point when it is dragged"), _("The vertebra's other points follow it.")
            ),
            section(
                _("Layers"),
                self.checkBox("showCandidates", _("Candidate clouds"), _("The points among which the MRF chose.")),
                self.checkBox("showEdges", _("Graph edges"), _("The pairs of landmarks that the MRF ties together.")),
            ),
            row(self._import, self._export),
        )

    @property
    def _node(self) -> Node:
        return self.choices.vertebra if self.choices.vertebra in self._nodes else None

    @property
    def _code(self) -> str:
        return self.logic.getVertebra(self._node).landmarks[self._point.currentIndex].code

    def refresh(self) -> None:
        super().refresh()
        if (pointRAS := self._picker.take()) is not None:
            self._localiseAt(pointRAS)
        self._nodes = self.logic.getLandmarkNodes(self.choices.volume)
        localization = self.logic.getLocalization(self.choices.volume)
        vertebrae = localization.vertebrae
        index = self._nodes.index(self._node) if self._node is not None else -1
        chosen = vertebrae[index] if index >= 0 else None
        controls.showText(self._notes, localization.notes)
        self._table.show(list(map(_cells, self._nodes, vertebrae)), [vertebra.level for vertebra in vertebrae])
        self._table.choose(index)
        self._showChosen(chosen)

        scan, idle = self.needsScan(), self.needsIdle()
        one = chosen is not None, _("Choose a vertebra in the table.")
        for button in (self._localise, self._here):
            button.require(scan, idle)
        self._import.require(scan)
        self._export.require(scan, (localization.points_lps, _("Localise first.")), idle)
        self._next.require((any(vertebra.needs_review for vertebra in vertebrae), _("No vertebra needs review.")))
        self._reviewed.require(one, (chosen and chosen.needs_review, _("This vertebra is not marked for review.")))
        self._delete.require(one)
        self._rename.require(one, (chosen and chosen.level, _("Free-named points have no level.")))
        for button in (self._pin, self._unpin):
            button.require(one, (chosen and chosen.points_lps, _("This vertebra has no points yet.")))
        if chosen is not None:
            self.logic.getModel()  # loaded now, so that the first pin is as quick as the others

    def pointsMoved(self, node: Node) -> None:
        self.choices.vertebra = node
        if self.choices.pinOnDrag:
            self.logic.pinMovedPoints(node)
        super().pointsMoved(node)

    def _showChosen(self, vertebra: Vertebra | None) -> None:
        lines = sentences(vertebra.review_reasons) if vertebra else []
        if vertebra and lines and vertebra.runner_up_level:
            lines.append(_("Runner-up: {level}.").format(level=vertebra.runner_up_level))
        controls.showText(self._reasons, lines)
        self._level.enabled = self._point.enabled = vertebra is not None
        if vertebra == self._shown:
            return
        self._shown, point = vertebra, self._point.currentIndex
        self._point.clear()
        if vertebra is not None:
            self._level.currentIndex = LEVELS.index(vertebra.level) if vertebra.level else -1
            self._point.addItems([f"{mark.code}: {pointState(mark)}" for mark in vertebra.landmarks])
            self._point.currentIndex = min(max(point, 0), len(vertebra.landmarks) - 1)

    def _onLocalise(self) -> None:
        volumeNode = self.choices.volume

        def done(nodes: list[Node]) -> None:
            if not nodes:
                self.session.warn(_("No vertebra was found. Check that the scan shows the spine, or try Only here."))
                return
            vertebrae = self.logic.getLocalization(volumeNode).vertebrae
            views.showResult(volumeNode, vertebrae)
            desktop.centre3DViews()
            text = _("Vertebrae found: {found}. To review: {doubtful}.")
            self.session.say(text.format(found=len(nodes), doubtful=sum(v.needs_review for v in vertebrae)))

        self.session.start(
            _("Localising…"), lambda overwrite: self.logic.localizeJob(volumeNode, overwrite=overwrite), done
        )

    def _onHere(self) -> None:
        self._picker.start()
        self.session.say(_("Click the middle of the vertebral body in a slice view. A right click cancels."))

    def _localiseAt(self, pointRAS: list[float]) -> None:
        volumeNode = self.choices.volume
        self.session.start(
            _("Localising…"),
            lambda overwrite: self.logic.localizeAtJob(volumeNode, pointRAS, overwrite=overwrite),
            self.logic.showVertebra,
        )

    def _onRow(self, index: int) -> None:
        self.session.attempt(lambda: self.logic.showVertebra(self._nodes[index]))

    def _onNext(self) -> None:
        self.logic.showVertebra(self.logic.nextToReview(self.choices.volume, self._node))

    def _onRename(self) -> None:
        self.logic.renameVertebra(self._node, self._level.currentText)

    def _onDelete(self) -> None:
        node = self._node
        self.session.attemptAsking(lambda overwrite: self.logic.deleteVertebra(node, overwrite=overwrite))

    def _onImport(self) -> None:
        if path := desktop.chooseFile(_("Import landmarks"), _("Point lists") + " (*.mrk.json *.fcsv)"):
            volumeNode = self.choices.volume
            self.session.attemptAsking(
                lambda overwrite: self.logic.importLandmarks(volumeNode, path, overwrite=overwrite)
            )

    def _onExport(self) -> None:
        if folder := desktop.chooseFolder(_("Export to a folder")):
            volumeNode = self.choices.volume
            self.session.start(
                _("Exporting…"),
                lambda overwrite: self.logic.exportJob(volumeNode, folder, overwrite=overwrite),
                lambda report: self.session.say(report.text),
            )


def _cells(node: Node, vertebra: Vertebra) -> list[str]:
    predicted = any(mark.confidence is not None for mark in vertebra.landmarks)
    confidences = (vertebra.confidence, vertebra.level_confidence)
    shares = [f"{min(value, 0.99):.0%}" if predicted else "" for value in confidences]  # a model is never certain
    points = f"{len(vertebra.points_lps)}/{node.GetNumberOfControlPoints()}"
    return [vertebra.level or _("Free names"), points, *shares, " ".join(sentences(vertebra.review_reasons))]
