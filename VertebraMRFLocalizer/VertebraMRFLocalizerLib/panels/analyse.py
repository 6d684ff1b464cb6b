"""The Analyse panel: one click for landmarks, segments and findings; then review and correction."""

import slicer
from slicer.i18n import tr as _

from vertebra_mrf.anatomy.landmarks import Localization
from VertebraMRFLocalizerLib.panels import controls, desktop
from VertebraMRFLocalizerLib.panels.controls import row
from VertebraMRFLocalizerLib.panels.correction import Correction
from VertebraMRFLocalizerLib.panels.extras import Extras
from VertebraMRFLocalizerLib.panels.following import Follower
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.result import ScanResult
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.scene import straightened, views
from VertebraMRFLocalizerLib.scene.guides import Guides
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.scene.placing import PointPicker
from VertebraMRFLocalizerLib.scene.volumes import is2D


class AnalysePanel(Panel):
    def __init__(self, session: Session, follower: Follower, guides: Guides, reviewBar: controls.Widget) -> None:
        super().__init__(session)
        self._follower, self._guides = follower, guides
        self._nodes: list[Node] = []
        self._picker = PointPicker()
        self._layouts = desktop.LayoutSwitch()

        self._localise = self.button(
            _("Localise"), _("Find, name, segment and measure every vertebra."), self._onLocalise, main=True
        )
        self._here = self.button(
            _("Only here"),
            _("Click a vertebra in a view to localise just that one, or to add a missed one."),
            self._onHere,
        )
        self._straight = self.button(
            _("Straightened"), _("Show the whole spine with its ribs, for counting."), self._layouts.toggle, key="S"
        )
        self._straight.widget.checkable = True
        self._table = controls.Table([_("Level"), _("Density"), _("Grade"), _("Doubt"), _("Findings")], self._onRow)
        self._details = controls.Details(4)
        self._correction, self._extras = Correction(session, follower), Extras(session, follower)
        self.stack(
            reviewBar,
            row(self._localise, self._here, self._straight),
            self._table,
            self._details.widget,
            self._correction.widget,
            self._extras.widget,
        )

    def refresh(self) -> None:
        super().refresh()
        if self._picker.hasEnded:
            self._onPicked(self._picker.take())
        volumeNode = self.choices.volume
        result = ScanResult(self.logic, volumeNode, isUpdating=self._follower.isWorking)
        self._nodes = result.nodes
        self._table.show(result.rows(), result.levels)
        self._table.choose(result.chosenRow)
        self._details.show(result.details())
        self._correction.show(result)
        self._extras.show(result)

        for button in (self._localise, self._here):
            button.require(self.needsScan(), self.needsIdle())
        self._straight.widget.checked = straightened.isShown()
        canStraighten = any(result.levels) and not is2D(volumeNode)
        self._straight.require((canStraighten or straightened.isShown(), _("Localise first.")))

    def pointsMoved(self, node: Node) -> None:
        self._correction.pointsMoved(node)

    def derivedPointsMoved(self, pointsRAS: dict[str, list[float]]) -> None:
        self._correction.derivedPointsMoved(pointsRAS)

    def _onLocalise(self) -> None:
        volumeNode = self.choices.volume

        def found(localization: Localization) -> None:
            if volumeNode is self.choices.volume:
                self._follower.fitAhead(volumeNode, localization)
                views.showResult(volumeNode, localization.vertebrae)
                self._guides.preview(volumeNode, localization.vertebrae)
                slicer.util.forceRenderAllViews()

        def done(nodes: list[Node]) -> None:
            if volumeNode is not self.choices.volume:
                return
            if not nodes:
                self.session.warn(_("No vertebra was found. Check that the scan shows the spine, or try Only here."))
                return
            self._follower.segment(volumeNode)
            self.session.say(_("Vertebrae found: {found}.").format(found=len(nodes)))

        self.session.start(
            _("Localising…"),
            lambda overwrite: self.logic.localizeJob(volumeNode, overwrite=overwrite, onFound=found),
            done,
        )

    def _onHere(self) -> None:
        self._picker.start()
        self.session.say(_("Click the middle of the vertebral body in a slice view. A right click cancels."))

    def _onPicked(self, pointRAS: list[float] | None) -> None:
        volumeNode = self.choices.volume
        self.session.say("")
        if pointRAS is not None:
            self.session.start(
                _("Localising…"),
                lambda overwrite: self.logic.localizeAtJob(volumeNode, pointRAS, overwrite=overwrite),
                lambda node: self.logic.showVertebra(node) if volumeNode is self.choices.volume else None,
            )

    def _onRow(self, index: int) -> None:
        if index < len(self._nodes):
            self.session.attempt(lambda: self.logic.showVertebra(self._nodes[index]))
