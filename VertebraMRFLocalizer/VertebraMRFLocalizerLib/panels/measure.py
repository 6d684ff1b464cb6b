"""The Measure panel: heights, angles and density, which follow every edit of the landmarks."""

from slicer.i18n import tr as _

from vertebra_mrf.measurements.results import SPINE, Measurement, Measurements
from vertebra_mrf.measurements.table import MEASUREMENT_TABLE
from VertebraMRFLocalizerLib.panels import controls, desktop
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.panels.wording import measurementTitle
from VertebraMRFLocalizerLib.scene import overlays
from VertebraMRFLocalizerLib.scene.tables import cellText


class MeasurePanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._measured: object = None
        self._measurements: Measurements | None = None
        self._places: list[str] = []
        self._table = controls.Table([_("Where"), _("Measurement"), _("Value"), _("Unit")], self._onRow)
        self._show = self.button(
            _("Show as a table view"),
            _("One row per level, to copy or save. It follows your edits."),
            lambda: desktop.showTable(self.logic.getMeasurementsTable(self.choices.volume)),
        )
        self.stack(
            controls.label(_("The values follow your edits. One that needs a missing point is empty.")),
            self._table,
            self.checkBox("showDensityRegions", _("Show where density is measured"), _("An ellipsoid in each body.")),
            controls.row(self._show),
        )

    def follow(self, isOpen: bool) -> None:
        """Keep the table node true to the landmarks, from the first time that this panel is opened."""
        volumeNode = self.choices.volume
        localization, table = self.logic.getLocalization(volumeNode), self.logic.getMeasurementsTable(volumeNode)
        if table is None and not (isOpen and localization.points_lps):
            self._measured = self._measurements = None
        elif (table, localization) != self._measured:
            self._measurements = self.logic.measure(volumeNode)
            self._measured = self.logic.getMeasurementsTable(volumeNode), localization
        shown = self._measurements if isOpen and self.choices.showDensityRegions else None
        overlays.drawDensityRegions(volumeNode, shown.regions if shown else ())

    def refresh(self) -> None:
        super().refresh()
        items = sorted(self._measurements.items if self._measurements else (), key=lambda item: item.where != SPINE)
        self._places = [item.where.split("-")[0] for item in items]
        self._table.show(
            [
                [
                    item.where,
                    measurementTitle(item.name),
                    _valueText(item),
                    item.unit,
                ]
                for item in items
            ]
        )
        self._show.require(self.needsScan(), (items, _("Localise or annotate first.")))

    def _onRow(self, index: int) -> None:
        self.showLevel(self._places[index])


def _valueText(item: Measurement) -> str:
    decimals = MEASUREMENT_TABLE[item.name].shown_decimals
    return cellText(None if item.value is None else round(item.value, decimals or None))
