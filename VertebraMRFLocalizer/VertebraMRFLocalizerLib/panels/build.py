"""The Build model panel: a data set's cases, training and cross-validation."""

from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from VertebraMRFLocalizerLib.panels import controls, desktop
from VertebraMRFLocalizerLib.panels.controls import form, row
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.panels.settings import SettingsForm
from VertebraMRFLocalizerLib.scene.nodes import Node
from VertebraMRFLocalizerLib.worker.tasks import Report


class BuildPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._cases: tuple[dict[str, Any], ...] = ()
        self._listed: object = None
        self._table = controls.Table(
            [_("Case"), _("Vertebrae"), _("Points"), _("Unconfirmed"), _("Problems")], self._onRow
        )
        self._summary, self._problems = controls.label(), controls.warningLabel()
        self._check = self.button(
            _("Check scans"), _("Also open every scan, and look for problems in it."), self._onCheck
        )
        self._open = self.button(_("Open case"), _("Load the chosen case, to edit its landmarks."), self._onOpen)
        presets = [
            ("default", _("Default: whole CT scans, with level names")),
            ("thesis", _("Thesis: the method as published")),
            ("gvf", _("GVF: any anatomy, 2D or 3D, from one example")),
        ]
        self._settings = SettingsForm(self)
        self._build = self.button(
            _("Build model"), _("Train a model and use it from now on."), self._onBuild, main=True
        )
        self._validate = self.button(
            _("Cross-validate"), _("Measure the errors on patients that are left out of training."), self._onValidate
        )
        output = self.pathEdit("modelOutput", _("Left empty: model.vmrf in the data set's folder."), fileToWrite=True)
        self.stack(
            form((_("Data set:"), self.pathEdit("dataset", _("The folder of scans and their landmarks.")))),
            self._table,
            self._summary,
            self._problems,
            row(self._open, self._check),
            form(
                (_("Preset:"), self.comboBox("preset", presets, _("The method to train."))),
                (_("Levels:"), self.lineEdit("levels", _("All, or such as L1-L5"), _("Learn only from these levels."))),
                (_("Save as:"), output),
                (
                    _("Folds:"),
                    self.spinBox("folds", 2, 20, _("Into how many groups cross-validation splits the patients.")),
                ),
            ),
            row(self._build, self._validate),
            self._settings.widget,
        )

    def refresh(self) -> None:
        super().refresh()
        self._settings.refresh()
        folder = self.choices.dataset
        stamp = (folder, Path(folder).stat().st_mtime_ns) if folder and Path(folder).is_dir() else None
        if stamp is None:
            self._listed = None
            self._showCases(Report(""))
        elif stamp != self._listed and not self.session.isBusy:
            self._listed = stamp
            self._showCases(Report(""))
            self._inspect(readScans=False)
        chosen = self._table.current
        controls.showText(self._problems, self._cases[chosen]["problems"] if chosen >= 0 else ())

        found, idle = (stamp, _("Choose the data set's folder.")), self.needsIdle()
        cases = any(case["points"] for case in self._cases), _("The folder has no cases; add some in Annotate.")
        self._open.require(found, (chosen >= 0, _("Choose a case in the table.")), idle)
        for button in (self._check, self._build, self._validate):
            button.require(found, idle, cases)

    def _inspect(self, *, readScans: bool) -> None:
        folder = self.choices.dataset
        self.session.start(
            _("Reading the data set…"),
            lambda overwrite: self.logic.inspectDatasetJob(folder, readScans=readScans),
            self._showCases,
        )

    def _showCases(self, report: Report) -> None:
        self._cases = report.rows
        self._summary.text = report.text
        counts = ("vertebrae", "points", "unconfirmed")
        self._table.show([[c["name"], *(str(c[n]) for n in counts), " ".join(c["problems"])] for c in self._cases])

    def _recipe(self) -> dict[str, Any]:
        choices = self.choices
        return {
            "preset": choices.preset,
            "levels": choices.levels.strip() or None,
            "settings": choices.settings or None,
        }

    def _onRow(self, index: int) -> None:
        self.refresh()

    def _onCheck(self) -> None:
        self._inspect(readScans=True)

    def _onOpen(self) -> None:
        folder, name = self.choices.dataset, self._cases[self._table.current]["name"]

        def done(volumeNode: Node) -> None:
            self.choices.volume = volumeNode
            self.session.say(_("The case is open. Edit it in Annotate, then add it to the data set again."))

        self.session.start(_("Opening…"), lambda overwrite: self.logic.openCaseJob(folder, name), done)

    def _onBuild(self) -> None:
        dataset, recipe = self.choices.dataset, self._recipe()
        output = Path(dataset, (self.choices.modelOutput or "model").removesuffix(".vmrf") + ".vmrf")

        def done(report: Report) -> None:
            self._listed = dataset, Path(dataset).stat().st_mtime_ns  # a model file is no new case
            self.session.say(report.text)

        self.session.start(
            _("Building…"),
            lambda overwrite: self.logic.buildModelJob(dataset, output, overwrite=overwrite, **recipe),
            done,
        )

    def _onValidate(self) -> None:
        dataset, folds, recipe = self.choices.dataset, self.choices.folds, self._recipe()
        self.session.start(
            _("Cross-validating…"),
            lambda overwrite: self.logic.crossValidateJob(dataset, folds=folds, **recipe),
            lambda nodes: desktop.showTable(*nodes),
        )
