"""The Cohort panel: a whole folder of scans, and the list of those to review."""

from pathlib import Path

from slicer.i18n import tr as _

from VertebraMRFLocalizerLib.panels import controls, desktop
from VertebraMRFLocalizerLib.panels.panel import Panel
from VertebraMRFLocalizerLib.panels.review import Review
from VertebraMRFLocalizerLib.panels.session import Session
from VertebraMRFLocalizerLib.worker.cohorts import DoubtfulScan
from VertebraMRFLocalizerLib.worker.tasks import Report

_CHORE = "doubtful scans"
_MOST_ROWS = 500  # more would hold the window; the review goes through them all


class CohortPanel(Panel):
    def __init__(self, session: Session, review: Review) -> None:
        super().__init__(session)
        self._review = review
        self._listed: object = None
        self._run = self.button(
            _("Run batch"),
            _("Process every scan in the folder. After Cancel or a review, it does only what is left to do."),
            self._onRun,
            main=True,
        )
        self._open = self.button(
            _("Open the overview"),
            _("The cohort's findings and pictures, in your browser."),
            lambda: desktop.openInBrowser(str(self._page)),
        )
        self._count = controls.label()
        self._table = controls.Table([_("Scan"), _("Doubts")])
        self._begin = self.button(
            _("Review"),
            _("Open the chosen scan, or the first, and go on from there."),
            lambda: review.open(max(self._table.current, 0)),
            main=True,
        )
        self.stack(
            controls.form(
                (_("Scans:"), self.pathEdit("batchFolder", _("Image files and DICOM series, in subfolders too."))),
                (
                    _("Results:"),
                    self.pathEdit("batchOutput", _("The folder to write to, or that of an earlier batch.")),
                ),
            ),
            self.checkBox("batchSegment", _("Save the segments too"), _("Also write each scan's masks.")),
            self.checkBox(
                "batchLargest",
                _("Take the largest series of a DICOM study"),
                _("Otherwise a study with several series fails, and names them."),
            ),
            controls.row(self._run, self._open),
            self._count,
            self._table,
            controls.row(self._begin),
        )

    @property
    def _page(self) -> Path:
        return Path(self.choices.batchOutput, "index.html").absolute()

    def refresh(self) -> None:
        super().refresh()
        folder, output = self.choices.batchFolder, self.choices.batchOutput
        hasRun = bool(output) and self._page.is_file()
        stamp = (output, self._page.stat().st_mtime_ns) if hasRun else None
        if stamp != self._listed and _CHORE not in self.session.chores:
            self._listed, self._review.scans = stamp, []
            if hasRun:
                job = self.logic.listDoubtfulScansJob(output)
                self.session.startChore(_CHORE, job, self._onListed, _("Reading the results…"))
        scans = self._review.scans
        self._table.show([[scan.name, " ".join(scan.doubts)] for scan in scans[:_MOST_ROWS]])
        self._count.text = _("Doubtful scans that nobody has decided on: {count}.").format(count=len(scans)) * hasRun

        found = folder and Path(folder).is_dir(), _("Choose the folder of scans.")
        ran = hasRun, _("Run the batch first.")
        self._run.require(found, (output, _("Choose a folder for the results.")), self.needsIdle())
        self._open.require(ran)
        self._begin.require(ran, found, (scans, _("No scan needs review.")), self.needsIdle())

    def _onListed(self, scans: list[DoubtfulScan]) -> None:
        self._review.scans = scans

    def _onRun(self) -> None:
        folder, output, segment = self.choices.batchFolder, self.choices.batchOutput, self.choices.batchSegment
        series = "largest" if self.choices.batchLargest else None

        def done(report: Report) -> None:
            self._listed = None
            self.session.say(report.text)

        self.session.start(
            _("Batch:"), lambda overwrite: self.logic.runBatchJob(folder, output, segment=segment, series=series), done
        )
